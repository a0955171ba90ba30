# SPDX-License-Identifier: GPL-2.0
"""A sink that only CPUs 2-3 reach: an ETF on the clusters board, and an ETR on the sockets one."""

import pytest
from helpers.guest import LOOP
from helpers.recording import TRUNCATED

CALLS = 1000
# With this, the loop is all that is traced, and it fits in an ETF.
ONLY_THE_LOOP = "--filter 'filter callloop_thread @ /usr/bin/perf'"
CASES = {"etf": ("clusters", "tmc_etf1", ""), "etr": ("sockets", "tmc_etr1", ""),
         "stream": ("sockets", "tmc_etr1", ",stream")}
UNTRACED = "No trace from this CPU"


def script(sink, terms):
    return f"""
        event=cs_etm/@{sink}{terms}/u loop="{LOOP} {CALLS}"
        taskset -p 1 $$
        record per-thread -e $event {ONLY_THE_LOOP} --per-thread -- taskset -c 2 $loop
        record default -e $event {ONLY_THE_LOOP} -- taskset -c 2 $loop
        record all -e $event -a --synth=no -- taskset -c 3 $loop
        record never -e $event -- true
        record never-per-thread -e $event --per-thread -- true
        record to-and-fro -e $event {ONLY_THE_LOOP} -- \
            sh -c "for cpu in 2 0 3 1 2; do taskset -c \\$cpu $loop; done"
        record wraps -e $event -- taskset -c 2 {LOOP} 50000
        if perf record -o /tmp/refused -e $event -C 0,1 -- true 2>refusal; then exit 1; fi
        mv refusal all.out
        perf list cs_etm >never.out
    """


@pytest.fixture(scope="module", params=CASES)
def case(request, record):
    board, sink, terms = CASES[request.param]
    return sink, record(f"""{script(sink, terms)}
        RECORDER=perf-stock record stock-perf -e $event {ONLY_THE_LOOP} -- taskset -c 2 $loop
        test "$(cat $devices/{sink}/cpus)" = 2-3""", "--icount", "--board", board)


@pytest.mark.parametrize("name", ["per-thread", "default", "stock-perf"])
def test_a_task_is_traced_once_it_gets_there(case, name):
    gaps, calls = case[1][name].gaps()
    assert calls == CALLS
    assert {(gap.calls_before, gap.cpu, gap.cause) for gap in gaps} == {(0, 0, UNTRACED)}
    assert case[1][name].calls(stock=True)[0][0] > 0.9 * CALLS


def test_all_cpus_means_those_that_can(case):
    sink, recordings = case
    assert f"Leaving out CPUs 0-1, which cannot reach {sink}" in recordings["all"].log
    assert recordings["all"].calls()[0] == [CALLS]


@pytest.mark.parametrize("name", ["never", "never-per-thread"])
def test_a_task_that_never_gets_there(case, name):
    sink, recordings = case
    assert f"the task ran only on CPU 0, which cannot reach {sink}" in recordings[name].log
    assert not any(size for size, _ in recordings[name].aux_records())
    assert {gap.cause for gap in recordings[name].gaps()[0]} == {UNTRACED}


def test_each_gap_is_shown_in_its_place(case):
    recording = case[1]["to-and-fro"]
    gaps, calls = recording.gaps()
    assert calls == 3 * CALLS and {gap.cause for gap in gaps} == {UNTRACED}
    assert {gap.calls_before for gap in gaps if gap.cpu == 1} == {2 * CALLS}
    assert {0, CALLS, 2 * CALLS} <= {gap.calls_before for gap in gaps if gap.cpu == 0}
    assert "The trace omits the time spent on CPUs 0-1" in recording.log


def test_only_the_etf_wraps_and_that_is_flagged(case):
    sink, recordings = case
    wrapped = any(flags & TRUNCATED for _, flags in recordings["wraps"].aux_records())
    shown = any(gap.cause == "Lost trace data" for gap in recordings["wraps"].gaps()[0])
    assert wrapped == shown == (sink == "tmc_etf1")


def test_naming_the_other_cpus_is_an_error(case):
    sink, recordings = case
    refusal = recordings["all"].output
    assert f"Cannot trace CPUs 0-1, which cannot reach {sink}" in refusal
    assert f"@{sink[:-1]}0, from CPUs 0-1" in refusal and f"@{sink}" not in refusal


def test_perf_list_shows_the_sinks(case):
    sink, recordings = case
    assert f"cs_etm/@{sink}/\n" in recordings["never"].output
    assert f"Trace to {sink} from CPUs 2-3" in recordings["never"].output


@pytest.mark.stress
def test_our_perf_on_the_stock_kernel(record):
    recordings = record(f"""{script("tmc_etf1", "")}
        if perf-stock record -o /tmp/refused -e $event -- true 2>default.out; then exit 1; fi
    """, "--icount", "--stock")
    assert "Cannot allocate memory" in recordings["default"].output
    assert recordings["default"].calls() == ([CALLS], False)
    for name in ("default", "all"):
        assert "Leaving out CPUs 0-1, which cannot reach tmc_etf1" in recordings[name].log
    assert "@tmc_etf0, from CPUs 0-1" in recordings["all"].output
    assert "Trace to tmc_etf1 from CPUs 2-3" in recordings["never"].output
