# SPDX-License-Identifier: GPL-2.0
"""Thousands of hotplug cycles lose nothing. scripts/vm fails on any report of the kernel's."""

import re

import pytest
from helpers import board
from helpers.commands import checked
from helpers.pc import PC, counts
from tooling.arch import X86

pytestmark = pytest.mark.stress

STEPS = "syscalls:sys_enter_getppid"
# The tracepoint counts only while the hardware event that leads it has a counter.
COUNT = f"perf stat -a -x, -o counts -e '{{cycles,{STEPS}}}'"
RECORD = "perf record -q -N -B --no-bpf-event --synth=no"
OPTIONS = ["--icount", "--cpus", 2]
KERNELS = pytest.mark.parametrize("kernel, share", [([], 1), (["--debug"], 10)],
                                  ids=["plain", "debug"])


@KERNELS
def test_on_arm(vm, tmp_path, kernel, share):
    cycles = 20_000 // share
    board.install_programs(tmp_path, "cycles.c")
    steps, first_byte = vm(f"""
        {RECORD} -o /tmp/trace.data -a -e cs_etm/stream/u -- \
            {RECORD} -o /tmp/spe.data -C 1 -e arm_spe/store_filter=1/u -c 512 -- \
            {COUNT} -- /share/cycles {cycles}
        mv /tmp/*.data .
    """, *OPTIONS, *kernel, share=tmp_path, timeout=7200).stdout.split()
    trace, spe = (board.Recording(tmp_path / f"{name}.data", symfs=board.guest_root(tmp_path))
                  for name in ("trace", "spe"))

    assert counts((tmp_path / "counts").read_text())[STEPS] == int(steps) > cycles
    assert trace.returns()["step"] == int(steps)
    assert trace.gaps()[0] == []
    sampled = {int(address, 16) - int(first_byte, 16)
               for address in spe.script("--itrace=M", "-F", "addr").stdout.split()}
    assert set(range(cycles)) - sampled == set()


@KERNELS
def test_on_x86(vm, tmp_path, kernel, share):
    cycles = 5000 // share
    checked([f"{X86.triplet}-gcc", "-O2", "-Wall", "-Werror", "-pthread", "-static",
             board.PROGRAMS / "cycles.c", "-o", tmp_path / "cycles"], 0)
    steps, *samples = vm(f"""
        {RECORD} -o /tmp/data -a -c 1 -e '{{cycles/period=1000000/,{STEPS}}}' -- \
            {COUNT} -- /share/cycles {cycles}
        perf script -i /tmp/data -F comm,cpu,event
    """, *PC, *OPTIONS, *kernel, share=tmp_path, timeout=7200).stdout.splitlines()
    steps, samples = int(steps.split()[0]), "\n".join(samples)

    assert counts((tmp_path / "counts").read_text())[STEPS] == steps > cycles
    assert len(re.findall(rf"cycles +\[00\d\] +{STEPS}", samples)) == steps
    assert len(re.findall(r"\[001\] +cycles", samples)) > cycles / 100
