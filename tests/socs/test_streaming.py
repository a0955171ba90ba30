# SPDX-License-Identifier: GPL-2.0
"""Streaming keeps every call on the boards that are as hard as real SoCs."""

import re

import pytest
from helpers import board, decoders
from helpers.guest import LOOP, PRELUDE
from helpers.memory_root import run_in_memory
from helpers.recording import Recording

CALLS = 700_000
RING = "-m,256K"
BOARDS = {"mobile": ["--board", "mobile"], "catu": ["--board", "catu"],
          "armv9": ["--board", "armv9"],
          "armv9-with-etr": ["--board", "armv9", "--machine", "coresight-upper-etr=on"]}
EACH_BOARD = pytest.mark.parametrize("name", BOARDS)
MODES = {"default": "", "per-thread": "--per-thread", "all-cpus": "-a --synth=no"}


def assert_whole(recording, calls=CALLS, threads=1):
    assert recording.calls() == ([calls] * threads, False), recording.path.name
    assert "cs_etm: " not in recording.log


@pytest.mark.parametrize("name", ["mobile", "catu", "armv9"])
def test_a_whole_run(record, name):
    recordings = record(f"""
        echo catu | tee $devices/tmc_etr*/buf_mode_preferred 2>/dev/null || true
        record stream -e cs_etm/stream/u {RING} -- {LOOP} {CALLS}
        record plain -e cs_etm//u {RING} --per-thread -- {LOOP} {CALLS}
    """, "--icount", *BOARDS[name])
    assert recordings["stream"].path.stat().st_size > 10 * 256 * 1024
    assert_whole(recordings["stream"])

    # If the program's start-up has filled the ring, none of its calls are there.
    calls, flagged = recordings["plain"].calls()
    assert sum(calls) < CALLS and flagged
    assert "cs_etm/stream/ keeps a whole run." in recordings["plain"].log


@pytest.mark.stress
@EACH_BOARD
@pytest.mark.parametrize("levels", ["u", ""], ids=["user", "kernel-too"])
def test_each_mode(record, name, levels):
    recordings = record("".join(f"""
        (taskset -p 3 $BASHPID
         record {mode} -e cs_etm/stream/{levels} -m,2M {options} -- {LOOP} {CALLS})
    """ for mode, options in MODES.items()) + f"""
        record threads -e cs_etm/stream/{levels} -- {LOOP} 100000 6
        record sleepy -e cs_etm/stream/{levels} -- {LOOP} 20000 6 1000
    """, "--icount", *BOARDS[name])
    for mode in MODES:
        assert_whole(recordings[mode])
    assert_whole(recordings["threads"], 100_000, 6)
    assert_whole(recordings["sleepy"], 20_000, 6)


@pytest.mark.stress
@EACH_BOARD
def test_on_cpus_that_really_run_at_once(record, name):
    recordings = record(f"""
        record task -e cs_etm/stream/u -m,16M -- {LOOP} 200000 4
        record all -e cs_etm/stream/u -m,16M -a --synth=no -- {LOOP} 200000 4
        record el0-and-kernel -e cs_etm/stream/ -m,16M -- {LOOP} 200000 4
    """, *BOARDS[name])
    for recording in recordings.values():
        assert_whole(recording, 200_000, 4)


@pytest.mark.stress
@EACH_BOARD
def test_across_idle_hotplug_and_suspend(vm, tmp_path, name):
    """CPU 1 is offline at the start, so its event lies dormant."""
    status, output = run_in_memory(vm, tmp_path, f"""{PRELUDE}
        run() {{ for cpu; do taskset -c $cpu {LOOP} 10000; sleep 0.05; done; }}
        export -f run set_online
        for scope in "" -a; do for levels in u uk; do
            set_online 0 1
            perf record -N -B -o $levels$scope.data -e cs_etm/stream/$levels $scope -- bash -ec '
                run 0 2
                set_online 1 1; run 1
                set_online 0 1 3; run 2
                set_online 1 1 3; run 1 3
                echo mem >/sys/power/state; sleep 0.05; run 0 3'
        done; done
    """, "--icount", *BOARDS[name])
    assert status == 0, output
    assert [Recording(path).calls()[0] for path in tmp_path.glob("*.data")] == [[10_000] * 8] * 4


@pytest.mark.stress
@pytest.mark.parametrize("name", ["mobile", "armv9"])
def test_a_kernel_at_el1(record, name):
    assert_whole(record(f"record run -e cs_etm/stream/u {RING} -- {LOOP} {CALLS}",
                        "--icount", "--el1", *BOARDS[name])["run"])


@pytest.mark.stress
def test_scatter_gather_behind_an_smmu(record):
    assert_whole(record(f"""
        echo tmc-sg >$devices/tmc_etr0/buf_mode_preferred
        record run -e cs_etm/stream/u {RING} -- {LOOP} {CALLS}
    """, "--icount", *BOARDS["mobile"])["run"])


