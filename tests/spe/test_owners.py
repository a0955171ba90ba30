# SPDX-License-Identifier: GPL-2.0
"""Live SPE samples go to the task that ran the code, with eight threads on two CPUs."""

import collections
import re

import pytest
from helpers.commands import checked
from helpers.guest import NOBODY
from helpers.spe_owners import THREADS, WORKLOAD, ownership

NAMESPACE = "unshare --pid --fork --mount-proc"

# The prefix to perf, and its options. Only root in the root namespace gets context packets.
MODES = {
    "root": ("", ""),
    "root-all": ("", "-a"),
    "user": (NOBODY, ""),
    "namespace": (NAMESPACE, ""),
    "namespace-all": (NAMESPACE, "-a"),
}
OUTPUTS = {"file": "-o /tmp/out/data", "pipe": "-o - >/tmp/out/data"}

OTHERS = f"""
    record container -e arm_spe/period=16384/u -- {NAMESPACE} sh -c '{WORKLOAD} & wait'
""" + "".join(f"""
    {MODES[mode][0]} perf record -q -N -e arm_spe/period=16384/u -k mono -o /tmp/out/data -- \
        sh -c '{WORKLOAD} & {WORKLOAD}; wait'
    mv /tmp/out/data {mode}-monotonic.data
""" for mode in ("root", "user"))

# perf c2c cannot do without a NUMA node, and the guest's kernel has none.
ONE_NODE = """
    mkdir -p /tmp/system/{cpu,node/node0}
    mount --rbind /sys/devices/system/cpu /tmp/system/cpu
    echo 0 >/tmp/system/node/online
    cp /sys/devices/system/cpu/online /tmp/system/node/node0/cpulist
    sed -n 's/^Mem[TF]/Node 0 &/p' /proc/meminfo >/tmp/system/node/node0/meminfo
    mount --rbind /tmp/system /sys/devices/system
"""


def script(perf, modes, outputs):
    return "mkdir -m 777 /tmp/out\n" + "".join(f"""
        {MODES[mode][0]} {perf} record -q -N -e arm_spe/period=16384/u {MODES[mode][1]} \
            {OUTPUTS[output]} -- sh -c '{WORKLOAD} & {WORKLOAD}; wait'
        mv /tmp/out/data {mode}-{output}.data
    """ for mode in modes for output in outputs)


@pytest.fixture(scope="module")
def patched(record):
    return record(ONE_NODE + script("perf", MODES, OUTPUTS) + OTHERS, "--cpus", 2)


@pytest.fixture(scope="module")
def stock_kernel_at_el1(record):
    return record(script("perf-stock", ["root", "user", "namespace"], ["file"]),
                  "--stock", "--el1", "--cpus", 2)


def has_context_packets(recording):
    return "CONTEXT 0x" in recording.script("-D").stdout


@pytest.mark.parametrize("output", OUTPUTS)
@pytest.mark.parametrize("mode", MODES)
def test_no_sample_is_wrong(patched, mode, output):
    recording = patched[f"{mode}-{output}"]
    right, wrong = ownership(recording)
    assert right > 2000 and wrong == 0
    assert "SPE" not in recording.script("--itrace=i1i").stderr
    assert has_context_packets(recording) == mode.startswith("root")


def test_context_packets_follow_a_fork_in_a_container(patched):
    dump = patched["container"].script("-D").stdout
    assert dump.count(" CONTEXT 0x") == dump.count(" PC 0x") > 100


@pytest.mark.parametrize("mode", ["root", "user"])
def test_owners_with_another_clock(patched, mode):
    right, wrong = ownership(patched[f"{mode}-monotonic"])
    assert right > 2000 and wrong == 0


@pytest.mark.stress
@pytest.mark.parametrize("mode", ["root", "user", "namespace"])
def test_files_from_stock_are_read_rightly(stock_kernel_at_el1, mode):
    recording = stock_kernel_at_el1[f"{mode}-file"]
    right, wrong = ownership(recording)
    assert right > 2000 and wrong == 0
    assert has_context_packets(recording) == (mode != "user")


@pytest.mark.stress
@pytest.mark.parametrize("mode", ["user", "namespace"])
def test_stock_perf_fails(stock_kernel_at_el1, mode):
    right, wrong = ownership(stock_kernel_at_el1[f"{mode}-file"], stock=True)
    assert wrong > right


def test_the_tools_agree(patched, host_perf, build, tmp_path):
    recording = patched["user-file"]

    def by_thread(text):
        return collections.Counter(map(int, text.split()))

    def table(text):
        return {int(tid): int(count) for count, tid in re.findall(r"(\d+) +(\d+):", text)}

    samples = by_thread(recording.script("--itrace=i1i", "-F", "tid").stdout)
    assert table(host_perf("report", "-i", recording.path, "--itrace=i1i", "--stdio",
                           "-F", "sample,pid").stdout) == samples

    injected = tmp_path / "injected.data"
    checked([build / "bin/perf", "inject", "-f", "--itrace=i1i", "-i", recording.path,
             "-o", injected], 0)
    assert by_thread(host_perf("script", "-i", injected, "-F", "tid").stdout) == samples

    accesses = by_thread(recording.script("--itrace=M", "-F", "tid").stdout)
    dump = checked([build / "bin/perf", "mem", "report", "-f", "-i", recording.path, "-D", "-x,"],
                   0).stdout
    assert collections.Counter(map(int, re.findall(r"^\d+,(\d+),", dump, re.M))) == accesses

    # The threads of a process all write to one variable.
    shared = checked([build / "bin/perf", "c2c", "report", "-f", "-i", recording.path, "--stdio",
                      "--show-all", "-c", "tid"], 0).stdout
    writers = set(map(int, re.findall(r" (\d+):thread\d", shared)))
    assert len(writers) > THREADS and writers <= set(accesses)
