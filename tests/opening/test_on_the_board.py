# SPDX-License-Identifier: GPL-2.0
"""Parallel opening with real PMUs, and closing tracepoints without a wait for each."""

import re

import pytest
from helpers import modules
from helpers.guest import LOOP

WITH_WORKERS = "perf config core.event-workers=4"


def test_tools_with_workers(record):
    too_many = "{" + ",".join(["cycles"] * 12) + "}:W"
    recordings = record(f"""
        {WITH_WORKERS}
        record weak -a --synth=no -e '{too_many}' -- true
        record trace -a --synth=no -e cs_etm/stream/u -- {LOOP} 100000
        perf stat -a -A -x, -e '{{cycles,cs}},task-clock,faults,migrations' true 2>weak.out
        perf trace -a --no-syscalls -e sched:sched_process_exec -- true 2>trace.out
    """, "--icount")
    assert recordings["weak"].script("--header-only").stdout.count("name = cycles") == 12
    assert len(re.findall(r"(?m)^CPU\d,\d", recordings["weak"].output)) == 4 * 5
    assert recordings["trace"].calls() == ([100000], False)
    assert "sched_process_exec" in recordings["trace"].output


def test_closing_tracepoints_waits_once_at_most(vm, stock):
    waits = int(vm("""
        cd /sys/kernel/tracing
        echo p:wait synchronize_srcu >kprobe_events
        echo 1 >events/kprobes/wait/enable
        perf stat -a -e 'sched:*' true 2>/dev/null
        grep -c ' perf-.* wait:' trace || true""", "--cpus", 2, *stock).stdout)
    assert waits > 20 if stock else waits <= 1


@pytest.mark.stress
def test_reopen_removal_and_unload_on_the_debug_kernel(vm, build):
    """scripts/vm fails on a report from KASAN. The module's thread fires its events each second."""
    vm(modules.FUNCTIONS + """
        probes=/sys/kernel/tracing/kprobe_events
        while :; do sleep 0.001; done &
        for round in {1..5}; do
            insmod trace-events-sample.ko
            perf stat -a -x, -e 'sample-trace:*' sleep 1.1 2>&1 | grep '^[1-9].*foo_bar,'
            rmmod trace_events_sample

            echo p:busy schedule >$probes
            perf stat -r 3 -a -x, -e 'sched:*,kprobes:busy' true 2>&1 | grep '^[1-9].*busy'
            echo -:busy >>$probes
        done""", "--debug", "--cpus", 2, share=build / "obj/kernel-debug/samples/trace_events")


def test_a_new_probe_waits_for_callers_of_the_last(python, tmp_path):
    """Else, with static calls, one of them could pass the old probe's data to the new probe."""
    modules.build_module(tmp_path, "slow_probe")
    inside = python("""
        import subprocess
        from pathlib import Path
        from raw_events import *

        number = int(Path("/sys/kernel/tracing/events/raw_syscalls/sys_enter/id").read_text())
        attr = make_attr("tracepoint", DISABLED, config=number)
        inside = Path("/sys/module/slow_probe/parameters/inside")
        old = open_event(attr, 0, -1)
        subprocess.Popen(f"echo 5000 >{inside}", shell=True)
        while not int(inside.read_text()):
            pass
        old.close()
        print(inside.read_text())
        new = open_event(attr, 0, -1)
        print(inside.read_text())
    """, "--icount", "--cpus", 2, setup=modules.FUNCTIONS + "insmod slow_probe.ko")
    assert inside.split() == ["1", "0"]


@pytest.fixture(scope="module")
def counts(vm):
    """What one perf stat -a does to the system, by the number of workers and its options."""
    stdout = vm(f"""
        cd /tmp
        # The kernel starts and ends threads of its own at any time
        events='-e sched:sched_process_fork --filter parent_comm=="perf"
                -e sched:sched_process_exit --filter comm=="perf" -e {",".join(["cs"] * 128)}'
        moves="-e raw_syscalls:sys_enter --filter id==122"  # sched_setaffinity
        for workers in 1 4; do
            printf '[core]\\nevent-workers = %s\\n' $workers >config
            for option in --affinity --no-affinity; do
                PERF_CONFIG=config perf stat -x, -o outer $moves -- \
                    perf stat -x, -o inner $option -a $events true
                echo $workers $option $(grep -hE "sys_enter|sched_" outer inner | cut -d, -f1)
            done
        done""", "--icount").stdout
    return {(int(workers), option): tuple(map(int, values))
            for workers, option, *values in map(str.split, stdout.splitlines())}


def test_no_affinity_means_no_move(counts):
    assert counts[4, "--affinity"][0] > 0 and counts[4, "--no-affinity"][0] == 0


def test_the_workers_are_not_in_the_counts(counts):
    assert counts[4, "--affinity"][1:] == counts[1, "--affinity"][1:] == (0, 0)
