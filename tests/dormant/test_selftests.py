# SPDX-License-Identifier: GPL-2.0
"""The series' kselftests for dormant events, on the board."""

import re

import pytest
from helpers import modules
from helpers.kselftest import PROGRAMS, results

# No PMU of the board lacks caps/dormant, so this one runs only with fragile_pmu.
EXPECTED_SKIPS = {"dormant.other_pmus_refuse"}
RUN = "for name in %s; do /opt/selftests/$name || true; done"


def test_semantics(vm, tmp_path):
    modules.build_module(tmp_path, "fragile_pmu")
    script = f"{modules.FUNCTIONS}insmod fragile_pmu.ko\n" + RUN % " ".join(PROGRAMS)
    passed, failed, skipped = results(vm(script, "--cpus", 2, share=tmp_path).stdout)
    assert (len(passed), failed, skipped) == (sum(PROGRAMS.values()), set(), set())


def test_a_short_seeded_race(vm):
    vm("/opt/selftests/dormant_stress 40 7", "--cpus", 3)


@pytest.mark.stress
def test_they_fail_on_stock(vm):
    output = vm("exec 2>&1\n" + RUN % " ".join(PROGRAMS), "--stock", "--cpus", 2).stdout
    passed, failed, _ = results(output)
    assert passed == set() and len(failed) == sum(PROGRAMS.values())

    # The bit is refused, a PMU has no caps/dormant, or a BPF program has gone quiet.
    causes = re.findall(r"Expected (.*)", output)
    assert len(causes) == len(failed)
    assert [cause for cause in causes if not re.match(
        r"\S+ \(-1\) >= 0|errno \(22\)|read_number\(path\) \(-1\)|ring_head", cause)] == []


@pytest.mark.stress
def test_semantics_on_the_debug_kernel_beside_the_watchdog(vm):
    stdout = vm("dmesg | grep 'NMI watchdog: Enabled'\n" + RUN % " ".join(PROGRAMS), "--debug",
                "--cpus", 2, "--append", "irqchip.gicv3_pseudo_nmi=1").stdout
    assert results(stdout)[1:] == (set(), EXPECTED_SKIPS)


@pytest.mark.stress
def test_2000_cycles_on_the_debug_kernel(vm):
    vm("/opt/selftests/dormant_stress 2000", "--debug", "--cpus", 2, timeout=3600)
