# SPDX-License-Identifier: GPL-2.0
"""No attribute gives an ordinary user trace of the kernel."""

import re

import pytest
from helpers.board import install_programs
from helpers.guest import NOBODY

# An address in the kernel's image, as a packet has it
KERNEL_ADDRESS = re.compile(rb"(?s)(.)(.)..\x00\x80\xff\xff")
# The offsets in the vector table of a system call or fault and of an interrupt, from user space
VECTORS = {0x400, 0x480}


def deformat(trace):
    """The bytes in 16-byte formatter frames, without the changes of trace ID."""
    data = bytearray()
    for start in range(0, len(trace), 16):
        *frame, low_bits = trace[start:start + 16]
        for index, byte in enumerate(frame):
            if index % 2:
                data.append(byte)
            elif not byte & 1:
                data.append(byte | low_bits >> index // 2 & 1)
    return data


def shows_the_kernel(trace, has_trf):
    """Without FEAT_TRF, an ETM gives the address at which it enters a level that it excludes."""
    offsets = {(low[0] << 2 | high[0] << 9) & 0x7ff
               for low, high in KERNEL_ADDRESS.findall(deformat(bytes.fromhex(trace)))}
    return bool(offsets if has_trf else offsets - VECTORS)


def sweep(vm, folder, *options):
    """Which cases were accepted, and which of them show the kernel. Root's is the control."""
    install_programs(folder, "attr_sweep.c")
    vm(f"./attr_sweep u | sed s/^u/root/ >traces; {NOBODY} ./attr_sweep - u k ku >>traces",
       "--icount", "--cpus", 2, *options, share=folder)
    traces = dict(line.rsplit(" ", 1) for line in (folder / "traces").read_text().splitlines())
    return set(traces), {case for case, trace in traces.items()
                         if shows_the_kernel(trace, "coresight-trf=off" not in options)}


@pytest.mark.parametrize("options", [[], ["--el1", "--machine", "coresight-trf=off"]],
                         ids=["el2", "el1-without-trf"])
def test_each_bit(vm, tmp_path, options):
    accepted, with_kernel = sweep(vm, tmp_path, *options)
    assert {"k none 0", "ku none 0"} <= accepted and len(accepted) > 400
    assert not {"- none 0", "u none 0"} & accepted
    assert with_kernel == {"root none 0"}


@pytest.mark.stress
def test_stock_traces_the_kernel_if_both_levels_are_excluded(vm, tmp_path):
    _, with_kernel = sweep(vm, tmp_path, "--stock", "--expect-errors")
    assert "ku none 0" in with_kernel and "k none 0" not in with_kernel
