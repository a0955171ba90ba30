# SPDX-License-Identifier: GPL-2.0
"""With -C, a program may map its code on a CPU that is not traced, and then move to one that is."""

import re

import pytest
from helpers import board

CALLS = 5003
# The program starts where perf is, and is then moved.
SCRIPT = f"""
    taskset -p 1 $$ >/dev/null
    for perf in perf perf-stock; do
        RECORDER=$perf record etm-$perf -e cs_etm//u -C 1 -- /share/moves 1 {CALLS}
        RECORDER=$perf record spe-$perf -e arm_spe/period=1024/u -C 1 -- /share/moves 1 {CALLS}00
    done
    record switches -e cs_etm//u -C 1 --switch-events -- /share/moves 1 {CALLS}
    record no-switches -e cs_etm//u -C 1 --no-switch-events -- /share/moves 1 {CALLS}
    set_online 0 2
    record late -e cs_etm//u -C 1 -- \
        sh -c 'echo 1 >/sys/devices/system/cpu/cpu2/online; taskset -c 2 /share/moves 1 {CALLS}'
"""


@pytest.fixture(scope="module")
def recordings(build, tmp_path_factory):
    share = tmp_path_factory.mktemp("cpu-list")
    board.install_programs(share, "moves.c")
    return board.record(share, SCRIPT, "--cpus", 3)


@pytest.mark.parametrize("name", ["etm-perf", "switches", "no-switches", "late"])
def test_its_trace_decodes(recordings, name):
    assert recordings[name].returns()["step"] == CALLS
    assert recordings[name].errors() == []


def test_stock_does_not_record_its_mappings(recordings):
    for name in ("etm-perf-stock", "spe-perf-stock"):
        records = recordings[name].script("--no-itrace", "--show-mmap-events").stdout
        assert "PERF_RECORD_MMAP" in records and "/share/moves" not in records


def test_its_spe_samples_have_symbols(recordings):
    samples = recordings["spe-perf"].script("--itrace=i1i", "-F", "comm,ip,sym").stdout
    assert len(re.findall(r"(?m)^ *moves +\w+ step$", samples)) > 100


@pytest.mark.parametrize("name, cpus", [("etm-perf", {"001"}), ("switches", {"001"}),
                                        ("no-switches", set())])
def test_only_the_traced_cpu_has_switch_records(recordings, name, cpus):
    records = recordings[name].script("--no-itrace", "--show-switch-events").stdout
    assert set(re.findall(r"\[(\d+)\].* PERF_RECORD_SWITCH", records)) == cpus
