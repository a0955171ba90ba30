# SPDX-License-Identifier: GPL-2.0
"""The scripts of upstream's CoreSight tests, and their titles in perf test."""

TITLES = {
    "callchain.sh": "CoreSight synthesized callchain",
    "concurrent_threads.sh": "CoreSight concurrent threads",
    "context_switch_thread.sh": "CoreSight context switch thread attribution",
    "deterministic.sh": "CoreSight deterministic workload decode",
    "raw_dump_stress.sh": "CoreSight raw dump stress",
    "test_arm_coresight.sh": "Arm CoreSight trace data recording and synthesized samples",
    "test_arm_coresight_disasm.sh": "Arm CoreSight disassembly script completes without errors",
}

# What mobile says of a stock kernel, which does not sync a flat buffer for the ETR
STOCK_ERROR = "which is dirty in the CPUs' cache"
