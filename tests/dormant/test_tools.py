# SPDX-License-Identifier: GPL-2.0
"""perf on CPUs that are offline at the start, have never booted, or cycle during the run."""

import collections
import re

import pytest
from helpers.guest import LOOP, NOBODY

CALLS = 200_000
ONLINE = "/sys/devices/system/cpu/cpu1/online"
DOWN, UP = f"echo 0 >{ONLINE}", f"echo 1 >{ONLINE}"
WORK = f"taskset -c 1 {LOOP} {CALLS}"
CLOCK = "-e cpu-clock:u -c 100000 --sample-cpu"


@pytest.fixture(scope="module")
def recordings(record):
    # CPU 1 has never booted when the first one starts.
    return record(f"""
        record never-booted -a --synth=no {CLOCK} -e cycles:u -- sh -c '{UP}; {WORK}'
        {DOWN}
        record etm-late -a --synth=no -e cs_etm/stream/u -- sh -c '{UP}; {WORK}'
        record etm-cycles -a --synth=no -e cs_etm/stream/u -- sh -c \
            'taskset -c 0 {LOOP} {10 * CALLS} & {DOWN}; {UP}; {DOWN}; {UP}; {WORK}; wait'
        {DOWN}
        record spe -a --synth=no -e arm_spe//u -- sh -c '{UP}; {WORK}; {DOWN}; {UP}; {WORK}'
        record notified -a --synth=no -e dummy --hotplug-events -- sh -c '{DOWN}; {UP}'

        {DOWN}
        mkfifo /tmp/go
        (read </tmp/go; {UP}; {WORK}) &
        perf record -o /tmp/attached.data {CLOCK} -p $! -- sh -c 'echo >/tmp/go; exec sleep 60' ||
            (($? == 143))
        mv /tmp/attached.data .

        {DOWN}
        perf record -o - -a --synth=no {CLOCK} -- sh -c '{UP}; {WORK}; {DOWN}' >pipe.data
        for option in --threads=cpu --threads=core --affinity=cpu; do
            record ${{option#--}} $option {CLOCK} -- sh -c '{UP}; {WORK}; {DOWN}'
        done
        perf trace -o trace.log -e sched_setaffinity,exit_group -- \
            sh -c '{UP}; taskset -c 1 true; {DOWN}'
        (ulimit -l 0; {NOBODY} perf record -o /dev/null {CLOCK} -vv -- true) 2>user.log
    """, "--icount", "--cpus", 2, "--append", "maxcpus=1")


def late_samples(recording, *options, stock=False):
    result = recording.script(*options, "-F", "comm,tid,cpu,ip,sym", stock=stock)
    assert not result.stderr
    return collections.Counter(re.findall(r"perf +(\d+) \[001\] .* callloop", result.stdout))


@pytest.mark.parametrize("stock_perf", [False, True])
@pytest.mark.parametrize("name", ["never-booted", "attached", "pipe"])
def test_the_late_cpu_has_samples_with_names(recordings, name, stock_perf):
    assert sum(late_samples(recordings[name], stock=stock_perf).values()) > 10


@pytest.mark.parametrize("name", ["threads=cpu", "threads=core", "affinity=cpu"])
def test_buffers_that_are_read_on_their_own_cpu(recordings, name):
    assert sum(late_samples(recordings[name]).values()) > 10


def test_perf_trace(recordings):
    assert re.search(r"true/\d+ exit_group", (recordings["pipe"].path.parent / "trace.log")
                     .read_text())


def test_the_core_pmu_covers_a_cpu_that_had_never_booted(recordings):
    samples = recordings["never-booted"].script("-F", "cpu,event").stdout
    assert re.search(r"\[001\] +cycles", samples)


def test_coresight_on_a_late_cpu(recordings):
    assert recordings["etm-late"].calls() == ([CALLS], False)


def test_the_other_cpu_on_the_sink_loses_nothing(recordings):
    calls, flagged = recordings["etm-cycles"].calls()
    assert sorted(calls) == [CALLS, 10 * CALLS] and not flagged


