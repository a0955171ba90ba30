# SPDX-License-Identifier: GPL-2.0
"""Record perf's callloop workload on the board, and count its calls on the host."""

import collections
import re

# record NAME PERF-RECORD-ARGS...: leave NAME.data, and what the ETRs counted in NAME.stats.
PRELUDE = """
counters() { grep . /sys/bus/coresight/devices/*/stream/* || true; }
record() {
    local name=$1
    shift
    counters >"$name.stats"
    perf record -o "/tmp/$name.data" "$@" 2>"$name.log" || { cat "$name.log" >&2; exit 1; }
    counters >>"$name.stats"
    mv "/tmp/$name.data" .
}
"""


class Recording:
    def __init__(self, folder, name, host_perf):
        self.path = folder / f"{name}.data"
        self.host_perf = host_perf

    def script(self, *arguments, stock=False):
        return self.host_perf("script", "-i", self.path, *arguments, stock=stock)

    def calls(self):
        """How many times each thread made the workload's call, and whether perf saw gaps."""
        result = self.script("--itrace=c", "-F", "tid,ip")
        assert "OCSD_ERR" not in result.stdout + result.stderr
        samples = collections.Counter(result.stdout.splitlines())
        call_site = samples.most_common(1)[0][0].split()[1]
        per_thread = [count for line, count in samples.items() if line.split()[1] == call_site]
        return per_thread, "AUX data" in result.stderr

    def counter(self, name):
        values = re.findall(rf"/{name}:(\d+)", self.path.with_suffix(".stats").read_text())
        half = len(values) // 2
        return sum(map(int, values[half:])) - sum(map(int, values[:half]))

    def aux_records(self):
        """The size and flags of each PERF_RECORD_AUX."""
        dump = self.script("--no-itrace", "-D").stdout
        return [(int(size, 16), int(flags, 16)) for size, flags in
                re.findall(r"PERF_RECORD_AUX offset: \S+ size: (\S+) flags: (\S+)", dump)]
