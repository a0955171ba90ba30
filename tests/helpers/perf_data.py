# SPDX-License-Identifier: GPL-2.0
"""Walk the records of a perf.data, and write a small one in the format of a pipe."""

import struct
from typing import NamedTuple

MMAP, COMM, AUX, KSYMBOL, TEXT_POKE, HW_ID = 1, 3, 11, 17, 20, 21
ATTR, ROUND, AUXTRACE_INFO, AUXTRACE, TIME_CONV = 64, 68, 70, 71, 79
KERNEL, USER = 1, 2
PIPE_HEADER = b"PERFILE2" + struct.pack("<Q", 16)
RAW_FORMAT = 0x100
ETMV4, ETE = 0x4040404040404040, 0x5050505050505050


class Record(NamedTuple):
    offset: int
    kind: int
    misc: int
    size: int
    trace_size: int


def records(data):
    start, size = (16, len(data) - 16) if data.startswith(PIPE_HEADER) else \
        struct.unpack_from("<QQ", data, 40)
    at = start
    while at < start + size:
        kind, misc, length = struct.unpack_from("<IHH", data, at)
        trace = struct.unpack_from("<Q", data, at + 8)[0] if kind == AUXTRACE else 0
        yield Record(at, kind, misc, length, trace)
        at += length + trace


def without_vdso(data):
    """The vDSO is the kernel's code, which is not ours to commit."""
    data = bytearray(data)
    for record in records(data):
        if (record.kind, record.misc) == (TEXT_POKE, USER):
            data[record.offset + 20:record.offset + record.size] = bytes(record.size - 20)
    return bytes(data)


def padded(data):
    return data + bytes(-len(data) % 8)


class Pipe:
    """A --per-thread recording of one thread, whose records have no times."""
    PMU, TID = 42, 100

    def __init__(self, units):
        """Each unit is a magic number and its parameters, in the order of the CPUs."""
        self.data, self.head = bytearray(PIPE_HEADER), 0
        tid_cpu_and_id, sample_id_all = 0x10082, 1 << 18
        attr = struct.pack("<IIQQQQQ", self.PMU, 128, 0, 1, tid_cpu_and_id, 0, sample_id_all)
        self._add(ATTR, attr.ljust(128, b"\0") + struct.pack("<Q", 1))
        words = [2, self.PMU << 32 | len(units), 0]
        for cpu, (magic, *parameters) in enumerate(units):
            words += [magic, cpu, len(parameters), *parameters]
        self._add(AUXTRACE_INFO, struct.pack(f"<II{len(words)}Q", 3, 0, *words))
        self._add(COMM, struct.pack("<II", self.TID, self.TID) + b"traced\0")

    def _add(self, kind, body, misc=0, cpu=0):
        body = padded(body)
        if kind < ATTR:
            body += struct.pack("<IIQQ", self.TID, self.TID, cpu, 1)
        self.data += struct.pack("<IHH", kind, misc, 8 + len(body)) + body

    def map(self, address, path, offset, size):
        self._add(MMAP, struct.pack("<IIQQQ", self.TID, self.TID, address, size, offset) +
                  bytes(path) + b"\0", USER)

    def kernel_code(self, address, code):
        out_of_line = 2
        self._add(KSYMBOL, struct.pack("<QIHH", address, len(code), out_of_line, 0) + b"code\0")
        for at in range(0, len(code), 0x8000):
            self.poke(address + at, code[at:at + 0x8000])

    def poke(self, address, code):
        self._add(TEXT_POKE, struct.pack("<QHH", address, 0, len(code)) + code, KERNEL)

    def trace(self, trace, raw=False, cpu=0):
        self._add(AUX, struct.pack("<QQQ", self.head, len(trace), RAW_FORMAT * raw), cpu=cpu)
        trace = padded(trace)
        self._add(AUXTRACE, struct.pack("<QQQIIiI", len(trace), self.head, 0, 0, self.TID, -1, 0))
        self.data += trace
        self.head += len(trace)
