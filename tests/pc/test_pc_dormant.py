# SPDX-License-Identifier: GPL-2.0
"""Dormant events on x86: the core PMU, msr, and PMUs with a scope."""

import re

import pytest
from helpers import kselftest, modules
from helpers.memory_root import run_in_memory
from helpers.pc import ABSENCES, PC, counts

pytestmark = pytest.mark.stress

# With the watchdog's, that is more than there are counters.
EVENTS = ",".join(["cpu/cycles,name=pinned/D", "{cpu/cycles,name=leader/", "instructions}",
                   *(f"cpu/cycles,name=shared{n}/" for n in range(6)), "msr/tsc,name=tsc/"])
SPIN = "for cpu in 0 1; do taskset -c $cpu perf test -w noploop 1; done"
# A second, and what perf takes to start
ONE_SPIN = pytest.approx(1.15e9, abs=0.15e9)
SWAP = "mkswap /dev/vda >/dev/null; swapon /dev/vda"
MAY_REBOOT = ["--qemu-arg=-action", "--qemu-arg=reboot=reset"]


def across(vm, folder, absence, *options):
    """Count and sample on CPUs 0 and 1, enabled before the absence. Return what came after."""
    status, output = run_in_memory(vm, folder, f"""
        perf record -N -B -o data --synth=no -C 0,1 -e cycles:u -c 10000000 -- \
            perf stat -x, -A -I 500 -o stat -C 0,1 -e '{EVENTS}' -- \
            bash -ec '{ABSENCES[absence]}; sleep 0.6; cp stat before; {SPIN}'
        perf script -i data -F cpu,comm >samples
    """, *PC, "--icount", *MAY_REBOOT, *options, setup=SWAP)
    assert status == 0, output
    lines = (folder / "stat").read_text().removeprefix((folder / "before").read_text())
    totals = {}
    for cpu, count, name in re.findall(r"(?m)^ *[\d.]+,CPU(\d),(\d+),,([^,]+),", lines):
        totals[int(cpu), name] = totals.get((int(cpu), name), 0) + int(count)
    samples = re.findall(r"noploop +\[00(\d)\]", (folder / "samples").read_text())
    return totals, [samples.count(cpu) for cpu in "01"]


@pytest.mark.parametrize("absence", ABSENCES)
def test_events_survive(vm, tmp_path, absence):
    totals, samples = across(vm, tmp_path, absence)
    for cpu in (0, 1):
        assert totals[cpu, "pinned"] == ONE_SPIN
        for name in ("leader", "shared0", "shared5"):
            assert totals[cpu, name] == pytest.approx(totals[cpu, "pinned"], rel=0.3)
        assert totals[cpu, "instructions"] == pytest.approx(totals[cpu, "leader"] / 2, rel=0.05)
        assert 2e9 < totals[cpu, "tsc"] < 4e9
    assert min(samples) > 20


@pytest.mark.parametrize("absence, lost", [("hotplug", [1]), ("s3", [0, 1])])
def test_on_stock_they_do_not(vm, tmp_path, absence, lost):
    """CPU 0 stays online in S3, and loses its pinned event all the same."""
    totals, _ = across(vm, tmp_path, absence, "--stock")
    assert [cpu for cpu in (0, 1) if totals.get((cpu, "pinned"), 0) != ONE_SPIN] == lost


def test_the_selftests(vm):
    stdout = vm("dmesg | grep 'NMI watchdog: Enabled'\n"
                f"for name in {' '.join(kselftest.PROGRAMS)}; do /opt/selftests/$name; done\n"
                "/opt/selftests/dormant_stress 100 7 >&2", *PC, "--cpus", 2).stdout
    assert kselftest.results(stdout)[1:] == (set(), {"dormant.other_pmus_refuse"})


def test_they_open_on_an_offline_cpu(vm):
    found = counts(vm(f"""
        echo off >/sys/devices/system/cpu/smt/control
        perf stat -x, -C 1 -e '{EVENTS}' -- sh -c '
            echo on >/sys/devices/system/cpu/smt/control; taskset -c 1 perf test -w noploop 1'
    """, *PC, "--icount").stderr)
    for name in ("pinned", "leader", "shared5", "tsc"):
        assert found[name] == pytest.approx(1e9, rel=0.3)


def test_events_follow_their_domain(python, tmp_path):
    """CPUs 2 and 3 are one core."""
    modules.build_module(tmp_path, "core_pmu", kernel=modules.pc_kernel())
    output = python("""
        import time
        from raw_events import *

        def show(*steps):
            for cpu, online in steps:
                set_online(cpu, online)
            before = list(map(count, events))
            time.sleep(0.02)
            print(*(int(count(event) > start) for event, start in zip(events, before)), sep="")

        events = [open_event(make_attr("each_core", flags), -1, cpu)
                  for flags, cpu in ((0, 2), (0, 3), (DISABLED, 2))]
        show((3, False))
        show((2, False))
        show((1, False), (1, True))
        show((3, True))
        show((2, True), (3, False))
        control(events[2], ENABLE)
        show()
    """, *PC, "--icount", setup="insmod core_pmu.ko")
    assert output.split() == ["110", "000", "000", "110", "110", "111"]


@pytest.mark.parametrize("dormant", [0, 1])
def test_perf_stat_names_what_did_not_survive(vm, tmp_path, dormant):
    modules.build_module(tmp_path, "core_pmu", kernel=modules.pc_kernel())
    stderr = vm(f"""
        insmod core_pmu.ko dormant={dormant}
        perf stat -a -e cycles,each_core/name=of_core/ -- sh -c '
            for state in 0 1; do for cpu in 2 3; do
                echo $state >/sys/devices/system/cpu/cpu$cpu/online
            done; done; sleep 0.1'
    """, *PC, "--icount", share=tmp_path).stderr
    assert re.findall(r"(\S+) did not survive CPU\(s\) (\S+)", stderr) == \
        [("of_core", "2")] * (not dormant)
