# SPDX-License-Identifier: GPL-2.0
"""Drive the board's registers with no guest, through QEMU's qtest protocol."""

import subprocess

RAM = 0x4000_0000
ETM0, FUNNEL0, REPLICATOR0, ETF0, ETR0 = range(0x0b00_0000, 0x0b50_0000, 0x10_0000)
SLOT = 0x1_0000

LAR, KEY = 0xfb0, 0xc5acce55
TRCPRGCTLR, TRCSTATR, TRCSYNCPR, TRCTRACEIDR, TRCOSLAR = 0x004, 0x00c, 0x034, 0x040, 0x300

# All that an ETM says while its CPU stands still: A-sync and Trace Info.
SYNC = bytes(11) + b"\x80\x01\x01\x00"


def qemu_command(build, machine, cpus=2, cpu="neoverse-n1"):
    return [build / "obj/qemu/qemu-system-aarch64", "-nodefaults", "-display", "none", "-S",
            "-machine", machine, "-cpu", cpu, "-smp", str(cpus)]


class Board:
    """A board with its CPUs held, and every component unlocked."""

    def __init__(self, build, log, properties):
        self.log = log
        self.qemu = subprocess.Popen(
            [*qemu_command(build, f"virt,coresight={properties}"), "-qtest", "stdio",
             "-qtest-log", "none", "-d", "guest_errors", "-D", log],
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        self.errors_seen = 0
        devices = [ETM0, ETM0 + SLOT, FUNNEL0, FUNNEL0 + SLOT, ETR0]
        if properties.startswith("clusters"):
            devices += [ETF0, ETF0 + SLOT, FUNNEL0 + 2 * SLOT, REPLICATOR0]
        for device in devices:
            self.write(device + LAR, KEY)

    def close(self):
        self.qemu.kill()
        self.qemu.communicate()

    def _ask(self, request):
        print(request, file=self.qemu.stdin, flush=True)
        status, *values = self.qemu.stdout.readline().split()
        assert status == "OK"
        return values

    def read(self, address):
        return int(self._ask(f"readl {address:#x}")[0], 16)

    def write(self, address, value):
        self._ask(f"writel {address:#x} {value:#x}")

    def memory(self, address, size):
        return bytes.fromhex(self._ask(f"read {address:#x} {size}")[0][2:])

    def errors(self):
        """Return the guest errors that were logged since the last call."""
        lines = self.log.read_text().splitlines()
        new, self.errors_seen = lines[self.errors_seen:], len(lines)
        return new

    def switch_etm(self, etm, on):
        self.write(etm + TRCPRGCTLR, int(on))
        # The CPU's thread has to act on a write that comes from elsewhere.
        assert any((self.read(etm + TRCSTATR) & 1) != on for _ in range(100_000))

    def emit(self, times=1, cpu=0, trace_id=0x10):
        """Make an ETM send SYNC so many times."""
        etm = ETM0 + cpu * SLOT
        self.write(etm + TRCOSLAR, 0)
        self.write(etm + TRCTRACEIDR, trace_id)
        for _ in range(times):
            self.switch_etm(etm, True)
            self.switch_etm(etm, False)


def deformat(frames):
    """Split formatter frames into a stream for each trace ID, leaving out the padding."""
    assert len(frames) % 16 == 0
    streams, current = {}, 0

    def add(trace_id, data):
        if trace_id and data:
            streams[trace_id] = streams.get(trace_id, b"") + data

    for start in range(0, len(frames), 16):
        body, flags = frames[start:start + 15], frames[start + 15]
        for pair in range(8):
            even, odd, flag = body[2 * pair], body[2 * pair + 1:2 * pair + 2], flags >> pair & 1
            if even & 1:
                add(current if flag else even >> 1, odd)
                current = even >> 1
            else:
                add(current, bytes([even | flag]) + odd)
    return streams
