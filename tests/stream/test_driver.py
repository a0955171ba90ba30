# SPDX-License-Identifier: GPL-2.0
"""The driver's refusals, and its locking and lifetimes on the debug kernel."""

import re
import statistics

import pytest
from helpers.guest import LOOP

TOGGLE = ("-e cpu-clock/aux-action=pause,period=3000000/ "
          "-e cpu-clock/aux-action=resume,period=7000000/")


@pytest.mark.parametrize("perf, complaints", [
    ("perf", ["snapshot mode", "needs an ETR", "from 100 to 1000000", "from 100 to 1000000"]),
    ("perf-stock", ["mmap: Invalid", "Failure to open", "Invalid", "Invalid"]),
])
def test_what_cannot_stream_is_refused(vm, perf, complaints):
    stdout = vm(f"""
        try() {{ if {perf} record --per-thread "$@" -- true 2>&1; then exit 1; fi; echo ====; }}
        try -e cs_etm/stream/u -S
        try -e cs_etm/stream,@tmc_etf0/u
        try -e cs_etm/stream_period=99/u
        try -e cs_etm/stream_period=1000001/u
    """).stdout
    for complaint, message in zip(complaints + [""], stdout.split("===="), strict=True):
        assert complaint in message


def test_a_buffer_mode_with_one_buffer_is_refused(vm):
    # The board has no reserved memory, so show perf a file that says so.
    result = vm("""
        echo resrv >/tmp/mode
        mount --bind /tmp/mode /sys/bus/coresight/devices/tmc_etr0/buf_mode_preferred
        ! perf record -o /dev/null -e cs_etm/stream/u -- true""")
    assert "buf_mode_preferred is resrv" in result.stderr


def test_the_period_follows_the_data_rate(record):
    # With branch broadcast, a tight loop makes about 500 MB/s. The fixed period is the one that
    # the driver starts from, for capture buffers of 512 KiB.
    recordings = record("""
        for term in stream stream_period=1024; do
            record $term -e cs_etm/$term,branch_broadcast/u -m,1M --per-thread -- \
                perf test -w noploop 0.2
        done""", "--icount")
    adaptive, fixed = (statistics.median(size for size, _ in recordings[name].aux_records()
                                         if size > 16 * 1024)
                       for name in ("stream", "stream_period=1024"))
    assert adaptive <= 1.1 * 128 * 1024 < fixed / 1.5


def test_swaps_respect_aux_pause(record):
    event = "-e cs_etm/stream,aux-action=start-paused/u --per-thread -m,256K"
    recordings = record(f"""
        record never-resumed {event} -- {LOOP} 1000000
        record toggled {event} {TOGGLE} -- {LOOP} 1000000
    """, "--icount")
    assert recordings["never-resumed"].counter("swaps") > 20
    assert recordings["never-resumed"].aux_records() == []
    (calls,), flagged = recordings["toggled"].calls()
    assert 100_000 < calls < 500_000 and not flagged


@pytest.mark.stress
def test_no_report_from_lockdep_or_kasan(record):
    """scripts/vm fails on any kernel warning, and on any misuse that the board sees."""
    recordings = record(f"""
        record threads -e cs_etm/stream/u -- {LOOP} 50000 3
        record paused -e cs_etm/stream,aux-action=start-paused/u {TOGGLE} -- {LOOP} 100000

        record idle -a --synth=no -e cs_etm/stream/ -- sleep 0.1

        mkfifo /tmp/started
        perf record --synth=no -a -e cs_etm/stream/u -o /dev/null -- \
            sh -c 'echo >/tmp/started; exec sleep 999' &
        read </tmp/started
        for state in 0 1; do echo $state >/sys/devices/system/cpu/cpu1/online; done
        kill -KILL $!
        wait

        # This kernel needs longer than the period for one swap.
        record after -e cs_etm/stream_period=100/u --per-thread -- {LOOP} 100000
    """, "--debug", "--cpus", 2)
    assert recordings["threads"].calls() == ([50000] * 3, False)
    assert recordings["after"].calls() == ([100000], False)
    assert recordings["after"].counter("swaps") > 100


def test_kunit(vm):
    log = vm("dmesg", "--cpus", 2, "--append", "kunit.enable=1 kunit.autorun=1").stdout
    suites = re.findall(r"# (coresight_t\w+): pass:(\d+) fail:0 skip:0", log)
    assert dict(suites) == {"coresight_test_suite": "4", "coresight_tmc_etr_copy": "10",
                            "coresight_tmc_stream_period": "7"}
    assert re.search(r"\] ok \d+ coresight_tmc_sg_table", log)


@pytest.mark.stress
def test_no_memory_for_the_second_buffer(vm):
    # These ETRs have only flat buffers. Allow one of 256 KiB, which is 64 pages, and no more.
    stdout = vm("""
        mount -t debugfs none /sys/kernel/debug
        cd /sys/kernel/debug/fail_page_alloc
        for setting in verbose=0 ignore-gfp-wait=0 min-order=6 times=-1 space=65 probability=100; do
            echo ${setting#*=} >${setting%=*}
        done
        echo 1 | tee /sys/kernel/tracing/events/dma/dma_{alloc,free}_pages/enable
        try() { perf record -o /tmp/data -e cs_etm/stream/u -m,512K --per-thread -- true 2>&1; }
        if try; then exit 1; fi
        grep -o 'dma_[a-z]*_pages:' /sys/kernel/tracing/trace
        echo 0 >probability
        try
    """, "--debug", "--board", "sockets", "--cpus", 2).stdout
    assert re.search(r"Cannot allocate memory\n(.*\n)*?dma_alloc_pages:\ndma_free_pages:\n"
                     r"\[ perf record", stdout), stdout
