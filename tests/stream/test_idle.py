# SPDX-License-Identifier: GPL-2.0
"""With -a, idle CPUs are left to sleep, and a burst after a quiet spell is still kept whole."""

import pytest
from helpers.guest import LOOP

CALLS = 600_000
TIMERS = "grep arch_timer /proc/interrupts"


@pytest.fixture(scope="module")
def recordings(record):
    return record(f"""
        for pid in $$ $(pgrep -x 'rcu_(preempt|sched)'); do taskset -p 1 $pid; done
        {LOOP} 1; sleep 0; {TIMERS}
        record user -a -e cs_etm/stream/u --synth=no -- \
            sh -c '{TIMERS}; sleep 1; {TIMERS}; taskset -c 1 {LOOP} {CALLS}; {TIMERS}'
        record kernel -a -e cs_etm/stream/ --synth=no --no-buildid-mmap --buildid-all -- \
            sh -c '{TIMERS}; sleep 1; {TIMERS}; taskset -c 1 {LOOP} {CALLS}; {TIMERS}'
    """, "--icount")


def wakeups(recording):
    """Of an idle CPU, in the quiet second and during the burst.

    Streaming treats CPUs 2 and 3 alike, but the kernel's own work may land on one of them.
    """
    counts = [line.split() for line in recording.output.splitlines()]
    return [min(int(after[column]) - int(before[column]) for column in (3, 4))
            for before, after in zip(counts, counts[1:])]


def test_a_cpu_that_traces_user_space_sleeps(recordings):
    quiet, burst = wakeups(recordings["user"])
    assert quiet < 30 and burst < recordings["user"].counter("swaps") / 4


def test_a_cpu_that_traces_the_kernel_wakes_seldom(recordings):
    # Four busy CPUs would swap about 1000 times a second, and idle ones 140.
    assert wakeups(recordings["kernel"])[0] < 200


def test_the_burst_is_whole(recordings):
    assert recordings["user"].calls() == ([CALLS], False)
    assert recordings["kernel"].calls() == ([CALLS], False)
