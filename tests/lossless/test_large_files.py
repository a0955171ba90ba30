# SPDX-License-Identifier: GPL-2.0
"""Trace that is compressed, and files that perf record did not finish."""

import re

import pytest
from helpers import board
from helpers.commands import host_perf
from helpers.guest import LOOP
from helpers.recording import Recording

CALLS = 300_000
ETM = "-N --lossless -e cs_etm//u -m,256K"
KILLED = f"sh -c '{LOOP} {CALLS}; sleep 0.1; kill -KILL $PPID'"
FRAME_WITH_CHECKSUM = rb"\x28\xb5\x2f\xfd[\x24\x64]"
WARNING = "was cut short: perf record did not finish it"


@pytest.fixture(scope="module")
def files(build, tmp_path_factory):
    return board.record(tmp_path_factory.mktemp("large"), f"""
        {LOOP} 1
        record plain {ETM} -- {LOOP} {CALLS} 2
        record packed {ETM} -z -- {LOOP} {CALLS} 2
        perf record {ETM} -z -o - -- {LOOP} {CALLS} 2 >/tmp/piped.data
        record spe -z -e arm_spe//u -- {LOOP} {CALLS}

        mkdir /tmp/small; mount -t tmpfs -o size=2M none /tmp/small
        if perf record {ETM} -o /tmp/small/full.data -- {LOOP} {4 * CALLS} 2>full.log; then
            exit 1
        fi
        perf record {ETM} -o /tmp/killed.data -- {KILLED} || true
        perf record {ETM} -z -o /tmp/killed-packed.data -- {KILLED} || true
        perf record {ETM} --switch-output=1M -o /tmp/switched.data -- {KILLED} || true
        perf record -N -m4 -e cpu-clock,sched:sched_process_exec -o /tmp/sampled.data \
            -- {KILLED.replace(str(CALLS), str(10 * CALLS))} || true
        cp /tmp/small/full.data /tmp/*.data .
    """, "--icount")


@pytest.mark.parametrize("name", ["packed", "piped"])
def test_compressed_trace_is_whole(files, name):
    assert files[name].calls() == ([CALLS] * 2, False)
    assert files[name].path.stat().st_size < files["plain"].path.stat().st_size / 2


def test_time_selects_from_compressed_trace(files):
    def calls(*options):
        return files["packed"].script("--itrace=c", "--ns", "-F", "time,tid,ip", *options).stdout

    lines = calls().splitlines()
    start, end = (lines[len(lines) * part // 10].split()[1].rstrip(":") for part in (7, 8))
    chosen = calls("--time", f"{start},{end}").splitlines()
    assert chosen and chosen == [line for line in lines
                                 if start <= line.split()[1].rstrip(":") <= end]


def test_inject_keeps_compressed_trace(files, tmp_path):
    host_perf("inject", "-i", files["packed"].path, "-o", tmp_path / "copy.data")
    assert Recording(tmp_path / "copy.data").calls() == ([CALLS] * 2, False)


def test_damage_to_compressed_trace_is_an_error(files, tmp_path):
    data = bytearray(files["packed"].path.read_bytes())
    frames = [found.start() for found in re.finditer(FRAME_WITH_CHECKSUM, data)]
    data[frames[len(frames) // 2] + 20] ^= 0xff
    (tmp_path / "bad.data").write_bytes(data)
    result = Recording(tmp_path / "bad.data").script("--itrace=e", status=None)
    assert result.returncode > 0 and "Cannot decompress the trace" in result.stderr


def test_other_pmus_trace_is_not_compressed(files):
    assert "callloop" in files["spe"].script("-F", "ip,sym").stdout


@pytest.mark.parametrize("name, at_least", [
    ("full", CALLS * 0.8), ("killed", CALLS * 0.95), ("killed-packed", CALLS * 0.95),
    ("switched", 0)])
def test_what_was_written_decodes(files, name, at_least):
    assert sum(files[name].calls()[0]) >= at_least
    assert WARNING in files[name].script("--itrace=e").stderr
    assert "# arch : aarch64" in files[name].perf("report", "--header-only").stdout


def test_a_full_disk_is_named(files):
    assert "No space left on device" in files["full"].log


def test_samples_and_tracepoints_of_an_unfinished_file(files):
    result = files["sampled"].script()
    assert WARNING in result.stderr
    assert "callloop" in result.stdout and "filename=/usr/bin/perf" in result.stdout