@pytest.mark.stress
@EACH_BOARD
def test_no_report_from_lockdep_or_kasan(record, name):
    recordings = record(f"""
        record threads -e cs_etm/stream/u -- {LOOP} 50000 3
        record plain -e cs_etm//u -m,64K -- {LOOP} 100000
        record full -e cs_etm/stream/u -m,16K -- {LOOP} 100000
        record idle -a --synth=no -e cs_etm/stream/ -- bash -c "
            $(declare -f set_online); sleep 0.1; set_online 0 1; set_online 1 1"
        if [ -e $devices/tmc_etr0 ]; then
            source=$(echo $devices/et?1)
            sink=$(ls -d $devices/tmc_etr* | tail -1)
            echo 1 | tee $sink/enable_sink $source/enable_source
            echo 0 | tee $source/enable_source $sink/enable_sink
        fi
    """, "--debug", "--cpus", 2, *BOARDS[name])
    assert recordings["threads"].calls() == ([50000] * 3, False)


@pytest.mark.stress
def test_busy_cpus_do_not_wait_for_one_that_is_powered_down(record):
    states = "cat /sys/devices/system/cpu/cpu3/cpuidle/state1/time"
    recording = record(f"""
        {LOOP} 1
        record run -a --synth=no -e cs_etm/stream_period=5000/ -m,16M -- \
            sh -c '{states}; taskset -c 0 {LOOP} {4 * CALLS}; taskset 8 true; {states}'
    """, "--icount", *BOARDS["mobile"])["run"]
    before, after = map(int, recording.output.split())
    assert after - before > 30_000
    assert recording.counter("swaps") > 20 and recording.counter("timeouts") <= 2
    assert_whole(recording, 4 * CALLS)


@pytest.fixture(scope="module", params=[
    "armv9", pytest.param("mobile", marks=pytest.mark.stress),
    pytest.param("catu", marks=pytest.mark.stress)])
def with_options(request, build, tmp_path_factory):
    """On a CPU of the upper half, which on mobile has the abler ETMs."""
    share = tmp_path_factory.mktemp("options")
    board.install_programs(share, "steps.c")
    return board.record(share, """
        taskset -p 8 $$
        for terms in stream stream,retstack stream,cycacc,cc_threshold=4 stream,cycacc,retstack; do
            record $terms -e cs_etm/$terms/u --per-thread -- /share/steps 20011
        done
        record kernel -e cs_etm/stream,cycacc,retstack/ --kcore --per-thread -- /share/steps 1009
        record strobed -e cs_etm/autofdo,preset=2/u --per-thread -- /share/steps 200000
        perf script -i stream.data --itrace=y >no-counts 2>&1
    """, "--icount", *BOARDS[request.param])


def test_the_native_decoder_equals_opencsd(with_options):
    for name, recording in with_options.items():
        assert "trace error" not in decoders.compare_scripts(
            recording, "--itrace=i101ibe", "-F", "+ipc"), name
    decoders.compare_scripts(with_options["stream,cycacc,retstack"], "--itrace=y1000ig")


def test_the_return_stack_saves_addresses(with_options):
    plain, stacked = with_options["stream"], with_options["stream,retstack"]
    assert stacked.returns()["step"] == plain.returns()["step"] == 20011
    assert sum(size for size, _ in stacked.aux_records()) < \
        sum(size for size, _ in plain.aux_records()) * 0.7


def test_cycle_counts(with_options):
    """On the board an instruction takes a cycle, and a branch that is taken one more."""
    recording = with_options["stream,cycacc,cc_threshold=4"]
    lines = recording.script("--itrace=b", "-F", "ip,sym,ipc").stdout
    in_step = re.findall(r"(?m) step\s+IPC: \S+ \((\d+)/(\d+)\)", lines)
    assert len(in_step) > 20_000

    insns = recording.script("--itrace=i1i", "-F", "ip").stdout.count("\n")
    taken = sum("tr strt" not in line and "tr end" not in line
                for line in recording.script("--itrace=b", "-F", "flags,ip").stdout.splitlines())
    counted = [sum(map(int, column)) for column in zip(*re.findall(r"\((\d+)/(\d+)\)", lines))]
    assert counted == pytest.approx([insns, insns + taken], rel=0.01)

    samples = re.findall(r"(?m)^ *(\d+) +cycles", recording.script(
        "--itrace=y1000i", "-F", "period,event").stdout)
    assert len(samples) == pytest.approx(insns / 1000, rel=0.02)
    assert sum(map(int, samples)) == pytest.approx(insns + taken, rel=0.01)
    assert "record with cs_etm/cycacc/" in recording.path.with_name("no-counts").read_text()


def test_autofdo_strobes(with_options):
    """The second preset traces for one window of 5000 cycles in every five."""
    assert with_options["strobed"].returns()["step"] == pytest.approx(200_000 / 5, rel=0.05)
