# SPDX-License-Identifier: GPL-2.0
"""What the harder boards have, as Linux sees it, and that mobile catches a missing cache sync."""

import re

import pytest
from helpers import board
from helpers.guest import LOOP
from helpers.upstream_tests import STOCK_ERROR

pytestmark = pytest.mark.stress

RETURN = bytes.fromhex("c0035fd6")
STREAM = f"record run -e cs_etm/stream/u -m,256K -- {LOOP} 300000"


def names(prefix, *numbers):
    return {f"{prefix}{number}" for number in numbers}


@pytest.mark.parametrize("options, devices", [
    (["mobile"], names("etm", 0, 1, 2, 3) | names("funnel", 0, 1, 2) | names("tmc_etf", 0, 1) |
     {"replicator0", "tmc_etr0"}),
    (["catu"], names("etm", 0, 1, 2, 3) | names("funnel", 0, 1) | names("tmc_etr", 0, 1) |
     names("catu", 0, 1)),
    (["armv9"], names("ete", 0, 1, 2, 3) | names("trbe", 0, 1, 2, 3)),
    (["armv9", "--machine", "coresight-upper-etr=on"],
     names("ete", 0, 1, 2, 3) | names("trbe", 0, 1) | {"funnel0", "tmc_etr0"}),
], ids=["mobile", "catu", "armv9", "armv9-with-etr"])
def test_every_device_probes(vm, each_kernel, options, devices):
    assert set(vm("ls /sys/bus/coresight/devices", *each_kernel, "--board", *options)
               .stdout.split()) == devices


def test_mobile_has_an_iommu_and_sleeps_deeply(vm):
    stdout = vm("""
        test -e /sys/bus/coresight/devices/tmc_etr0/../iommu_group
        python3 -c '
import time
for seconds in 0.0005, 0.05:
    start = time.monotonic()
    for _ in range(20):
        time.sleep(seconds)
    print((time.monotonic() - start) / 20 - seconds)'
    """, "--board", "mobile", "--icount").stdout
    late_from_wfi, late_from_off = map(float, stdout.split())
    assert late_from_wfi < 0.0005 and 0.0009 < late_from_off < 0.0015


def kernel_without(build, function, folder):
    """The options that boot our kernel with a function that returns at once."""
    objects = build / "obj/kernel"
    symbols = {name: int(address, 16) for address, _, name
               in map(str.split, (objects / "System.map").read_text().splitlines())}
    image = bytearray((objects / "arch/arm64/boot/Image").read_bytes())
    offset = symbols[function] - symbols["_text"]
    image[offset:offset + len(RETURN)] = RETURN
    (folder / "Image").write_bytes(image)
    return ["--board", "mobile", "--icount", "--qemu-arg=-kernel", f"--qemu-arg={folder}/Image"]


def test_without_the_sync_for_the_cpu_the_trace_is_stale(build, record, tmp_path):
    recording = record(STREAM, *kernel_without(build, "tmc_acquire_etr_buf", tmp_path))["run"]
    assert recording.counter("swaps") > 5 and sum(recording.calls(status=None)[0]) == 0


def test_without_the_sync_for_the_device_the_board_objects(build, vm, tmp_path):
    result = vm("perf record -o /dev/null -e cs_etm/stream/u -- true",
                *kernel_without(build, "arch_sync_dma_for_device", tmp_path), status=125)
    assert STOCK_ERROR in result.stderr


def test_stock_forgets_that_sync(vm):
    result = vm("perf-stock record -o /dev/null -e cs_etm//u -- true", "--stock",
                "--board", "mobile", status=125)
    assert STOCK_ERROR in result.stderr


def test_the_packets_on_entering_an_excluded_level(record):
    """FEAT_TRF prohibits trace there, and so hides them."""
    for options, levels in ([], {0}), (["--machine", "coresight-trf=off"], {0, 2}):
        recording = record("record run -e cs_etm//u --per-thread -- true", *options)["run"]
        assert {int(level) for level in re.findall(r"Ctxt: AArch64,EL(\d)", recording.script(
            "-D").stdout)} == levels
        assert max(int(ip, 16) for ip in recording.script("--itrace=i1i", "-F", "ip")
                   .stdout.split()) < 1 << 63


def test_spe_loses_samples_to_a_late_interrupt(record):
    def samples(name):
        recordings = record(f"""
            record roomy -e arm_spe//u -c 1024 -m,16M -- {LOOP} 500000
            record small -e arm_spe//u -c 1024 -m,256K -r 50 -- {LOOP} 500000
        """, "--icount", "--board", name)
        return [recordings[size].script("--itrace=i1i", "-F", "ip,sym").stdout.count("callloop")
                for size in ("roomy", "small")]

    # Six more interrupts, each late by the time of ten samples
    (whole, prompt), (same, late) = samples("clusters"), samples("armv9")
    assert abs(whole - prompt) < 20 and 40 < same - late < 200


@pytest.mark.parametrize("name", ["clusters", "mobile", "catu", "armv9"])
def test_debians_kernel_traces(record, name):
    recordings = record(f"""
        [[ $(uname -r) = 6.12.* ]]
        taskset -p 1 $$
        record ours -e cs_etm//u --per-thread -- {LOOP} 5000
        RECORDER=perf-stock record stock -e cs_etm//u --per-thread -- {LOOP} 5000
    """, "--debian", "--board", name, *["--expect-errors"] * (name == "mobile"))
    assert [recording.calls()[0] for recording in recordings.values()] == [[5000]] * 2


def test_what_users_reach_for(build, tmp_path):
    stdout = board.run_python(tmp_path, """
        import glob, socket, subprocess
        with socket.create_server(("127.0.0.1", 0)) as server:
            socket.create_connection(server.getsockname()).send(b"tcp")
            print(server.accept()[0].recv(3).decode(), flush=True)
        subprocess.run('''set -e; cd /tmp
            perf stat -e syscalls:sys_enter_write -x, echo 2>&1 | grep -o ^1,,syscalls
            (ulimit -c unlimited; sh -c 'kill -ABRT $$') 2>/dev/null || ls core*
            grep -o Seccomp: /proc/self/status
            lsmod | grep -o Module
            perf c2c record -- perf test -w callloop 200000 2 >/dev/null 2>&1
            perf c2c report --stdio | grep -o 'Total records'
        ''', shell=True, check=True)
        print(len(glob.glob("/sys/devices/system/node/node?")))
    """, "--board", "armv9")
    assert stdout.split("\n") == ["tcp", "1,,syscalls", "core", "Seccomp:", "Module",
                                  "Total records", "2", ""]
