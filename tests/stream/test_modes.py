# SPDX-License-Identifier: GPL-2.0
"""Streaming keeps every call however perf record is asked for it."""

import pytest
from helpers.guest import LOOP

CALLS = 300_000
STREAM = "-e cs_etm/stream/u -m,128K --realtime 50"


@pytest.fixture(scope="module")
def recordings(record):
    return record(f"""
        loop="{LOOP} {CALLS}"
        record cpu-list {STREAM} -C 1,2 --synth=no -- taskset -c 1 $loop
        record forks {STREAM} -m,512K -- sh -c "$loop & $loop; wait; exec $loop"
        record filter {STREAM} --filter 'filter callloop_thread @ /usr/bin/perf' -- $loop
        perf record -o - {STREAM} -- $loop | cat >/tmp/pipe && mv /tmp/pipe pipe.data

        mkfifo /tmp/{{go,control,ack}}
        (read -r </tmp/go; exec $loop 2) &
        record attached {STREAM} -m,512K -p $! -D -1 --control fifo:/tmp/control,/tmp/ack &
        echo enable >/tmp/control
        read -r </tmp/ack
        echo >/tmp/go
        wait $!

        echo 2 >/proc/sys/kernel/perf_event_paranoid
        RECORDER="setpriv --reuid nobody --regid nogroup --clear-groups env HOME=/tmp perf" \
            record unprivileged -e cs_etm/stream/u -- $loop

        perf config cs-etm.stream=true
        record configured -e cs_etm//u -m,128K -- $loop
        record overridden -e cs_etm/stream=0/u -- true
        record snapshot -e cs_etm//u -S -- true
        record etf -e cs_etm/@tmc_etf0/u --per-thread -- taskset -c 0 true
    """, "--icount")


@pytest.mark.parametrize("name, threads", [
    ("cpu-list", 1), ("forks", 3), ("filter", 1), ("pipe", 1), ("attached", 2),
    ("unprivileged", 1), ("configured", 1)])
def test_every_call_is_kept(recordings, name, threads):
    assert recordings[name].path.stat().st_size > 8 * 128 * 1024
    assert recordings[name].calls() == ([CALLS] * threads, False)


def test_the_filter_holds_across_swaps(recordings):
    lines = recordings["filter"].script("--itrace=i100i", "-F", "ip,sym").stdout.splitlines()
    assert sum("callloop_thread" not in line for line in lines) < 3 < len(lines)


@pytest.mark.parametrize("name", ["overridden", "snapshot", "etf"])
def test_the_config_key_gives_way(recordings, name):
    assert recordings[name].counter("swaps") == 0
    assert "Cannot stream" not in recordings[name].log


@pytest.mark.stress
def test_the_config_key_on_a_stock_kernel(record):
    recording = record(f"""
        perf config cs-etm.stream=true
        record plain -e cs_etm//u -m,256K -- {LOOP} 500000""", "--icount", "--stock")["plain"]
    assert "but the kernel lacks CONFIG_CORESIGHT_TMC_ETR_STREAM" in recording.log
    assert recording.calls()[0]
