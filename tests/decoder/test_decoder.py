# SPDX-License-Identifier: GPL-2.0
"""Recordings that stock perf decodes only in part. The kernel has no part in it."""

import shutil
import struct
import subprocess

import pytest
from helpers.guest import LOOP

CALLS = 20000
ETMV4_MAGIC = struct.pack("<Q", 0x4040404040404040)
TRCCONFIGR_OFFSET, TRCCONFIGR_TS = 24, 1 << 11


@pytest.fixture(scope="module")
def recordings(record, each_kernel):
    return record(f"""
        record untimed -e cs_etm/timestamp=0/u -- {LOOP} {CALLS}
        record two-cpus -e cs_etm//u -C 1,2 --synth=no -- \
            sh -c 'taskset -c 1 {LOOP} {CALLS}; taskset -c 2 {LOOP} {CALLS + 1}'
        record forks -e cs_etm//u -- \
            sh -c '/bin/true; /bin/true; /bin/true; exec {LOOP} {CALLS} 2'
        perf record -o - -e cs_etm//u -- {LOOP} {CALLS} 2 | cat >pipe.data
        perf record -o - -e cs_etm//u --per-thread -- {LOOP} {CALLS} | cat >thread-pipe.data
    """, "--icount", *each_kernel)


def test_trace_ahead_of_the_first_timestamp(recordings):
    # The board never puts off a timestamp. So record without, and have the file promise them.
    recording = recordings["untimed"]
    data, at = bytearray(recording.path.read_bytes()), 0
    for _ in range(4):
        at = data.index(ETMV4_MAGIC, at) + TRCCONFIGR_OFFSET
        struct.pack_into("<Q", data, at, struct.unpack_from("<Q", data, at)[0] | TRCCONFIGR_TS)
    recording.path.write_bytes(data)
    assert recording.calls() == ([CALLS], False)
    assert recording.calls(stock=True) == ([], False)


def test_choosing_a_cpu_whose_trace_is_in_another_ring(recordings):
    def busiest(**options):
        return [max(recordings["two-cpus"].calls("-C", cpu, **options)[0], default=0)
                for cpu in (1, 2)]

    assert busiest() == [CALLS, CALLS + 1]
    # Stock also fails if the libraries of taskset happened to be where those of perf are.
    assert 0 in busiest(stock=True, status=None)


def test_code_that_does_not_match_does_not_end_the_decode(recordings, build, tmp_path):
    # As when an exec has put another library at the same address: blank most of the C library.
    for name in ("usr/bin/perf", "usr/lib/aarch64-linux-gnu/libc.so.6"):
        (tmp_path / name).parent.mkdir(parents=True)
        shutil.copy(build / "guest" / name, tmp_path / name)
    with (tmp_path / name).open("r+b") as libc:
        libc.seek(0x30000)
        libc.write(bytes(0x100000))

    arguments = ["--symfs", tmp_path, "--itrace=ce", "-F", "ip,sym"]
    stdout = recordings["forks"].script(*arguments).stdout
    assert "Trace could not be decoded" in stdout and stdout.count("callloop_thread") > CALLS
    assert recordings["forks"].script(*arguments, stock=True, status=None).returncode


@pytest.mark.parametrize("name, threads", [("pipe", 2), ("thread-pipe", 1)])
def test_a_pipe(recordings, name, threads):
    assert recordings[name].calls() == ([CALLS] * threads, False)
    assert "I_ASYNC" in recordings[name].script("-D").stdout
    with pytest.raises(AssertionError, match="AUXTRACE_INFO"):
        recordings[name].calls(stock=True)


def test_a_pipe_that_is_cut_short(recordings, build):
    whole = recordings["pipe"].path.read_bytes()
    result = subprocess.run([build / "bin/perf", "script", "--symfs", build / "guest", "-i", "-"],
                            input=whole[:len(whole) // 2], capture_output=True, timeout=60)
    assert result.returncode >= 0
    assert b"ends in the middle of a trace buffer" in result.stderr


def test_a_kernel_at_el1_is_not_a_guest(vm, stock):
    perf = "perf-stock" if stock else "perf"
    stdout = vm(f"{perf} test 'CoreSight synthesized callchain' 2>&1 || true",
                "--el1", "--icount").stdout
    assert ("FAILED" if stock else ": Ok") in stdout
