# SPDX-License-Identifier: GPL-2.0
"""The pc board's PMU, as the unpatched kernel and perf find it."""

import re

import pytest
from helpers import modules
from helpers.pc import PC, counts

pytestmark = pytest.mark.stress

SPIN = "timeout 0.3 taskset -c 1 sh -c 'while :; do :; done' || true"


@pytest.fixture(scope="module")
def output(vm):
    return vm(f"""
        exec 2>&1
        dmesg | grep -A8 'Performance Events'
        dmesg | grep 'NMI watchdog'
        perf-stock stat -x, -C 1 -e cycles,cycles:u,cycles:k,instructions,ref-cycles,cpu-clock \
            -- bash -c "{SPIN}"
        perf-stock stat -x, -C 2 -e cpu/cycles,name=idle/ -- sleep 0.3
        perf-stock record -q -N -o /tmp/data -e cycles:u -c 1000000 -- perf test -w noploop 1
        perf-stock report -i /tmp/data -n --stdio -s sym | grep -v '^#'
        perf-stock test 'User space counter reading'
        grep NMI /proc/interrupts
    """, *PC, "--stock", "--icount").stdout


def test_it_is_probed(output):
    assert re.search(r"generic architected perfmon.*Intel PMU driver", output)
    assert re.search(r"generic (counters|registers): +4", output)
    assert "NMI watchdog: Enabled" in output


def test_it_counts_the_time_that_a_cpu_runs(output):
    found = counts(output)
    assert found["cycles"] == pytest.approx(3e8, rel=0.1)
    assert found["cycles:u"] + found["cycles:k"] == pytest.approx(found["cycles"], rel=0.05)
    assert found["cycles:u"] > 5 * found["cycles:k"]
    assert found["instructions"] == pytest.approx(found["cycles"] / 2, rel=0.05)
    assert found["idle"] < 3e7


def test_it_samples_by_nmi(output):
    assert 900 < int(re.search(r"(\d+) +\[\.\] noploop", output)[1]) <= 1000
    assert sum(map(int, re.search(r"NMI:([ \d]+)", output)[1].split())) > 900


def test_user_space_reads_it(output):
    assert re.search(r"User space counter reading of instructions +: Ok", output)


def test_the_watchdog_finds_a_cpu_that_is_stuck(vm, tmp_path):
    modules.build_module(tmp_path, "stuck", kernel=modules.pc_kernel(stock=True))
    assert "hard LOCKUP" in vm("insmod stuck.ko; dmesg", *PC, "--stock", "--expect-errors",
                               "--cpus", 2, "--append", "watchdog_thresh=1", share=tmp_path).stdout
