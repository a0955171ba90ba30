# SPDX-License-Identifier: GPL-2.0
"""Trace that cannot be kept is flagged and counted, and the event lives on."""

import pytest

CALLS = 1_000_000
LOOP = f"perf test -w callloop {CALLS}"
TRUNCATED, PARTIAL = 1, 4


@pytest.fixture(scope="module")
def recordings(record):
    # The workload stops its parent, perf, for the first of two loops.
    return record(f"""
        record wrap -e cs_etm/stream_period=10000/u -m,64K --per-thread -- {LOOP}
        record stall -e cs_etm/stream/u -m,256K -- \
            sh -c 'kill -STOP $PPID; {LOOP}; kill -CONT $PPID; sleep 0.1; {LOOP}'
    """, "--icount")


def test_a_wrap(recordings):
    recording = recordings["wrap"]
    flags = [flags for _, flags in recording.aux_records()]
    assert flags.count(PARTIAL) >= recording.counter("wraps") > 3
    assert not any(flag & TRUNCATED for flag in flags)
    (calls,), flagged = recording.calls()
    assert flagged and 3 * 5000 < calls < CALLS
    assert "Try a larger AUX area" in recording.script("--itrace=i100000i").stderr


def test_tracing_resumes_after_a_stalled_reader(recordings):
    recording = recordings["stall"]
    flagged_records = [size for size, flags in recording.aux_records() if flags == PARTIAL]
    assert 0 < len(flagged_records) <= 8 < recording.counter("overruns")
    result = recording.script("--itrace=c", "-F", "tid,sym,ip")
    second = [line.split()[0] for line in result.stdout.splitlines() if "callloop_thread" in line]
    assert CALLS <= second.count(second[-1]) < 1.01 * CALLS
    assert "AUX data had gaps" in result.stderr
