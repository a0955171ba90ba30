# SPDX-License-Identifier: GPL-2.0
"""A task that waits for its reader holds up nothing else."""

import pytest
from helpers import kselftest
from helpers.guest import LOOP, NOBODY, PRELUDE
from helpers.memory_root import run_in_memory
from helpers.recording import Recording

CALLS = 300_000
TIMEOUT = "/proc/sys/kernel/perf_event_stall_timeout_ms"

# stall NAME: leave $task waiting on CPU 1 for $perf, which is stopped
STALL = f"""
    stall() {{
        : >/tmp/task
        perf record -N -B -o /tmp/$1.data --lossless -e cs_etm//u -m,256K -- taskset -c 1 sh -c '
            kill -STOP $PPID; echo $$ >/tmp/task; exec {LOOP} {CALLS}' 2>/tmp/$1.log &
        perf=$!
        until [ -s /tmp/task ]; do sleep 0.01; done
        task=$(</tmp/task)
        until [[ $(</proc/$task/wchan) = *perf_reader_wait* ]]; do sleep 0.01; done
    }}
    resume() {{ kill -CONT $perf; wait -f $perf; }}
"""


@pytest.mark.parametrize("name", ["clusters", pytest.param("armv9", marks=pytest.mark.stress)])
def test_selftest(vm, name):
    passed, failed, skipped = kselftest.results(
        vm("/opt/selftests/lossless || true", "--board", name, timeout=120).stdout)
    assert (len(passed), failed, skipped) == (2 * 14, set(), set())


def test_the_freezer_and_the_death_of_perf(record):
    recording = record(f"""{STALL}
        stall frozen
        mkdir /tmp/cgroup; mount -t cgroup2 none /tmp/cgroup; mkdir /tmp/cgroup/ice
        echo $task >/tmp/cgroup/ice/cgroup.procs
        echo 1 >/tmp/cgroup/ice/cgroup.freeze
        until grep -q 'frozen 1' /tmp/cgroup/ice/cgroup.events; do sleep 0.01; done
        echo 0 >/tmp/cgroup/ice/cgroup.freeze
        resume
        mv /tmp/frozen.* .

        echo 1000000 >{TIMEOUT}
        stall orphan
        kill -KILL $perf
        timeout 10 sh -c "while grep -q 'State:.[RS]' /proc/$task/status; do sleep 0.01; done"
    """, "--icount")["frozen"]
    assert recording.calls() == ([CALLS], False)


def test_hotplug_and_suspend(vm, tmp_path):
    status, output = run_in_memory(vm, tmp_path, f"""{PRELUDE}{STALL}
        stall run
        set_online 0 1
        echo mem >/sys/power/state
        set_online 1 1
        resume
    """, "--icount")
    assert status == 0, output
    assert Recording(tmp_path / "run.data").calls() == ([CALLS], False)


def test_a_reader_that_depends_on_the_task(record):
    recording = record(f"""
        [ $(<{TIMEOUT}) = 10000 ]
        echo 300 >{TIMEOUT}
        record run --lossless -e cs_etm//u -m,256K -- sh -c '
            kill -STOP $PPID; {LOOP} {CALLS}; kill -CONT $PPID'
    """, "--icount")["run"]
    gaps, calls = recording.gaps()
    assert gaps and calls < CALLS
    assert "gave up waiting 1 time(s)" in recording.log
    assert recording.script("--no-itrace", "--show-stall-events").stdout.count("timed out") == 1


def test_all_rings_are_waited_for_again_after_a_time_out(record):
    """CPU 2's ring is empty at the time-out, so perf has nothing to take from it."""
    recording = record(f"""
        echo 300 >{TIMEOUT}
        record run --lossless -e cs_etm//u -m,256K -- taskset -c 1 sh -c '
            kill -STOP $PPID; {LOOP} {CALLS // 2}; kill -CONT $PPID; sleep 0.1
            echo 10000 >{TIMEOUT}
            (sleep 0.3; kill -CONT $PPID) & kill -STOP $PPID; taskset -c 2 {LOOP} {CALLS}'
    """, "--icount")["run"]
    assert CALLS in recording.calls()[0]


def test_another_readers_progress_does_not_put_off_the_time_out(vm):
    """The outer session has a task that keeps its reader busy until the inner one ends."""
    stderr = vm(f"""
        echo 300 >{TIMEOUT}
        timeout 20 perf record -N -B -o /dev/null --lossless -e arm_spe//u -c 4096 -- sh -c '
            while :; do sleep 0.02; done &
            perf record -N -B -o /dev/null --lossless -e cs_etm//u -m,256K -- sh -c "
                kill -STOP \\$PPID; {LOOP} {CALLS}; kill -CONT \\$PPID"
            kill $!'
    """, "--icount").stderr
    assert "gave up waiting" in stderr


def test_a_setuid_program_is_not_made_to_wait(vm):
    """It lets perf go on when it is done, so a wait would last until the time-out."""
    stderr = vm(f"""
        echo 1000000 >{TIMEOUT}
        mkdir /tmp/suid; mount -t tmpfs none /tmp/suid; cp /bin/bash /tmp/suid
        chmod u+s /tmp/suid/bash
        timeout -s KILL 60 {NOBODY} perf record -N -B -o /dev/null --lossless -e cs_etm//u \
            -m,1M -- sh -c 'kill -STOP $PPID; exec /tmp/suid/bash -pc "$0"' '
                [ $EUID = 0 ] && {LOOP} {CALLS} && echo ran >&2; trap "" TERM; kill -CONT $PPID'
    """, "--icount").stderr
    assert "ran" in stderr.split()
