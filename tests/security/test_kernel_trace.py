# SPDX-License-Identifier: GPL-2.0
"""No attribute gives an ordinary user trace of the kernel."""

import pytest
from helpers.board import install_programs
from helpers.guest import NOBODY

# The top of an address in the kernel's image, as a packet has it
KERNEL_ADDRESS = bytes.fromhex("0080ffff")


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


def sweep(vm, folder, *options):
    """Which cases were accepted, and which of them show the kernel. Root's is the control."""
    install_programs(folder, "attr_sweep.c")
    vm(f"./attr_sweep u | sed s/^u/root/ >traces; {NOBODY} ./attr_sweep - u k ku >>traces",
       "--icount", "--cpus", 2, *options, share=folder)
    traces = dict(line.rsplit(" ", 1) for line in (folder / "traces").read_text().splitlines())
    return set(traces), {case for case, trace in traces.items()
                         if KERNEL_ADDRESS in deformat(bytes.fromhex(trace))}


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
