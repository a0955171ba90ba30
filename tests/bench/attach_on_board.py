# SPDX-License-Identifier: GPL-2.0
"""Closing tracepoints, which needs our kernel, and -a on more CPUs than this machine has."""

import re
import statistics

from helpers import memory_root
from helpers.board import vm
from helpers.target_process import EVENTS

from .timing import speedup

TITLE = "Attaching, on the emulated board"
REPEATS = 5

# An option that is refused after the events are parsed leaves just perf's start-up. Everything runs
# from memory, because the board's clock follows the host's while it waits for 9p.
TRACEPOINTS = memory_root.FUNCTION + f"""
    fill_memory_root $perf $(type -P bash true)
    chroot /tmp/root bash -ec '
        for run in {{0..{REPEATS}}}; do
            start=${{EPOCHREALTIME/./}}
            $0 stat -a -e "sched:*" true 2>/dev/null
            middle=${{EPOCHREALTIME/./}}
            $0 stat -a -e "sched:*" --no-such-option true 2>/dev/null || true
            echo $((middle - start)) $((${{EPOCHREALTIME/./}} - middle))
        done' $perf
"""

ALL_CPUS = f"""
    for run in {{1..{REPEATS}}}; do
        for perf in perf-stock perf; do
            $perf bench internals evlist-open-close -a -e {EVENTS} -i 5
        done
    done
"""


def net_time(perf, *options):
    times = list(map(int, vm(f"perf={perf}\n{TRACEPOINTS}", "--icount", *options).stdout.split()))
    return (statistics.median(times[2::2]) - statistics.median(times[3::2])) / 1e6


def rows(_record):
    yield ("`perf stat -a -e 'sched:*' true`, less perf's start-up",
           *speedup(net_time("/opt/stock/bin/perf", "--stock"), net_time("/usr/bin/perf")))

    # Without icount, this would time the host's scheduling of 16 threads.
    stdout = vm(ALL_CPUS, "--icount", "--cpus", 16).stdout
    times = [float(micros) / 1e6 for micros in re.findall(r"took: ([\d.]+) usec", stdout)]
    yield ("`evlist-open-close -a`, 16 CPUs",
           *speedup(statistics.median(times[::2]), statistics.median(times[1::2])))
