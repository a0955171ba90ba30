# SPDX-License-Identifier: GPL-2.0
"""Run in the guest: open and map events in ways that perf does not."""

import ctypes
import mmap
import os
import struct
from pathlib import Path

PERF_EVENT_OPEN, ATTR_SIZE = 241, 136
DISABLED, EXCLUDE_KERNEL, ALLOW_DORMANT, STREAM = 1, 1 << 5, 1 << 40, 1 << 12
AUX_OFFSET_FIELD, RING_SIZE, AUX_SIZE = 1072, 2 * mmap.PAGESIZE, 32 * mmap.PAGESIZE

libc = ctypes.CDLL(None, use_errno=True)


def make_attr(pmu, flags, config=0, config3=0):
    number = int(Path(f"/sys/bus/event_source/devices/{pmu}/type").read_text())
    return struct.pack("IIQ24xQ80xQ", number, ATTR_SIZE, config, flags, config3)


def open_event(attr, pid, cpu):
    fd = libc.syscall(PERF_EVENT_OPEN, attr, pid, cpu, -1, 0)
    if fd < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return open(fd, "rb", buffering=0)


def map_ring(event):
    return mmap.mmap(event.fileno(), RING_SIZE)


def map_aux(event, ring):
    struct.pack_into("QQ", ring, AUX_OFFSET_FIELD, RING_SIZE, AUX_SIZE)
    return mmap.mmap(event.fileno(), AUX_SIZE, offset=RING_SIZE)
