# SPDX-License-Identifier: GPL-2.0
"""The captures in OpenCSD's tarball as recordings, and what its own lister makes of them."""

import collections
import configparser
import re

from tooling import opencsd

from . import perf_data
from .commands import checked
from .recording import Recording

KERNEL_START = 1 << 63
TRCCONFIGR_CID, TRCCONFIGR_VMID = 1 << 6, 1 << 7 | 1 << 15
ETMV4_REGISTERS = ["TRCCONFIGR", "TRCTRACEIDR", "TRCIDR0", "TRCIDR1", "TRCIDR2", "TRCIDR8",
                   "TRCAUTHSTATUS"]


def read_ini(path):
    parser = configparser.ConfigParser(strict=False, delimiters="=", inline_comment_prefixes=";")
    parser.optionxform = str
    parser.read(path)
    return parser


class Snapshot:
    """A trace buffer of a snapshot, with its ETMv4 or ETE sources."""

    def __init__(self, name, index=0):
        self.folder = opencsd.source() / "decoder/tests" / name
        top = read_ini(self.folder / "snapshot.ini")
        devices = [read_ini(self.folder / file) for file in top["device_list"].values()]
        devices = {device["device"]["name"]: device for device in devices}
        trace = read_ini(self.folder / top["trace"]["metadata"])
        buffers = re.findall(r"\w+", trace["trace_buffers"]["buffers"])
        self.buffer = trace[buffers[index]]
        # A core is named once for each of its sources, which configparser does not allow.
        pairs = (self.folder / top["trace"]["metadata"]).read_text().partition("[core_trace_")[2]
        cores = {source: core for core, source in re.findall(r"(?m)^(\S+)=(\S+)", pairs)}
        sinks = {source: buffer for source, buffer in trace["source_buffers"].items()
                 if source in cores and source in devices}
        self.used_buffers = [index for index, buffer in enumerate(buffers)
                             if trace[buffer]["name"] in sinks.values()]
        names = [source for source, buffer in sinks.items() if buffer == self.buffer["name"]]
        self.sources = [devices[source] for source in names]
        self.core = devices[cores[names[0]]]

    def register(self, source, name):
        return next((int(value, 0) for key, value in source["regs"].items()
                     if key.partition("(")[0] == name), 0)

    def _unit(self, source):
        config, *others = (self.register(source, name) for name in ETMV4_REGISTERS)
        # Otherwise perf would take code at EL1 for a guest's.
        config = config & ~TRCCONFIGR_VMID | TRCCONFIGR_CID
        if source["device"]["type"] == "ETE":
            return perf_data.ETE, config, *others, self.register(source, "TRCDEVARCH"), 0
        return perf_data.ETMV4, config, *others, 0

    def recording(self, path):
        pipe = perf_data.Pipe([self._unit(source) for source in self.sources])
        for dump in (self.core[name] for name in self.core.sections() if name.startswith("dump")):
            file, address = self.folder / dump["file"], int(dump["address"], 0)
            offset = int(dump.get("offset", "0"), 0)
            if not file.exists():
                continue
            code = file.read_bytes()[offset:][:int(dump.get("length", "0"), 0) or None]
            if address >= KERNEL_START:
                pipe.kernel_code(address, code)
            else:
                pipe.map(address, file, offset, len(code))
        pipe.trace((self.folder / self.buffer["file"]).read_bytes(),
                   raw=self.buffer["format"] == "source_data")
        path.write_bytes(pipe.data)
        return Recording(path, symfs="/")

    def listed(self, folder):
        """For each CPU, the first address and the length of each range."""
        text = checked([opencsd.lister(), "-ss_dir", self.folder, "-decode_only", "-logstdout",
                        "-src_name", self.buffer["name"], "-direct_br_cond", "-range_cont",
                        "-aa64_opcode_chk"], 0, cwd=folder).stdout
        cpus = {self.register(source, "TRCTRACEIDR"): cpu
                for cpu, source in enumerate(self.sources)}
        ranges = collections.defaultdict(list)
        for trace_id, start, count in re.findall(
                r"ID:(\w+); OCSD_GEN_TRC_ELEM_INSTR_RANGE\(exec range=(\w+):\S+ num_i\((\d+)",
                text):
            ranges[cpus.get(int(trace_id, 16), 0)].append((int(start, 16), int(count)))
        return dict(ranges)
