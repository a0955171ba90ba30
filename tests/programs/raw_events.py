# SPDX-License-Identifier: GPL-2.0
"""Run in the guest: open and map events in ways that perf does not."""

import ctypes
import mmap
import os
import struct
import subprocess
from pathlib import Path

PERF_EVENT_OPEN, ATTR_SIZE = {"aarch64": 241, "x86_64": 298}[os.uname().machine], 136
DISABLED, INHERIT, PINNED, EXCLUDE_KERNEL, ALLOW_DORMANT = 1, 1 << 1, 1 << 2, 1 << 5, 1 << 40
STREAM = 1 << 12
ENABLE, DISABLE, SET_OUTPUT = 0x2400, 0x2401, 0x2405
RECORD_AUX, RECORD_ITRACE_START, RECORD_HW_ID, COLLISION = 11, 12, 21, 8
DATA_HEAD_FIELD, AUX_HEAD_FIELD, AUX_OFFSET_FIELD = 1024, 1056, 1072
RING_SIZE, AUX_SIZE = 2 * mmap.PAGESIZE, 32 * mmap.PAGESIZE
NOBODY = 65534

libc = ctypes.CDLL(None, use_errno=True)


def check(result):
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result


def make_attr(pmu, flags, config=0, config3=0, period=0):
    number = int(Path(f"/sys/bus/event_source/devices/{pmu}/type").read_text())
    return struct.pack("IIQQ16xQ80xQ", number, ATTR_SIZE, config, period, flags, config3)


def open_event(attr, pid, cpu, group=None):
    fd = check(libc.syscall(PERF_EVENT_OPEN, attr, pid, cpu, group.fileno() if group else -1, 0))
    return open(fd, "rb", buffering=0)


def control(event, request, argument=0):
    check(libc.ioctl(event.fileno(), request, ctypes.c_long(argument)))


def count(event):
    """None if the event is in error."""
    return struct.unpack("Q", data)[0] if (data := event.read(8)) else None


def map_ring(event):
    return mmap.mmap(event.fileno(), RING_SIZE)


def map_aux(event, ring, size=AUX_SIZE):
    struct.pack_into("QQ", ring, AUX_OFFSET_FIELD, RING_SIZE, size)
    return mmap.mmap(event.fileno(), size, offset=RING_SIZE)


class Tracer:
    """A cs_etm event for user space, with both of its rings mapped."""

    def __init__(self, pid, cpu, flags=DISABLED, size=AUX_SIZE, **configs):
        self.event = open_event(make_attr("cs_etm", EXCLUDE_KERNEL | flags, **configs), pid, cpu)
        self.ring = map_ring(self.event)
        self.aux = map_aux(self.event, self.ring, size)

    def first_attempt(self):
        """Enable it for a moment, and say whether it traced or had to wait."""
        control(self.event, ENABLE)
        control(self.event, DISABLE)
        kind, flags = next(record for record in self.records() if record[0] != RECORD_ITRACE_START)
        if kind == RECORD_AUX and flags & COLLISION:
            return "waits"
        return "traces" if kind == RECORD_HW_ID else f"record {kind}"

    def records(self):
        """The type of each, and what would be its flags if it were an AUX record."""
        offset = 0
        while offset < struct.unpack_from("Q", self.ring, DATA_HEAD_FIELD)[0]:
            kind, size, flags = struct.unpack_from("I2xH16xQ", self.ring, mmap.PAGESIZE + offset)
            yield kind, flags
            offset += size


def spin_on(cpu):
    """A process that is running there by the time that this returns."""
    process = subprocess.Popen(["taskset", "-c", str(cpu), "sh", "-c",
                                "echo; while :; do :; done"], stdout=subprocess.PIPE)
    process.stdout.readline()
    return process


def become_nobody():
    os.setgid(NOBODY)
    os.setuid(NOBODY)


def error_of(function, *arguments, **options):
    """The errno that the call fails with, or 0."""
    try:
        function(*arguments, **options)
    except OSError as error:
        return error.errno
    return 0


def set_online(cpu, online):
    Path(f"/sys/devices/system/cpu/cpu{cpu}/online").write_text(str(int(online)))
