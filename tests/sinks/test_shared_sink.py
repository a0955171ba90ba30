# SPDX-License-Identifier: GPL-2.0
"""CPUs and threads that meet on one sink."""

import collections

import pytest
from helpers.board import install_programs
from helpers.guest import LOOP

SINKS = ["tmc_etr0", "tmc_etf0"]


@pytest.fixture(scope="module")
def comings_and_goings(record, stock):
    # The races need CPUs that really run at once. With the filter, a whole run fits in the ETF.
    return record(f"""
        set_online 0 2 3
        for sink in {" ".join(SINKS)}; do
            record $sink -e cs_etm/@$sink/u --filter 'filter callloop_thread @ /usr/bin/perf' -- \
                {LOOP} 600 2 2
        done""", *stock)


@pytest.mark.parametrize("sink", SINKS)
def test_cpus_that_leave_and_join_together(comings_and_goings, sink, stock):
    calls, flagged = comings_and_goings[sink].calls()
    assert not flagged
    if stock:
        assert len(calls) == 2 and max(calls) <= 600 and sum(calls) < 1200, calls
    else:
        assert calls == [600, 600]


@pytest.fixture(scope="module")
def two_threads(record, stock):
    terms = ["@tmc_etr0", "@tmc_etf0"] + ([] if stock else ["stream"])
    return record(f"""
        taskset -c 0,1 perf test -w named_threads 2 2000000000 &
        until grep -qs thread2 /proc/$!/task/*/comm; do sleep 0.01; done
        threads=(/proc/$!/task/*)
        taskset -p 1 ${{threads[-1]##*/}}
        taskset -p 2 ${{threads[-2]##*/}}
        for term in {" ".join(terms)}; do
            kill -STOP $!
            record ${{term#@}} -e cs_etm/$term/u --per-thread -p $! -- \
                sh -c "for i in 1 2 3; do kill -CONT $!; sleep 0.004; kill -STOP $!; done"
        done
        kill -KILL $!""", "--icount", *stock)


def functions_by_thread(recording, stock=False):
    found = collections.defaultdict(set)
    for line in recording.script("--itrace=i10000i", "-F", "comm,ip,sym",
                                 stock=stock).stdout.splitlines():
        if "named_threads_thread" in line:
            found[line.split()[0]].add(line.split()[-1].removeprefix("named_threads_"))
    return found


def is_mixed_up(found):
    return any(functions != {thread} for thread, functions in found.items())


def test_a_thread_gets_only_its_own_trace(two_threads, stock):
    found = [functions_by_thread(recording) for recording in two_threads.values()]
    # Stock may also lose all of one sink's trace.
    assert stock or all(found)
    assert any(map(is_mixed_up, found)) == bool(stock), found


def test_the_thread_that_has_to_wait_is_told(two_threads, stock):
    # On stock nobody waits: both are let in.
    for recording in two_threads.values():
        dump = recording.script("--no-itrace", "-D").stdout
        assert ("size: 0 flags: 0xc " in dump) != bool(stock)
        assert stock or recording.gaps()[0]


def test_each_thread_is_decoded_as_itself(record):
    # Each has a sink to itself here, so the kernel has no part in it.
    recording = record("""
        perf test -w named_threads 2 2000000000 &
        until grep -qs thread2 /proc/$!/task/*/comm; do sleep 0.01; done
        kill -STOP $!
        threads=(/proc/$!/task/*)
        taskset -p 1 ${threads[-1]##*/}
        taskset -p 8 ${threads[-2]##*/}
        record two -e cs_etm//u --per-thread -p $! -- \
            sh -c "kill -CONT $!; sleep 0.01; kill -STOP $!"
        kill -KILL $!""", "--icount", "--board", "sockets")["two"]
    assert functions_by_thread(recording) == {"thread1": {"thread1"}, "thread2": {"thread2"}}
    assert is_mixed_up(functions_by_thread(recording, stock=True))


def test_a_process_with_per_thread_and_per_cpu_buffers(vm, stock, tmp_path):
    install_programs(tmp_path, "raw_events.py")
    # Stock allows no CPU-wide event beside a task's, so the per-CPU one follows another task.
    dmesg = vm("""python3 -c 'if True:
        import time
        from raw_events import *
        events = [open_event(make_attr("cs_etm", DISABLED), *at) for at in ((0, -1), (1, 0))]
        rings = list(map(map_ring, events))
        per_thread, per_cpu = map(map_aux, events, rings)
        per_thread.close()
        time.sleep(0.5)'
        dmesg""", *stock, share=tmp_path).stdout
    assert ("tmc_free_etr_buffer" in dmesg) == bool(stock)


def test_mapping_after_the_owner_has_exited(vm, stock, tmp_path):
    install_programs(tmp_path, "raw_events.py")
    # After the oops the process never ends, so it must not hold the guest's output open.
    stdout = vm("""timeout 120 python3 -c 'if True:
        import time
        from concurrent.futures import ThreadPoolExecutor
        from raw_events import *
        with ThreadPoolExecutor() as owner:
            event = owner.submit(open_event, make_attr("cs_etm", DISABLED), -1, 0).result()
        while len(os.listdir("/proc/self/task")) > 1:
            time.sleep(0.01)
        map_aux(event, map_ring(event))
        print("mapped")' &>/tmp/output &
        until ! kill -0 $! || dmesg | grep "NULL pointer dereference"; do sleep 0.2; done
        cat /tmp/output""", *stock, share=tmp_path).stdout
    assert ("NULL pointer" if stock else "mapped") in stdout
