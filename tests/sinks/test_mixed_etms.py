# SPDX-License-Identifier: GPL-2.0
"""An option that only some ETMs have is used on those, and the rest is flagged."""

from helpers.guest import LOOP


def test_the_cpus_that_have_it_are_traced(record):
    recordings = record(f"""
        event="-e cs_etm/branch_broadcast/u"
        work="taskset -c 0 {LOOP} 1000; taskset -c 1 {LOOP} 2000"
        record ours -a --synth=no $event -- sh -c "$work"
        RECORDER=perf-stock record stock -a --synth=no $event -- sh -c "$work"
        (! perf record -o /dev/null -C 1 $event true) 2>&1 | grep "CPU 1 lacks branch_broadcast"
    """, "--icount", "--cpus", 2, "--machine", "coresight-mixed=on")
    for recording in recordings.values():
        gaps, calls = recording.gaps()
        assert calls == 1000
        assert {(gap.cpu, gap.cause) for gap in gaps} == {(1, "No trace from this CPU")}
    assert "The ETM of CPU 1 lacks branch_broadcast" in recordings["ours"].log
