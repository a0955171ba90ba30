# SPDX-License-Identifier: GPL-2.0
"""With -C, a program may map its code on a CPU that is not traced, and then move to one that is."""

import re

import pytest
from helpers import board
from helpers.guest import NOBODY

CALLS = 5003
ETM, SPE = "-e cs_etm//u -C 1", "-e arm_spe/period=1024/u -C 1"
MOVES = f"/share/moves 1 {CALLS}"
PERFMON = f"{NOBODY} --inh-caps=+perfmon --ambient-caps=+perfmon"
# The program starts where perf is, and is then moved.
SCRIPT = f"""
    taskset -p 1 $$ >/dev/null
    for perf in perf perf-stock; do
        RECORDER=$perf record etm-$perf {ETM} -- {MOVES}
        RECORDER=$perf record spe-$perf {SPE} -- {MOVES}00
    done
    record switches {ETM} --switch-events -- {MOVES}
    record spe-switches {SPE} --switch-events -- {MOVES}
    record no-switches {ETM} --no-switch-events -- {MOVES}
    record group -e '{{dummy,cpu-clock}}' -C 1 -- {MOVES}
    (ulimit -l 0; RECORDER="{PERFMON} perf" \
        record tight {ETM} -N --no-bpf-event --synth=no -m 128,512K -- taskset 2 {MOVES})
    set_online 0 2
    # On every CPU, this AUX area would take over half of the memory.
    record late {SPE} -m,512M -- \
        sh -c 'echo 1 >/sys/devices/system/cpu/cpu2/online; taskset -c 2 {MOVES}00'
"""


@pytest.fixture(scope="module")
def recordings(build, tmp_path_factory):
    share = tmp_path_factory.mktemp("cpu-list")
    share.chmod(0o755)
    board.install_programs(share, "moves.c")
    return board.record(share, SCRIPT, "--cpus", 3)


@pytest.mark.parametrize("name", ["etm-perf", "switches", "no-switches"])
def test_its_trace_decodes(recordings, name):
    assert recordings[name].returns()["step"] == CALLS
    assert recordings[name].errors() == []


def test_stock_does_not_record_its_mappings(recordings):
    for name in ("etm-perf-stock", "spe-perf-stock"):
        records = recordings[name].script("--no-itrace", "--show-mmap-events").stdout
        assert "PERF_RECORD_MMAP" in records and "/share/moves" not in records


@pytest.mark.parametrize("name", ["spe-perf", "late"])
def test_its_spe_samples_have_symbols(recordings, name):
    samples = recordings[name].script("--itrace=i1i", "-F", "comm,ip,sym").stdout
    assert len(re.findall(r"(?m)^ *moves +\w+ (?:main|step)$", samples)) > 100


def test_a_dummy_event_may_lead_a_group(recordings):
    assert "/share/moves" in recordings["group"].script("--show-mmap-events").stdout


def test_the_other_cpus_do_not_take_the_locked_memory_of_the_trace(recordings):
    assert recordings["tight"].returns()["step"] == CALLS
    assert [name for name in recordings if "can be locked" in recordings[name].log] == ["tight"]


def switches(recording):
    records = recording.script("--no-itrace", "--show-switch-events").stdout
    return re.findall(r"\[(\d+)\].* PERF_RECORD_SWITCH\w* (\w+)", records)


@pytest.mark.parametrize("name", ["etm-perf", "switches", "spe-perf", "spe-switches"])
def test_switches_are_recorded_once_and_only_on_the_traced_cpu(recordings, name):
    cpus, directions = zip(*switches(recordings[name]))
    assert set(cpus) == {"001"} and "OUT OUT" not in " ".join(directions)


def test_switches_can_be_left_out(recordings):
    assert switches(recordings["no-switches"]) == []