def test_spe_each_time_the_cpu_returns(recordings):
    runs = late_samples(recordings["spe"], "--itrace=i1i")
    assert len(runs) == 2 and min(runs.values()) > 100


def test_hotplug_records(recordings, host_perf):
    dump = host_perf("report", "-D", "-i", recordings["notified"].path).stdout
    assert re.findall(r"PERF_RECORD_HOTPLUG cpu (.*)", dump) == ["1 offline", "1 online"]


def test_an_ordinary_user_has_room_for_the_offline_cpu(recordings):
    assert re.search(r"cpu 1  group_fd", (recordings["pipe"].path.parent / "user.log").read_text())


def test_perf_test_and_top(vm):
    stdout = vm(f"""
        perf test -v 'across CPU hotplug' 2>&1
        {DOWN}
        mkfifo /tmp/keys
        perf top --stdio -d 1 -C 1 -e cpu-clock --no-bpf-event <>/tmp/keys >/tmp/top 2>&1 &
        until grep -qs PerfTop /tmp/top; do sleep 0.1; kill -0 $!; done
        {UP}
        taskset -c 1 perf test -w noploop 60 &
        until grep -q noploop /tmp/top; do sleep 0.1; done
        kill -KILL $(jobs -p)
    """, "--cpus", 2, timeout=200).stdout
    assert re.search(r"(?m)across CPU hotplug *: Ok$", stdout), stdout


@pytest.mark.stress
def test_on_a_stock_kernel_only_tasks_are_followed(record):
    recordings = record(f"""
        for perf in perf perf-stock; do
            {DOWN}
            RECORDER=$perf record $perf {CLOCK} -- sh -c '{UP}; {WORK}'
            {DOWN}
            $perf stat -x, -a -A -e cs true 2>&1 | cut -d, -f1,4 >>$perf.out
            $perf stat -C 1 -e cs true >>$perf.out 2>&1 || true
        done
    """, "--stock", "--cpus", 2)
    assert late_samples(recordings["perf"]) and not late_samples(recordings["perf-stock"])
    assert recordings["perf"].output == recordings["perf-stock"].output


def test_a_cpu_that_leaves_while_the_header_is_written(record):
    # perf counts the online CPUs first, and reads /proc/schedstat later.
    recordings = record(f"""
        sed '/^cpu1/,$d' /proc/schedstat >/tmp/schedstat
        mount --bind /tmp/schedstat /proc/schedstat
        for perf in perf perf-stock; do
            RECORDER=$perf record $perf {CLOCK} -- {WORK}
            $perf record -o - {CLOCK} -- {WORK} >$perf-pipe.data
        done

        # Domains that do not fit in a pipe's record are left out, not cut short.
        umount /proc/schedstat
        (cat /proc/schedstat; yes 'domain0 MC 3 0' | head -n 400) >/tmp/schedstat
        mount --bind /tmp/schedstat /proc/schedstat
        perf record -o - {CLOCK} -- {WORK} >large.data
    """, "--icount", "--cpus", 2)
    assert len(recordings) == 5 and all(map(late_samples, recordings.values()))
    for name in ("perf", "perf-pipe", "large"):
        assert late_samples(recordings[name], stock=True)
    assert "incompatible file" in recordings["perf-stock"].script(stock=True, status=255).stderr


def test_cpus_that_are_not_possible_cost_nothing(vm):
    stderr = vm(f"""
        {DOWN}
        echo 0-2 >/tmp/present
        mount --bind /tmp/present /sys/devices/system/cpu/present
        mount --bind /tmp/present /sys/devices/system/cpu/possible
        echo 0,2 >/tmp/online
        mount --bind /tmp/online /sys/devices/system/cpu/online
        perf stat -vv -a -e cs true""", "--cpus", 8, "--append", "maxcpus=3").stderr
    assert re.findall(r"pid -1  cpu (\d+)", stderr) == ["0", "1", "2"]
