# SPDX-License-Identifier: GPL-2.0
"""Containers, compression, rotation, filters and attaching all give files that decode."""

import re

import pytest
from helpers import board
from helpers.commands import BUILD, checked
from helpers.guest import LOOP
from helpers.recording import Recording

CALLS, MANY = 20011, 300_007


@pytest.fixture(scope="module")
def recordings(build, tmp_path_factory):
    share = tmp_path_factory.mktemp("ways")
    board.install_programs(share, "steps.c")
    board.compile_program("steps.c", share / "exported", "-rdynamic")
    return board.record(share, f"""
        box='unshare --pid --fork' threads='{LOOP} {CALLS} 4'
        record outside -e cs_etm/stream/u -- $box $threads
        record outside-wide -e cs_etm/stream/u -a --synth=no -- $box $threads
        RECORDER="$box --mount-proc perf" record inside -e cs_etm/stream/u -- $threads
        RECORDER="$box --mount-proc perf" record inside-wide -e cs_etm/stream/u -a -- $threads

        record compressed -z -e cs_etm/stream/u -- $threads
        mkdir /tmp/parts /tmp/spe-parts
        perf record -q -N -o /tmp/parts/p --switch-output=200K -e cs_etm/stream/u -m,512K -- \
            sh -c 'for run in 1 2; do {LOOP} {MANY} 1 2000; done'
        perf record -q -N -o /tmp/spe-parts/p --switch-output=100K -e arm_spe/period=512/u \
            -m,128K -- sh -c '/share/steps {MANY}; /share/steps {MANY}; true' >/dev/null
        cp -r /tmp/parts /tmp/spe-parts .

        record filter -e cs_etm//u --filter 'filter step @ /share/exported' -- \
            /share/exported {CALLS}
        # The sleep comes after a ring's worth of trace, and before a little more.
        for recorder in perf perf-stock; do
            RECORDER=$recorder record snapshot-$recorder -e cs_etm//u --per-thread -Se -m,64K -- \
                {LOOP} 50100 1 50000
        done
        record memory -e arm_spe/period=512,pa_enable/u -d -- /share/steps {CALLS}

        /share/steps 1000 leaderless >/dev/null &
        until grep -q Z /proc/$!/stat; do sleep 0.01; done
        record leaderless -e cs_etm/stream/u -p $! -- sleep 0.1
        kill $!
    """, "--icount")


def parts(recordings, folder):
    any_one = recordings["filter"]
    return [Recording(path, symfs=any_one.symfs[1])
            for path in sorted(any_one.path.with_name(folder).iterdir())]


@pytest.mark.parametrize("name", ["outside", "outside-wide", "inside", "inside-wide", "compressed"])
def test_each_thread_has_its_own_trace(recordings, name):
    assert recordings[name].calls() == ([CALLS] * 4, False)


def test_a_snapshot_has_the_whole_ring(recordings):
    def size(name):
        dump = recordings[name].script("--no-itrace", "-D").stdout
        return int(re.search(r"PERF_RECORD_AUXTRACE size: (\w+)", dump)[1], 16)

    assert size("snapshot-perf-stock") < size("snapshot-perf") == 64 * 1024
    assert recordings["snapshot-perf"].returns()["callloop_leaf"] > 5000


def test_stock_cannot_read_a_compressed_file(recordings):
    assert recordings["compressed"].returns(stock=True, status=None) == {}


@pytest.mark.parametrize("name, present", [("outside", True), ("inside", False),
                                           ("inside-wide", False)])
def test_only_the_host_gets_the_host_s_pids(recordings, name, present):
    dump = recordings[name].script("-D").stdout
    assert "Ctxt:" in dump and bool(re.search(r"(VMID|CID)=", dump)) == present


def test_each_file_of_a_rotation_decodes(recordings):
    files = parts(recordings, "parts")
    calls = [part.returns()["callloop_leaf"] for part in files]
    assert sum(calls) == 2 * MANY and sum(map(bool, calls)) > 3
    assert [part.errors() for part in files] == [[]] * len(files)


def test_and_so_for_spe(recordings):
    texts = [part.script("--itrace=i1i", "-F", "comm,ip,sym").stdout
             for part in parts(recordings, "spe-parts")]
    in_program = [re.findall(r"(?m)^ *(\S+) +40[0-9a-f]{4} (\S+)", text) for text in texts]
    assert sum(map(bool, in_program)) > 2
    assert {comm for part in in_program for comm, _ in part} == {"steps"}
    assert all(symbol != "[unknown]" for part in in_program for _, symbol in part)


def test_a_filter_on_a_function_that_is_in_both_symbol_tables(recordings):
    text = recordings["filter"].script("--itrace=r", "-F", "flags,ip,sym").stdout
    assert len(re.findall(r"return +\w+ step", text)) == CALLS


def test_attaching_when_the_main_thread_has_exited(recordings):
    assert recordings["leaderless"].returns()["step"] >= 1000
    assert recordings["leaderless"].errors() == []


def test_c2c_takes_symfs(recordings):
    def report(perf):
        recording = recordings["memory"]
        return checked([BUILD / "bin" / perf, "c2c", "report", "-f", "--stdio", "-i",
                        recording.path, *recording.symfs], None)

    assert "unknown option" in report("perf-stock").stderr
    assert re.search(r"Load Operations +: +[1-9]", report("perf").stdout)
