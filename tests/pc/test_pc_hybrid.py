# SPDX-License-Identifier: GPL-2.0
"""Hybrid PMUs and topdown groups, on CPUs that are offline at the start."""

import re

import pytest
from helpers.pc import HYBRID, counts

pytestmark = pytest.mark.stress

TOPDOWN = "{cpu_core/slots/,cpu_core/topdown-retiring/,cpu_core/topdown-be-bound/}"
PRELUDE = """
    online() { for cpu in $2; do echo $1 >/sys/devices/system/cpu/cpu$cpu/online; done; }
    come_and_spin() {
        online 1 "$*"
        for cpu; do taskset -c $cpu perf test -w noploop 0.3; done
    }
    export -f online come_and_spin
"""


def busy(output):
    """Each CPU and PMU that counted the cycles of the workload."""
    return {(int(cpu), pmu) for cpu, count, pmu
            in re.findall(r"(?m)^CPU(\d),(\d+),,cpu_(\w+)/", output) if int(count) > 2.5e8}


def test_the_stock_kernel_finds_both_pmus_and_topdown(vm):
    result = vm(f"""
        spin='perf test -w noploop 0.3'
        cat /sys/bus/event_source/devices/cpu_{{core,atom}}/cpus
        perf-stock stat -x, -C 1 -e '{TOPDOWN}' -- taskset -c 1 $spin
        perf-stock stat -x, -A -C 1,3 -e cycles -- sh -c "taskset 2 $spin; taskset 8 $spin"
    """, *HYBRID, "--stock", "--icount")
    assert result.stdout.split() == ["0-1", "2-3"]
    assert busy(result.stderr) == {(1, "core"), (3, "atom")}
    found = counts(result.stderr)
    assert found["cpu_core/topdown-retiring/"] == pytest.approx(found["cpu_core/slots/"] / 2, 0.02)


@pytest.mark.parametrize("away, expected", [
    ("1 3", {(1, "core"), (3, "atom")}), ("2 3", {(2, "atom"), (3, "atom")})],
    ids=["one-of-each", "a-whole-pmu"])
def test_stat_counts_with_the_right_pmu(vm, stock, away, expected):
    stderr = vm(PRELUDE + f"""
        online 0 '{away}'
        perf stat -x, -A -a -e cycles -- bash -c 'come_and_spin {away}'
    """, *HYBRID, "--icount", *stock).stderr
    assert {pair for pair in busy(stderr) if pair[0]} == (set() if stock else expected)
    assert "not supported" not in stderr


def test_record_follows_a_task(vm):
    stdout = vm(PRELUDE + """
        online 0 '1 3'
        perf record -q -N -o /tmp/data -e cycles:u -c 1000000 --sample-cpu -- \
            bash -c 'come_and_spin 1 3'
        perf script -i /tmp/data -F comm,cpu,event
    """, *HYBRID, "--icount").stdout
    for cpu, pmu in ((1, "core"), (3, "atom")):
        assert len(re.findall(rf"noploop +\[00{cpu}\] +cpu_{pmu}/", stdout)) > 250


@pytest.mark.parametrize("scope", ["-a", "-C 1"])
def test_topdown(vm, scope):
    found = counts(vm(PRELUDE + f"""
        online 0 1
        perf stat -x, -A {scope} -e '{TOPDOWN}' -- \
            bash -c 'come_and_spin 1; online 0 1; come_and_spin 1' 2>&1 | sed -n s/^CPU1,//p
    """, *HYBRID, "--icount").stdout)
    assert 6e8 < found["cpu_core/slots/"] < 9e8
    for name in ("retiring", "be-bound"):
        assert found[f"cpu_core/topdown-{name}/"] == \
            pytest.approx(found["cpu_core/slots/"] / 2, rel=0.02)
