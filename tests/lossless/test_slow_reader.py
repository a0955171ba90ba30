# SPDX-License-Identifier: GPL-2.0
"""perf record --lossless keeps every call and every sample, however perf is held up."""

import re

import pytest
from helpers import board, modules
from helpers.guest import LOOP, NOBODY, RECORD_SLOWLY
from tooling.linux import Kernel

CALLS = 400_000
ETM = "-e cs_etm//u -m,256K"


def record_slowly(share, script, *options):
    board.install_programs(share, "throttle.c")
    return board.record(share, f"{RECORD_SLOWLY}\n{LOOP} 1\n{script}", *options)


def assert_whole(recording, calls, threads=1):
    assert recording.calls() == ([calls] * threads, False), recording.path.name
    assert "cs_etm: " not in recording.log and "gave up" not in recording.log


def waits(recording):
    found = re.search(r"Tasks waited (\d+) times, ([\d.]+) s in all", recording.log)
    return int(found[1]), float(found[2])


@pytest.fixture(scope="module", params=[
    "clusters", *(pytest.param(name, marks=pytest.mark.stress)
                  for name in ("sockets", "mobile", "catu", "armv9"))])
def slow(request, build, tmp_path_factory):
    return record_slowly(tmp_path_factory.mktemp("slow"), f"""
        slowly streamed -e cs_etm/stream/u -m,256K -- {LOOP} {CALLS}
        slowly one --lossless {ETM} -- {LOOP} {CALLS}
        slowly eight --lossless {ETM} -- {LOOP} {CALLS // 8} 8
        slowly per-thread --lossless {ETM} --per-thread -- {LOOP} {CALLS}
        AS="{NOBODY}" slowly user --lossless {ETM} -- {LOOP} {CALLS // 4} 4
        slowly forks --lossless {ETM} -- sh -c '
            for cpu in 0 1 2 3; do taskset -c $cpu {LOOP} {CALLS // 4} & done; wait'

        for cpu in 0 1 2 3; do
            mkfifo /tmp/go$cpu
            taskset -c $cpu sh -c "read line </tmp/go$cpu; exec {LOOP} {CALLS // 4}" &
        done
        tasks=$(jobs -p)
        sleep 1000 &  # or perf ends its command when the last of them exits
        slowly turns --lossless {ETM} --per-thread -p $(jobs -p | paste -sd,) -- sh -c '
            for go in /tmp/go?; do echo >$go; done
            for task; do while kill -0 $task 2>/dev/null; do sleep 0.01; done; done' - $tasks
    """, "--icount", "--board", request.param)


def test_streaming_alone_loses_calls(slow):
    (calls,), flagged = slow["streamed"].calls()
    assert calls < CALLS / 2 and flagged


@pytest.mark.parametrize("name, threads", [
    ("one", 1), ("eight", 8), ("per-thread", 1), ("user", 4), ("forks", 4), ("turns", 4)])
