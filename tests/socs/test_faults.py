# SPDX-License-Identifier: GPL-2.0
"""Hardware that is slow or fails, and the faults of the drivers that only such boards show."""

import re
import signal

import pytest
from helpers import board
from helpers.guest import LOOP
from helpers.holes import holes

pytestmark = pytest.mark.stress

STOP, CONTINUE = f"signal:{signal.SIGSTOP:d}", f"signal:{signal.SIGCONT:d}"
SLICES = " run:4 sleep:6" * 150
MESSAGES = {"flush": "completion of Manual Flush", "start": "did not start",
            "etm": "Idle Trace Status"}


@pytest.fixture
def record_blocks(build, tmp_path):
    board.install_programs(tmp_path, "blocks.c")
    return lambda script, *options: board.record(tmp_path, script, "--icount", *options)


@pytest.mark.parametrize("name, fault", [
    ("mobile", "flush"), ("mobile", "start"), ("mobile", "etm"), ("catu", "flush"),
    ("catu", "start"), ("armv9", "etm")])
def test_a_failure_is_flagged_and_recovered_from(record_blocks, tmp_path, name, fault):
    recordings = record_blocks(f"""
        record swaps -e cs_etm/stream_period=200/u -m,256K -- /share/blocks cpu:0 run:3000
        record slices -e cs_etm/stream/u -- /share/blocks cpu:0 {SLICES}
        record plain -e cs_etm//u -- /share/blocks cpu:0 {SLICES}
        dmesg >dmesg
    """, "--board", name, "--machine", f"coresight-stuck-{fault}=7")

    for title, recording in recordings.items():
        found, total = holes(recording), int(recording.output.split()[1])
        assert [hole for hole in found if not hole.flagged] == [], title
        assert len(recording.gaps()[0]) >= 2 and "cs_etm: " in recording.log, title
        # Not one long hole: tracing starts again within 4 ms.
        assert max((len(hole.blocks) for hole in found), default=0) < total / 2, title

    # Ten messages are allowed in five seconds.
    log = (tmp_path / "dmesg").read_text()
    seconds = float(re.findall(r"(?m)^\[ *([\d.]+)\]", log)[-1])
    assert 0 < log.count(MESSAGES[fault]) <= 10 * (seconds // 5 + 1)
    assert sum(len(recording.gaps()[0]) for recording in recordings.values()) > 30


def test_a_slow_flush_loses_nothing(record_blocks, tmp_path):
    recordings = record_blocks(f"""
        record swaps -e cs_etm/stream/u -- /share/blocks threads:600 {SLICES}
        record plain -e cs_etm//u -- /share/blocks cpu:0 {SLICES}
        taskset -p 1 $$
        record etf -e cs_etm/@tmc_etf0/u --per-thread -- /share/blocks {SLICES}
        dmesg >dmesg
    """, "--board", "mobile", "--machine", "coresight-flush-us=600")
    for title, recording in recordings.items():
        assert holes(recording) == [] and recording.gaps()[0] == [], title
    assert "timeout" not in (tmp_path / "dmesg").read_text()


def test_the_end_of_each_time_slice_is_kept(record_blocks):
    recording = record_blocks(f"record run -e cs_etm//u -- /share/blocks {SLICES}",
                              "--board", "mobile")["run"]
    calls = recording.script("--itrace=b", "-F", "flags,ip,sym").stdout
    assert len(re.findall(r"tr end +syscall +\w+ \w*clock_nanosleep", calls)) == 150


def test_an_etf_with_too_little_room(record):
    recording = record(f"""
        taskset -p 1 $$
        record run -e cs_etm/@tmc_etf0/u -m,16K --per-thread -- {LOOP} 100000""", "--icount")["run"]
    calls, flagged = recording.calls()
    assert 1000 < calls[0] < 100_000 and flagged


def test_the_catu_gets_its_table_each_time_the_etr_starts(vm, tmp_path):
    """Or a session that takes over the ETR may write through the last one's table."""
    stderr = vm(f"""
        echo catu >/sys/bus/coresight/devices/tmc_etr0/buf_mode_preferred
        taskset -p 3 $$
        perf record -o /tmp/data -e cs_etm/stream_period=500/u -- {LOOP} 100000 2
    """, "--board", "catu", "--icount", "--trace", "coresight_write").stderr
    with open(re.search("Trace points go to (.*)", stderr)[1]) as log:
        steps = "".join("t" if "catu" in line else "s" for line in log
                        if re.search(r"catu0 0x020 <- 0x[1-9a-f]|etr0 0x020 <- 0x1", line))
    assert len(steps) > 20 and steps == "ts" * (len(steps) // 2)


def test_sessions_that_compete_for_a_catu(build, tmp_path):
    board.install_programs(tmp_path, "blocks.c")
    recordings = board.record(tmp_path, f"""
        for cpu in 0 1; do
            (taskset -p $((1 << cpu)) $BASHPID
             record $cpu -e cs_etm//u -m,8M --per-thread -- /share/blocks {" run:1 sleep:1" * 2000}
            ) &
        done
        wait
    """, "--board", "catu")
    # Only the newer session is sure to lose trace.
    found = [hole for recording in recordings.values() for hole in holes(recording)]
    assert found and [hole for hole in found if not hole.flagged] == []
    assert not any("Trace could not be decoded" in one.errors() for one in recordings.values())


def test_buffers_behind_a_catu_follow_the_ring(vm):
    stdout = vm("""
        taskset 1 perf record -o /tmp/data -e cs_etm/stream/u -m,8M -C 0 -- \
            cat /sys/bus/coresight/devices/{tmc_etr0/mgmt/rsz,catu0/mgmt/mode}
    """, "--board", "catu").stdout
    words, translates = (int(number, 16) for number in stdout.split())
    assert 4 * words > 3 << 20 and translates


def test_a_trbe_outlives_a_full_ring(record_blocks):
    recording = record_blocks(f"""
        record run -e cs_etm/stream/u -m,64K -- \
            /share/blocks cpu:0 run:3 {STOP} run:400 {CONTINUE} sleep:50 run:5
    """, "--board", "armv9")["run"]
    (hole,) = holes(recording)
    assert hole.flagged and hole.blocks.stop == 403
    assert "perf did not read it in time" in recording.log


def test_a_trbe_needs_two_pages(vm):
    stdout = vm("""
        for perf in perf perf-stock; do
            ! $perf record -o /dev/null -e cs_etm//u -m,1 -- true 2>&1
        done
        perf record -q -o /dev/null -e cs_etm//u -m,2 -- true""", "--board", "armv9").stdout
    assert "trbe0 needs an AUX area of at least 2 pages" in stdout
    assert "Invalid argument" in stdout and "memory" not in stdout


def test_a_thread_that_moves_between_a_trbe_and_an_etr(record_blocks):
    hops = " cpu:0 run:3 cpu:3 run:3" * 5
    recordings = record_blocks(f"""
        record default -e cs_etm/stream/u -- /share/blocks {hops}
        record per-thread -e cs_etm/stream/u --per-thread -- /share/blocks {hops}
        record named -e cs_etm/stream,@tmc_etr0/u -- /share/blocks {hops}
        record one-trbe -e cs_etm/stream,@trbe0/u -a --synth=no -- /share/blocks {hops}
    """, "--board", "armv9", "--machine", "coresight-upper-etr=on")
    assert holes(recordings.pop("default")) == []
    for title, recording in recordings.items():
        assert [hole.flagged for hole in holes(recording)] == [True] * 5, title
        assert "cs_etm: " in recording.log, title
