# SPDX-License-Identifier: GPL-2.0
"""A perf.data from the guest, and what the host's perf makes of it."""

import collections
import functools
import re
from typing import NamedTuple

from .commands import host_perf

TRUNCATED, PARTIAL = 1, 4

BAD_PACKET = re.compile(r"I_(BAD|RESERVED|INVALID|UNKNOWN)")
DECODER_ERROR = re.compile(r"OCSD_ERR|DCD_ETM|PKTP_ETM")
# Codes 6 and 8 are left out: with --synth=no, each task from before the recording gives one.
LOSS = re.compile(r"instruction trace error.* cpu (-?\d+) .* code [1-579]: (.*)")
# Stock perf does not record the vDSO, so the decoder skips it.
VDSO_WARNING = re.compile(r"CS ETM Trace: Missing DSO.*\n.*\n(.* not found .* in \S*vdso\S*\n)+")


class Gap(NamedTuple):
    calls_before: int
    cpu: int
    cause: str


class Packet(NamedTuple):
    index: int
    kind: str
    text: str


class Instruction(NamedTuple):
    address: int
    symbol: str
    offset: int
    file: str


class Recording:
    """stock chooses the perf that reads it, unless a method is told otherwise."""

    def __init__(self, path, stock=False, expected_warning=None, symfs=None):
        self.path, self.stock, self.expected_warning = path, stock, expected_warning
        self.symfs = ["--symfs", symfs] if symfs else []

    @property
    def log(self):
        """What perf record said."""
        return self.path.with_suffix(".log").read_text()

    @property
    def output(self):
        """What the command printed."""
        return self.path.with_suffix(".out").read_text()

    def perf(self, tool, *arguments, stock=None, **options):
        return host_perf(tool, "-i", self.path, *self.symfs, *arguments, **options,
                         stock=self.stock if stock is None else stock)

    def script(self, *arguments, **options):
        return self.perf("script", *arguments, **options)

    def errors(self):
        """The message of each error record."""
        return re.findall(r"instruction trace error.* code \d+: (.*)",
                          self.script("--itrace=ce", "-F", "tid").stdout)

    def returns(self, *arguments, **options):
        """How many times each function returned."""
        lines = self.script("--itrace=r", "-F", "flags,ip,sym", *arguments, **options).stdout
        return collections.Counter(re.findall(r"(?m)^ *return +\w+ (\S+)", lines))

    def counter(self, name):
        values = re.findall(rf"/{name}:(\d+)", self.path.with_suffix(".stats").read_text())
        half = len(values) // 2
        return sum(map(int, values[half:])) - sum(map(int, values[:half]))

    def aux_records(self):
        """The size and flags of each PERF_RECORD_AUX."""
        dump = self.script("--no-itrace", "-D").stdout
        return [(int(size, 16), int(flags, 16)) for size, flags in
                re.findall(r"PERF_RECORD_AUX offset: \S+ size: (\S+) flags: (\S+)", dump)]

    # For recordings of perf's callloop workload

    def calls(self, *arguments, stock=None, status=0):
        """How many times each thread made the workload's call, and whether perf saw gaps."""
        result = self.script("--itrace=c", "-F", "tid,event,flags,ip,sym,symoff", *arguments,
                             stock=stock, status=status)
        assert status is None or "OCSD_ERR" not in result.stdout + result.stderr
        # Stock perf gives a call that is interrupted at once the flags of the interrupt.
        by_stock = self.stock if stock is None else stock
        samples = collections.Counter((line.split()[0], line.split()[-1])
                                      for line in result.stdout.splitlines()
                                      if "callloop_thread" in line and "branches" in line and
                                      (by_stock or " call " in line))
        call_site = samples.most_common(1)[0][0][1] if samples else None
        per_thread = [count for (_, site), count in samples.items() if site == call_site]
        return per_thread, "AUX data" in result.stderr

    def gaps(self):
        """The losses that perf script shows, and the calls of all threads together."""
        lines = self.script("--itrace=ce", "-F", "flags,ip,sym,symoff").stdout.splitlines()
        in_loop = collections.Counter(line.split()[-1] for line in lines
                                      if "callloop_thread" in line and " call " in line)
        call_site = in_loop.most_common(1)[0][0] if in_loop else None
        calls, gaps = 0, []
        for line in lines:
            if " call " in line and line.split()[-1] == call_site:
                calls += 1
            elif found := LOSS.search(line):
                gaps.append(Gap(calls, int(found[1]), found[2]))
        return gaps, calls

    # These fail on a decoder error, or on a warning that is not expected

    def _clean_script(self, *arguments):
        result = self.script(*arguments)
        assert not DECODER_ERROR.search(result.stdout)
        for warning in VDSO_WARNING.sub("", result.stderr).split("Warning:\n"):
            if warning.strip():
                assert self.expected_warning and warning.startswith(self.expected_warning), warning
        return result.stdout

    @functools.cached_property
    def packets(self):
        dump = self._clean_script("--dump-raw-trace")
        assert not BAD_PACKET.search(dump)
        return [Packet(int(index), kind, text) for index, kind, text
                in re.findall(r"Idx:(\d+); ID:\w+;\s+I_(\w+) : (.*)", dump)]

    def count(self, kind):
        return sum(packet.kind == kind for packet in self.packets)

    def levels(self):
        """Return the exception levels that the context packets name."""
        return {int(level) for packet in self.packets
                for level in re.findall(r"Ctxt: AArch64,EL(\d)", packet.text)}

    @functools.cached_property
    def instructions(self):
        lines = self._clean_script("--itrace=i1i", "-F", "ip,sym,symoff,dso")
        return [Instruction(int(address, 16), symbol, int(offset or "0", 16), file)
                for address, symbol, offset, file
                in re.findall(r"(?m)^ *(\w+) (\S+?)(?:\+0x(\w+))? \((.*)\)$", lines)]

    def addresses(self):
        """Return the address of each instruction, which is faster than the above."""
        return [int(word, 16) for word in self._clean_script("--itrace=i1i", "-F", "ip").split()]

    def addresses_in(self, program):
        return [insn.address for insn in self.instructions if insn.file.endswith(f"/{program}")]
