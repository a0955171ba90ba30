# SPDX-License-Identifier: GPL-2.0
"""What dormant events cost the kernel. Under icount, time is a count of instructions."""

import re

from helpers.board import vm

TITLE = "Dormant events, on the emulated board"
EVENT_COUNTS = (10, 100, 1000)
SWITCHING = {
    "no events": "",
    "task events": "perf-stock stat -o /dev/null -e cycles,cs --",
    "CPU events": "perf-stock stat -o /dev/null -e cycles,cs -a --",
}

SCRIPT = f"""
    tracing=/sys/kernel/tracing
    online=/sys/devices/system/cpu/cpu1/online
    taskset -p 1 $$ >/dev/null
    for prefix in {" ".join(f"'{prefix}'" for prefix in SWITCHING.values())}; do
        for run in 1 2 3; do $prefix perf-stock bench sched pipe -l 20000 | grep usecs/op; done
    done

    $perf stat -x, -a -A -e '{{cycles,cs}}' -o /tmp/counts -- sh -c \
        "echo 0 >$online; echo 1 >$online; taskset -c 1 perf test -w noploop 0.05"
    grep ^CPU1.*cycles /tmp/counts

    echo 1 >$tracing/events/cpuhp/enable
    for count in {" ".join(map(str, EVENT_COUNTS))}; do
        echo >$tracing/trace
        perf-stock stat -o /dev/null -C 1 -e $(yes cs | head -n $count | paste -sd,) -- \
            sh -c "echo 0 >$online; echo 1 >$online"
        echo ====
        cat $tracing/trace
    done
"""


def switch_times(text):
    """A round trip through the pipe is two switches."""
    times = [float(time) * 1000 / 2 for time in re.findall(r"([\d.]+) usecs/op", text)]
    return [min(times[first:first + 3]) for first in range(0, len(times), 3)]


def cycle_times(trace):
    """Microseconds in perf's hotplug callbacks, and from the first callback to the last."""
    stamps = re.findall(r" ([\d.]+): (cpuhp_.*)", trace)
    in_perf = sum(float(end) - float(start) for (start, what), (end, _) in zip(stamps, stamps[1:])
                  if re.search(r"perf_event_(init|exit)_cpu", what))
    return in_perf * 1e6, (float(stamps[-1][0]) - float(stamps[0][0])) * 1e6


def rows(_record):
    stock, ours = (vm(f"perf={perf}\n{SCRIPT}", "--icount", "--cpus", 2, *options).stdout
                   .split("====") for perf, options in (("perf-stock", ["--stock"]), ("perf", [])))

    yield ("Cycles that `perf stat -a` counts on a CPU that left and came back",
           *(re.search(r"CPU1,([^,]*)", text[0])[1] for text in (stock, ours)))

    for name, before, after in zip(SWITCHING, switch_times(stock[0]), switch_times(ours[0])):
        yield (f"Context switch through a pipe, {name}", f"{before:.0f} ns",
               f"{after:.0f} ns ({after / before - 1:+.2%})")

    for count, *traces in zip(EVENT_COUNTS, stock[1:], ours[1:]):
        yield (f"Hotplug cycle with {count:,} events: perf's part, of the whole",
               *("{:.0f} us of {:.0f}".format(*cycle_times(trace)) for trace in traces))