def test_every_call_is_kept(slow, name, threads):
    assert_whole(slow[name], CALLS // threads, threads)
    assert waits(slow[name])[0] > 0


def test_script_shows_the_waits_that_record_counted(slow):
    lines = slow["one"].script("--no-itrace", "--show-stall-events").stdout
    stalls = [int(ns) for ns in re.findall(r"PERF_RECORD_AUX stall: (\d+) ns\n", lines)]
    assert waits(slow["one"]) == (len(stalls), pytest.approx(sum(stalls) / 1e9, abs=0.001))


def test_trbe_and_spe(tmp_path):
    recordings = record_slowly(tmp_path, f"""
        slowly trbe --lossless {ETM} -- {LOOP} {CALLS // 2} 2
        spe="-e arm_spe/jitter=0/u -c 256 --per-thread"
        record roomy $spe -m,32M -- {LOOP} {CALLS}
        slowly lossy $spe -m,256K -- {LOOP} {CALLS}
        slowly spe --lossless $spe -m,256K -- {LOOP} {CALLS}
    """, "--icount", "--board", "armv9")
    assert_whole(recordings["trbe"], CALLS // 2, 2)

    roomy, lossy, spe = (recordings[name].script("--itrace=i1i", "-F", "ip,sym").stdout
                         .count("callloop") for name in ("roomy", "lossy", "spe"))
    assert lossy < roomy / 2 and spe == pytest.approx(roomy, abs=2)
    assert waits(recordings["spe"])[0] > 0


@pytest.mark.parametrize("name", ["clusters", *(
    pytest.param(name, marks=pytest.mark.stress)
    for name in ("sockets", "mobile", "catu", "armv9"))])
def test_a_reader_that_is_stopped_at_random(record, name):
    """With no icount, so the CPUs really run at once."""
    recordings = record(f"""
        RANDOM=7
        mkfifo /tmp/go
        sh -c 'read line </tmp/go; exec {LOOP} {CALLS // 4} 4' &
        task=$!
        mkfifo /tmp/control /tmp/ack
        perf record -N -B -o /tmp/run.data --lossless {ETM} -p $task -D -1 \
            --control fifo:/tmp/control,/tmp/ack 2>run.log &
        perf=$!
        echo enable >/tmp/control; read -r </tmp/ack
        echo >/tmp/go
        while kill -0 $task 2>/dev/null && kill -STOP $perf; do
            sleep 0.$((RANDOM % 3))$RANDOM; kill -CONT $perf; sleep 0.0$RANDOM
        done
        wait $perf
        mv /tmp/run.data .
    """, "--board", name)
    assert_whole(recordings["run"], CALLS // 4, 4)
    assert waits(recordings["run"])[0] > 0


def test_a_cpu_whose_timers_are_held_back(tmp_path):
    modules.build_module(tmp_path, "timer_hang")
    recordings = board.record(tmp_path, f"""
        {LOOP} 1
        taskset -c 1 insmod timer_hang.ko
        record run --lossless {ETM} -- taskset -c 1 {LOOP} {4 * CALLS}
        grep 'nr_hangs *: [1-9]' /proc/timer_list
    """, "--icount", "--cpus", 2)
    assert_whole(recordings["run"], 4 * CALLS)


def test_an_ordinary_users_default_ring(record):
    recordings = record(f"""
        {LOOP} 1
        RECORDER="{NOBODY} perf"
        record streamed -N -B -e cs_etm/stream/u -- {LOOP} {CALLS} 4
        for event in cs_etm/stream/u cycles:u; do
            $RECORDER record -N -B -o /dev/null -e cs_etm/stream/u -- \
                perf record -N -B -o /dev/null -e $event -- true
        done
        ulimit -l 0
        record cramped -N -B --lossless -e cs_etm//u -- {LOOP} {CALLS // 4} 4
    """, "--icount")
    assert_whole(recordings["streamed"], CALLS, 4)
    assert_whole(recordings["cramped"], CALLS // 4, 4)


def test_what_is_refused(vm):
    refusals = {
        "-e cs_etm//u -a": "not a CPU", "-e cs_etm//u -C 0": "not a CPU",
        "-e cs_etm//u -S": "only the latest trace", "-e cycles": "needs an AUX area event",
        "-e cs_etm//u -m,64K": "at least 256K", "-e cs_etm//u -m1": "at least 64K",
        "-e cs_etm/@tmc_etf0/u -C 0": "not a CPU", "-e cs_etm/stream=0/u": "needs stream=1",
        "-e cs_etm/@tmc_etf0/u": "needs an ETR or a TRBE"}
    lines = vm("".join(f"""
        if perf record -o /dev/null --lossless {options} -- true 2>/tmp/log; then exit 1; fi
        grep 'Cannot use --lossless' /tmp/log
    """ for options in refusals) + """
        perf record -o /dev/null --lossless -e cs_etm// -- true 2>&1 | grep 'in the kernel'
    """).stdout.splitlines()
    for line, reason in zip(lines, [*refusals.values(), "may still lose trace"], strict=True):
        assert reason in line


@pytest.mark.stress
def test_a_stock_kernel_is_refused(vm):
    assert "this kernel's cs_etm cannot make a task wait" in vm(
        "! perf record -o /dev/null --lossless -e cs_etm//u -- true", "--stock").stderr


@pytest.mark.stress
def test_stock_perf_reads_the_file(record):
    recording = record(f"""
        record run --lossless {ETM} --per-thread -- sh -c '
            (sleep 0.3; kill -CONT $PPID) & kill -STOP $PPID; exec {LOOP} {CALLS}'
    """, "--icount")["run"]
    assert waits(recording)[0] > 0
    assert recording.calls(stock=True)[0] == [pytest.approx(CALLS, rel=0.001)]


@pytest.mark.stress
@pytest.mark.parametrize("name", ["clusters", "armv9"])
@pytest.mark.parametrize("kernel", ["debug", "realtime"])
def test_no_report_from_the_kernel(tmp_path, name, kernel):
    fragment = tmp_path / "realtime.config"
    fragment.write_text("CONFIG_EXPERT=y\nCONFIG_PREEMPT_RT=y\nCONFIG_PROVE_LOCKING=y\n"
                        "CONFIG_DEBUG_ATOMIC_SLEEP=y\n")
    if kernel == "realtime":
        Kernel(fragment=fragment).build()
    recordings = record_slowly(tmp_path, f"""
        [ {kernel} = debug ] || uname -v | grep -q PREEMPT_RT
        slowly run --lossless {ETM} -- {LOOP} 50000 3
        slowly spe --lossless -e arm_spe//u -c 256 -m,256K -- {LOOP} 50000 3
        /opt/selftests/lossless
    """, "--cpus", 2, "--board", name, *(["--debug"] if kernel == "debug" else
                                         ["--config", fragment]))
    assert_whole(recordings["run"], 50_000, 3)
