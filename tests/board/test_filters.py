# SPDX-License-Identifier: GPL-2.0
"""Address filters, on a workload in which each call of brstack_foo() calls brstack_bar()."""

import itertools

import pytest

SCRIPT = """
PERF=/opt/stock/bin/perf
trace() { record $1 -e cs_etm//u --per-thread --filter "$2" -- $PERF test -w brstack 59; }
trace range "filter brstack_foo @ $PERF"
trace ranges "filter brstack_foo @ $PERF, filter brstack_bar @ $PERF"
trace start-stop "start brstack_foo @ $PERF, stop brstack_bar @ $PERF"
"""

# The workload loops 30 times. Each loop calls foo once and bar once, and two in three call foo
# once more.
FOO_CALLS, DIRECT_BAR_CALLS = 50, 30


@pytest.fixture(scope="module")
def share(boot):
    return boot(SCRIPT)


def entries(recording, function):
    return sum((insn.symbol, insn.offset) == (function, 0) for insn in recording.instructions)


def visits(recording):
    """Return the functions in the order in which the trace enters them or returns to them."""
    return [name for name, _ in itertools.groupby(insn.symbol for insn in recording.instructions)]


def test_range(share, each_kernel):
    recording = share.recording("range")
    assert entries(recording, "brstack_foo") == FOO_CALLS
    # Stock puts the inclusive end of a range on the first instruction of the next function.
    assert set(visits(recording)) == {"brstack_foo", *["brstack_bench"] * bool(each_kernel)}


def test_two_ranges(share):
    recording = share.recording("ranges")
    assert entries(recording, "brstack_foo") == FOO_CALLS
    assert entries(recording, "brstack_bar") == FOO_CALLS + DIRECT_BAR_CALLS
    assert "brstack" not in visits(recording)


def test_start_and_stop(share):
    assert visits(share.recording("start-stop")) == ["brstack_foo", "brstack_bar"] * FOO_CALLS
