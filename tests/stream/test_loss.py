# SPDX-License-Identifier: GPL-2.0
"""Trace that cannot be kept is flagged, counted and shown in its place, and the event lives on."""

import pytest
from helpers.guest import LOOP
from helpers.recording import PARTIAL, TRUNCATED

CALLS = 1_000_000


@pytest.fixture(scope="module")
def recordings(record):
    # The workload stops its parent, perf, for the first of two loops.
    return record(f"""
        loop="{LOOP} {CALLS}"
        record wrap -e cs_etm/stream_period=10000/u -m,64K --per-thread -- $loop
        record timed-wrap -e cs_etm/stream_period=10000/u -m,64K -- $loop
        record stall -e cs_etm/stream/u -m,256K -- \
            sh -c "kill -STOP \\$PPID; $loop; kill -CONT \\$PPID; sleep 0.1; $loop"
        record plain -e cs_etm//u -m,256K -- $loop
        record short -e cs_etm//u -- true
    """, "--icount")


@pytest.mark.parametrize("name", ["wrap", "timed-wrap"])
def test_a_wrap(recordings, name):
    recording = recordings[name]
    flags = [flags for _, flags in recording.aux_records()]
    assert flags.count(PARTIAL) >= recording.counter("wraps") > 3
    assert not any(flag & TRUNCATED for flag in flags)
    assert f"{flags.count(PARTIAL)} gap(s). The sink's buffer filled too soon" in recording.log

    # Each wrap keeps 32 KiB, which is about 7500 calls.
    gaps, calls = recording.gaps()
    assert [gap.cause for gap in gaps] == ["Lost trace data"] * flags.count(PARTIAL)
    places = [gap.calls_before for gap in gaps if gap.calls_before]
    assert len(places) > 2 and calls < CALLS
    assert all(6000 < after - before < 8500 for before, after in zip(places, places[1:]))
    assert places[0] < 8500, "the loop starts anywhere in a buffer"


def test_tracing_resumes_after_a_stalled_reader(recordings):
    recording = recordings["stall"]
    flagged_records = [size for size, flags in recording.aux_records() if flags == PARTIAL]
    # There is an empty one each time that a task starts to run, and not for each overrun.
    assert 0 < sum(map(bool, flagged_records)) <= 8
    assert 0 < flagged_records.count(0) < recording.counter("overruns") / 10
    result = recording.script("--itrace=ce", "-F", "tid,sym,ip")
    lines = [line for line in result.stdout.splitlines()
             if "callloop_thread" in line or "Lost trace data" in line]
    second = [line.split()[0] == lines[-1].split()[0] for line in lines]
    assert CALLS <= sum(second) < 1.01 * CALLS
    assert any("Lost" in line for line in lines) and all(second[second.index(True):])
    assert "AUX data had gaps" in result.stderr
    assert "perf did not read it in time" in recording.log and "larger" not in recording.log


def test_a_plain_recording_that_wrapped_ends_with_a_hint(recordings):
    assert "cs_etm/stream/ keeps a whole run." in recordings["plain"].log.splitlines()[-1]
    assert "stream" not in recordings["short"].log
    assert recordings["plain"].gaps()[0]
    assert "Lost" not in recordings["plain"].script("--itrace=i100000ie-l").stdout


def test_an_overflow(record):
    recording = record(f"record overflow -e cs_etm/stream/u -- {LOOP} 100000",
                       "--icount", "--machine", "coresight-overflow=30000")["overflow"]
    gaps, calls = recording.gaps()
    assert {gap.cause for gap in gaps} == {"Trace unit overflow"} and calls < 100000

    # They come at a fixed number of branches, and so of calls.
    places = [gap.calls_before for gap in gaps if gap.calls_before]
    spacing = [after - before for before, after in zip(places, places[1:])]
    assert len(spacing) >= 8 and min(spacing) > 0.99 * max(spacing)
    assert "overflow" not in recording.script("--itrace=i100000ie", stock=True).stdout
