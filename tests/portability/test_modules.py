# SPDX-License-Identifier: GPL-2.0
"""CoreSight and SPE as modules: they load, trace across hotplug, unload and load again."""

import shutil

import pytest
from helpers import board, modules
from helpers.commands import ROOT
from helpers.guest import LOOP
from tooling.linux import Kernel

pytestmark = [pytest.mark.stress, pytest.mark.release]

CONFIG = ROOT / "board/guest/modules.config"
IN_ORDER = ["configfs", "coresight", "coresight-funnel", "coresight-replicator", "coresight-tmc",
            "coresight-etm4x", "arm_spe_pmu"]
CALLS = 200_000


def test_load_trace_and_unload(build, tmp_path):
    kernel = Kernel(fragment=CONFIG)
    kernel.build()
    for module in kernel.objects.glob("**/*.ko"):
        shutil.copy(module, tmp_path)

    recordings = board.record(tmp_path, modules.FUNCTIONS + f"""
        work='for state in 0 1; do echo $state >/sys/devices/system/cpu/cpu1/online; done
            exec taskset -c 1 {LOOP} {CALLS}'
        for round in 1 2; do
            insmod {" ".join(f"{name}.ko" for name in IN_ORDER)}
            record etm-$round -a --synth=no -e cs_etm/stream/u -- sh -c "$work"
            record spe-$round -a --synth=no -e arm_spe//u -- sh -c "$work"
            rmmod {" ".join(reversed(IN_ORDER)).replace("-", "_")}
            if grep . /proc/modules; then exit 1; fi
            set_online 0 1
            set_online 1 1
        done""", "--config", CONFIG, "--icount", "--cpus", 2)
    for round in (1, 2):
        assert recordings[f"etm-{round}"].calls() == ([CALLS], False)
        assert "callloop" in recordings[f"spe-{round}"].script("--itrace=i1i").stdout
