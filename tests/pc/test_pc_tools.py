# SPDX-License-Identifier: GPL-2.0
"""perf and BPF tools with CPUs that are hot-added, or offline at the start."""

import re

import pytest
from helpers import board
from helpers.commands import checked
from helpers.guest import CGROUPS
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
        rows("-A", "true"), rows("--per-core", "true"), rows("--per-socket", "true"),
        rows("-A", f"{ADD}; {WORK}")]), *PC, "--cpus", 2).stdout.split("===\n")
    assert [re.findall(r"(?m)^[^,]+", part.strip()) for part in parts] == [
        ["CPU0", "CPU1"], ["S0-D0-C0"], ["S0"], ["CPU0", "CPU1", "CPU2"]]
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
             f"-I{tools}/include", f"-I{tools}/include/uapi",
             board.PROGRAMS / "perf_buffer.c", library / "libbpf.a", "-lelf", "-lz",
             "-o", tmp_path / "perf_buffer"], 0)
    assert vm(f"""
        echo 0 >/sys/devices/system/cpu/cpu1/online
        ./perf_buffer 'echo 1 >/sys/devices/system/cpu/cpu1/online; {ADD}' 0 1 2
    """, *PC, "--cpus", 2, share=tmp_path).stdout.split() == heard.split()


@pytest.mark.parametrize("absence", ["hotplug", "s3"])
def test_debians_bpftrace(vm, tmp_path, stock, absence):
    """Its interval probes are on CPU 0. Those of the clock have no state for S3 to take."""
    status, output = run_in_memory(vm, tmp_path, f"""
        bpftrace -o probes -e '
            profile:hz:200 {{ printf("profile%d %s\\n", cpu, comm); }}
            interval:ms:50 {{ printf("interval\\n"); }}' &
        until [[ -e probes && $(<probes) = *profile1* ]]; do kill -0 $!; sleep 0.1; done
        {ABSENCES[absence]}
        taskset -c 0 perf test -w noploop 0.2; sleep 1; kill $!; wait
    """, *PC, "--cpus", 2, *stock, programs=["bpftrace"])
    assert status == 0, output
    after = (tmp_path / "probes").read_text().partition("noploop")[2]
    assert set(re.findall(r"(?m)^(interval|profile\d)\b", after)) == \
        {"interval", "profile0", *["profile1"] * (not stock)}


@pytest.mark.parametrize("options", [
    "--bpf-counters -a", "--bpf-counters -C 1", "--bpf-counters",
    "--bpf-counters -a --for-each-cgroup work"])
def test_bpf_counters(vm, options):
    """The work is on a CPU that is offline at the start, and leaves again between its halves."""
    def cycles(stderr):
        return int(re.search(r"(?m)^(\d+),,cycles", stderr)[1])

    covered, skipped = vm(f"""
        {CGROUPS}
        mkdir /sys/fs/cgroup/work
        online=/sys/devices/system/cpu/cpu1/online
        echo 0 >$online
        half="echo 1 >$online; taskset -c 1 perf test -w noploop 1; echo 0 >$online"
        for skip in "" --skip-offline-cpus; do
            perf stat -x, $skip {options} -e cycles -- \
                sh -c "echo 0 >/sys/fs/cgroup/work/cgroup.procs; $half; $half"
            echo === >&2
        done
    """, *PC, "--cpus", 2, "--icount").stderr.split("===")[:2]
    assert 2e9 < cycles(covered) < 3e9
    assert "-C" in options or cycles(skipped) < 1e9


def test_perf_trace_with_its_bpf_programs(vm):
    """CPU 1 stays offline, so that the CPUs' numbers and their indices differ if it is left out."""
    counts = vm("""
        online() { echo $1 >/sys/devices/system/cpu/cpu$2/online; }
        export -f online
        online 0 1
        work='online 1 3; exec taskset -c 3 dd if=/dev/zero of=/dev/null bs=1 count=50 status=none'
        for options in "" -a "-C 3" --skip-offline-cpus; do
            online 0 3
            perf trace $options -e write -- bash -c "$work" 2>&1 | grep -c 'dd/.*count: 1)' || true
        done
    """, *PC, "--icount").stdout
    assert counts.split() == ["50", "50", "50", "0"]
