# SPDX-License-Identifier: GPL-2.0
"""Events survive a suspend, which unplugs all CPUs but one and costs that one its state."""

import re

import pytest
from helpers import board
from helpers.guest import LOOP
from helpers.kselftest import results
from helpers.memory_root import run_in_memory
from helpers.recording import Recording

CALLS = 100_000

BPF = "for test in processors none; do PERF_TEST_SUSPEND=$test /opt/selftests/dormant_unaware; done"
TRACE = f"""
    after_suspend='echo mem >/sys/power/state
        for cpu in 0 1; do taskset -c $cpu {LOOP} {CALLS}; done'
    perf record -N -B -o etm.data -a --synth=no -e cs_etm/stream/u -- sh -c "$after_suspend"
    perf record -N -B -o spe.data -a --synth=no -e arm_spe//u -- sh -c "$after_suspend"
"""
PINNED = """
    taskset -c 0 perf stat -x, -o pinned -C 0 -e cycles:D -- \
        perf stat -o /dev/null -e cycles:e -- sh -c 'echo mem >/sys/power/state'
"""
TRACEPOINTS = """
    perf record -N -B -o power.data -C 0 --synth=no -e power:suspend_resume -- \
        sh -c 'echo mem >/sys/power/state'
    perf script -i power.data -F trace >power
"""
MIXED = "/share/led_group >led\n"
# Each sample wakes the reader, and the last ones come with interrupts off.
WAKEUPS = """
    cd /sys/kernel/tracing
    echo 1 >events/ipi/ipi_send_cpu/enable
    echo 1 >events/power/suspend_resume/enable
    perf record -N -B -o /dev/null -C 0 --synth=no --no-buffering -e power:suspend_resume -- \
        sh -c 'echo mem >/sys/power/state'
    echo 0 >events/enable
    cp trace /tmp/wakeups
"""
# pm_test=platform stays for a second with devices suspended and CPUs online, as s2idle does.
RETRIES = """
    echo >trace
    echo 1 >events/timer/hrtimer_expire_entry/enable
    echo 1 >/sys/module/suspend/parameters/pm_test_delay
    echo platform >/sys/power/pm_test
    perf record -N -B -o /dev/null -a --synth=no -e cs_etm//u -- \
        sh -c 'echo freeze >/sys/power/state'
    cp trace /tmp/retries
"""


@pytest.fixture(scope="module")
def folder(vm, tmp_path_factory):
    folder = tmp_path_factory.mktemp("suspend")
    script = BPF + TRACE + PINNED + TRACEPOINTS + MIXED + WAKEUPS + RETRIES
    board.install_programs(folder, "led_group.c")
    status, output = run_in_memory(vm, folder, script, "--icount", "--cpus", 2, "--share", folder,
                                   programs=["/share/led_group"])
    assert status == 0, output
    return folder


def test_unmodified_bpf_programs(folder):
    assert (folder / "output").read_text().count("pass:2 fail:0 xfail:0 xpass:0 skip:0") == 2


@pytest.mark.stress
def test_on_stock_they_go_blind(vm, tmp_path):
    _, output = run_in_memory(vm, tmp_path, BPF, "--stock", "--cpus", 2)
    passed, failed, _ = results(output)
    assert (len(passed), len(failed)) == (0, 2)
    assert len(re.findall(r"Expected ring_head.* \((\d+)\) > head \(\1\)", output)) == 2


def test_a_pinned_event_goes_back_on_before_those_of_the_suspending_task(folder):
    assert re.search(r"(?m)^[1-9]\d*,,cycles:D,\d+,100.00", (folder / "pinned").read_text())


def test_tracepoints_watch_the_suspend_itself(folder):
    edges = re.findall(r"machine_suspend\S* (\w+)", (folder / "power").read_text())
    assert edges == ["begin", "end"]


def test_spe_and_a_breakpoint_that_a_software_event_leads(folder):
    size, hits = map(int, (folder / "led").read_text().split())
    assert 50_000 < size < 500_000 and hits == 100


def test_no_ipi_is_pending_when_firmware_is_called(folder):
    asleep = re.search(r"(?s)syscore_suspend\S* begin.*machine_suspend\S* begin",
                       (folder / "wakeups").read_text())[0]
    assert "ipi_send" not in asleep


def test_waiting_events_are_not_retried_while_devices_are_suspended(folder):
    assert 0 < (folder / "retries").read_text().count("etm_wait_retry") < 10


def test_both_cpus_trace_again(folder):
    assert Recording(folder / "etm.data").calls()[0] == [CALLS, CALLS]


def test_both_cpus_sample_again(folder):
    lines = Recording(folder / "spe.data").script("--itrace=i1i", "-F", "cpu,ip,sym").stdout
    assert {line.split()[0] for line in lines.splitlines() if "callloop" in line} == \
        {"[000]", "[001]"}


@pytest.mark.parametrize("name, itrace", [("etm", "i1000i"), ("spe", "i1i")])
def test_samples_lie_between_their_exec_and_their_exit(folder, name, itrace):
    lines = Recording(folder / f"{name}.data").script(
        f"--itrace={itrace}", "--show-task-events", "--ns", "-F", "pid,time,ip,sym").stdout
    lives, samples = {}, []
    for pid, time, rest in re.findall(r"(?m)^ *(\d+) +(\d+\.\d+): (.*)", lines):
        if "callloop" in rest:
            samples.append((pid, float(time)))
        elif "PERF_RECORD_" in rest:
            lives.setdefault(pid, []).append(float(time))
    assert samples and all(lives[pid][0] < time < lives[pid][-1] for pid, time in samples)
