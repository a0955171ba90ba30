# SPDX-License-Identifier: GPL-2.0
"""perf and BPF tools with CPUs that are hot-added, or offline at the start."""

import re

import pytest
from helpers import board
from helpers.commands import checked
from helpers.memory_root import run_in_memory
from helpers.pc import ABSENCES, PC
from tooling import guest, linux
from tooling.arch import X86

pytestmark = pytest.mark.stress

ADD = "echo 1 >/sys/devices/system/cpu/cpu$(add-cpu)/online"
WORK = "taskset -c 2 perf test -w noploop 0.2"


@pytest.mark.parametrize("options", ["-a --synth=no -o data", "-o data", "-o - >data"])
def test_record_covers_an_added_cpu(vm, tmp_path, host_perf, options):
    vm(f"perf record -N -e cycles:u -c 1000000 --sample-cpu {options} -- sh -c '{ADD}; {WORK}'",
       *PC, "--cpus", 2, share=tmp_path)
    for stock in (False, True):
        result = host_perf("script", "-i", tmp_path / "data", "-F", "comm,cpu", stock=stock)
        assert len(re.findall(r"noploop +\[002\]", result.stdout)) > 20 and not result.stderr
    header = host_perf("report", "-i", tmp_path / "data", "--header-only", "-I").stdout
    assert ("nrcpus avail : 4" if "-o -" in options else "CPU 2: Core ID 1") in header


def test_stat_shows_an_added_cpu_and_no_other(vm):
    def rows(options, command):
        return f"perf stat -a -x, -e cycles {options} -- sh -c '{command}' 2>&1 | cut -d, -f1-3\n"

    parts = vm("echo ===\n".join([
        rows("-A", "true"), rows("--per-core", "true"), rows("--per-node", "true"),
        rows("-A", f"{ADD}; {WORK}")]), *PC, "--cpus", 2).stdout.split("===\n")
    assert [re.findall(r"(?m)^[^,]+", part.strip()) for part in parts] == [
        ["CPU0", "CPU1"], ["S0-D0-C0"], ["N0"], ["CPU0", "CPU1", "CPU2"]]
    assert int(re.search(r"CPU2,(\d+)", parts[3])[1]) > 1e8


def test_cpus_that_may_be_added_are_the_first_to_be_left_out(vm):
    events = ",".join(["cs"] * 100)
    stderr = vm(f"""
        echo 0 >/sys/devices/system/cpu/cpu1/online
        prlimit --nofile=300 setpriv --bounding-set=-sys_resource perf stat -a -e {events} true
    """, *PC, "--cpus", 2).stderr
    assert "Leaving out the offline CPU(s) 2-3: with them perf needs" in stderr


@pytest.mark.parametrize("stock_library, heard", [(False, "0 1 2"), (True, "0")])
def test_libbpf(vm, tmp_path, stock_library, heard):
    tools, top = linux.source(stock_library) / "tools", linux.top(stock_library)
    library = top / "obj/perf-guest-pc/libbpf"
    checked([*guest.c_compiler(X86).split(), "-O2", "-Wall", "-Werror", f"-I{library}/include",
             f"-I{tools}/include/uapi", f"-I{tools}/include", board.PROGRAMS / "perf_buffer.c",
             library / "libbpf.a", "-lelf", "-lz", "-o", tmp_path / "perf_buffer"], 0)
    assert vm(f"""
        echo 0 >/sys/devices/system/cpu/cpu1/online
        ./perf_buffer 'echo 1 >/sys/devices/system/cpu/cpu1/online; {ADD}' 0 1 2
    """, *PC, "--cpus", 2, share=tmp_path).stdout.split() == heard.split()


@pytest.mark.parametrize("absence", ["hotplug", "s3"])
def test_debians_bpftrace(vm, tmp_path, stock, absence):
    """Its interval probes are on CPU 0. Those of the clock have no state for S3 to take."""
    status, output = run_in_memory(vm, tmp_path, f"""
        bpftrace -B line -o probes -e '
            profile:hz:20 {{ printf("profile%d\\n", cpu); }}
            interval:ms:50 {{ printf("interval\\n"); }}' &
        until [[ -e probes && $(<probes) = *profile1* ]]; do sleep 0.1; done
        {ABSENCES[absence]}
        sleep 0.5; cp probes before; sleep 1; kill $!; wait
    """, *PC, "--cpus", 2, *stock, programs=["bpftrace"])
    assert status == 0, output
    after = (tmp_path / "probes").read_text().removeprefix((tmp_path / "before").read_text())
    assert set(after.split()) == {"interval", "profile0", *["profile1"] * (not stock)}
