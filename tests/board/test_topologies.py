# SPDX-License-Identifier: GPL-2.0
"""Linux probes each topology, and trace gets from each CPU to just the sinks that it should."""

from typing import NamedTuple

import pytest
from helpers.mmio import SYNC, deformat

# Linux overwrites the start of a wrapped buffer with this.
BARRIER = b"\xff\xff\xff\x7f" * 4

SCRIPT = """
cd /sys/bus/coresight/devices
echo * >/share/devices
for etr in tmc_etr*; do
    echo 0x10000 >$etr/buffer_size
    echo $etr $(<$etr/buf_modes_available) >>/share/modes
done
for sink in tmc_*; do
    echo 1 >$sink/enable_sink
    for etm in etm*; do
        echo 1 2>/dev/null >$etm/enable_source || continue
        read cpu <$etm/cpu
        read id <$etm/mgmt/trctraceid
        echo 0 >$etm/enable_source
        cat /dev/$sink >/share/$sink-$cpu
        echo $sink $etm $cpu $id >>/share/paths
    done
    echo 0 >$sink/enable_sink
done
# With -C, stock perf misses what a program maps on the other CPUs. So it must start on this one.
taskset -pc $cpu $$
record default -e cs_etm//u -C $cpu -- gzip -c /etc/passwd
"""


class Topology(NamedTuple):
    board: str
    cpus: int

    def traced_cpus(self):
        return range(self.cpus - (self.board == "partial"))

    def sinks(self, cpu):
        half = int(cpu >= self.cpus // 2)
        return [f"tmc_etr{half}"] if self.board == "sockets" else [f"tmc_etf{half}", "tmc_etr0"]

    def devices(self):
        others = ("tmc_etr1" if self.board == "sockets" else
                  "funnel2 replicator0 tmc_etf0 tmc_etf1")
        return {"funnel0", "funnel1", "tmc_etr0", *others.split(),
                *(f"etm{cpu}" for cpu in self.traced_cpus())}


@pytest.fixture(scope="module", ids=lambda topology: f"{topology.board}-{topology.cpus}", params=[
    Topology("clusters", 2), Topology("clusters", 16), Topology("sockets", 3),
    Topology("partial", 2), Topology("partial", 5)])
def topology(request):
    return request.param


@pytest.fixture(scope="module")
def share(boot, topology):
    return boot(SCRIPT, "--board", topology.board, "--cpus", topology.cpus)


def paths(share):
    return [(sink, etm, int(cpu), int(trace_id, 16))
            for sink, etm, cpu, trace_id in map(str.split, share.text("paths").splitlines())]


def test_every_device_probes(share, topology):
    assert set(share.text("devices").split()) == topology.devices()


def test_only_the_soc400_etr_has_scatter_gather(share, topology):
    assert ("tmc-sg" in share.text("modes")) == (topology.board != "sockets")


def test_each_cpu_reaches_its_own_sinks(share, topology):
    assert {path[:3] for path in paths(share)} == {
        (sink, f"etm{cpu}", cpu) for cpu in topology.traced_cpus() for sink in topology.sinks(cpu)}


def test_sysfs_mode_delivers_trace_on_every_path(share):
    for sink, _, cpu, trace_id in paths(share):
        streams = deformat((share.folder / f"{sink}-{cpu}").read_bytes().removeprefix(BARRIER))
        assert list(streams) == [trace_id]
        assert SYNC in streams[trace_id]


def test_perf_decodes_from_the_default_sink(share):
    # By our perf, since stock would decode its own child against the maps of gzip.
    lines = share.recording("default").script("--itrace=i1ie", "-F", "ip,dso", stock=False).stdout
    assert lines.count("/gzip)\n") > 10_000 and "could not be decoded" not in lines
