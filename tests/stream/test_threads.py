# SPDX-License-Identifier: GPL-2.0
"""More threads than CPUs: the sink is never without a user, and the CPUs meet for each swap."""

import pytest
from helpers.guest import LOOP

THREADS, CALLS = 6, 280_000
DEFAULT_RING = 4 << 20

SCOPES = pytest.mark.parametrize("scope", ["", "-a"], ids=["task", "all-cpus"])


def record_whole(record, calls, options, *vm_options):
    recording = record(f"record threads -e cs_etm/stream/u {options} -- {LOOP} {calls} {THREADS}",
                       *vm_options)["threads"]
    assert (recording.counter("wraps"), recording.counter("overruns")) == (0, 0)
    assert recording.counter("swaps") > 0
    assert recording.calls() == ([calls] * THREADS, False)
    return recording


@SCOPES
def test_with_the_default_ring(record, scope):
    recording = record_whole(record, CALLS, scope, "--icount")
    assert recording.path.stat().st_size > DEFAULT_RING and recording.counter("swaps") > 20


@pytest.mark.stress
@SCOPES
def test_a_run_that_all_the_rings_together_cannot_hold(record, scope):
    recording = record_whole(record, 5 * CALLS, scope, "--icount")
    assert recording.path.stat().st_size > 2 * 4 * DEFAULT_RING


@SCOPES
@pytest.mark.parametrize("board", [pytest.param("clusters", marks=pytest.mark.stress), "sockets"])
def test_on_cpus_that_really_run_at_once(record, board, scope):
    # The host may hold up the guest's timers or its perf, so one capture buffer holds the run.
    record_whole(record, CALLS // 2, f"{scope} -m,16M", "--board", board)
