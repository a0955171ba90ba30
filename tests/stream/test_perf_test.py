# SPDX-License-Identifier: GPL-2.0
"""perf's own CoreSight tests, upstream's and ours, with the patched kernel and perf."""

import re

import pytest
from helpers.guest import LOOP
from helpers.upstream_tests import TITLES

CPUS_AND_SINKS = "'CoreSight sink that' 'CoreSight CPUs that' 'CoreSight options'"


def results(vm, names, *options, **arguments):
    stdout = vm(f"perf test -v {names} 2>&1", *options, **arguments).stdout
    return re.findall(r"(?m)^ *\d+: .*: (Ok|Skip|FAILED)", stdout), stdout


@pytest.mark.stress
def test_threads_with_two_sinks(vm):
    verdicts, output = results(vm, "'share a streaming sink'", "--board", "sockets", "--icount",
                               timeout=1800)
    assert verdicts == ["Ok"], output


@pytest.mark.stress
def test_cpus_and_sinks(vm):
    verdicts, output = results(vm, CPUS_AND_SINKS, "--board", "partial", "--el1", "--icount")
    assert verdicts == ["Ok"] * 4, output


@pytest.mark.stress
def test_upstream_tests_20_times(vm):
    names = " ".join(f"'{title}'" for title in TITLES.values())
    verdicts, output = results(vm, f"--runs-per-test 20 {names}", "--icount", timeout=14400)
    assert verdicts == ["Ok"] * 20 * len(TITLES), output


def test_the_shell_tests_retry_only_after_an_overrun(vm):
    wrap, overrun = vm(f"""
        . /usr/libexec/perf-core/tests/shell/lib/coresight_stream.sh
        (record_without_loss 1 -e cs_etm/stream_period=100000/u --per-thread) || echo status $?
        echo ====

        # For one run, the workload stops its parent, perf.
        perf() {{
            unset -f perf
            perf "${{@:1:7}}" -- sh -c 'kill -STOP $PPID; {LOOP} 200000; kill -CONT $PPID'
        }}
        record_without_loss 1 -e cs_etm/stream/u --realtime=1""", "--icount").stdout.split("====")

    def steps(output):
        return re.findall(r"(?m)^(Recording|Retrying after an overrun|FAIL: .*|status .*)", output)

    assert steps(wrap) == ["Recording", "FAIL: a buffer wrapped before it was swapped", "status 1"]
    assert steps(overrun) == ["Recording", "Retrying after an overrun", "Recording"]


def test_upstream_tests_that_check_the_decoder_exactly(vm):
    verdicts, output = results(
        vm, "'CoreSight deterministic' 'CoreSight synthesized' 'CoreSight context switch' "
        "'CoreSight disassembly'", "--icount")
    assert verdicts == ["Ok"] * 4, output


@pytest.mark.stress
def test_all_of_them(vm, build):
    scripts = list((build / "linux/tools/perf/tests/shell/coresight").glob("*.sh"))
    verdicts, output = results(vm, "CoreSight", "--icount", timeout=1800)
    assert verdicts == ["Ok"] * len(scripts), output


@pytest.mark.stress
def test_with_multi_threaded_emulation(vm):
    # The two of streaming allow no loss from small buffers, and here the host can hold up a timer
    # for longer than one takes to fill. test_holes.py has their load.
    names = " ".join(f"'{title}'" for title in TITLES.values())
    verdicts, output = results(vm, f"{names} {CPUS_AND_SINKS}", timeout=1800)
    assert verdicts == ["Ok"] * (len(TITLES) + 4), output
