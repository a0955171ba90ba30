# SPDX-License-Identifier: GPL-2.0
"""--lossless beside stock and plain streaming. Times are under icount, at 2 ns an instruction."""

import contextlib
import re
import tempfile
from pathlib import Path

from helpers import board
from helpers.guest import LOOP, NOBODY, RECORD_SLOWLY

TITLE = "Back-pressure, on the emulated board"
CALLS = 2_400_000
THREADS = [1, 4, 8]
PIPE_RATE = 20e6
DEMO = "objdump -d /usr/bin/gzip"

PRELUDE = f"""{RECORD_SLOWLY}
    {LOOP} 1
    # bash -c "$timed" THREADS CALLS: the loop, and its run time in microseconds
    timed='start=${{EPOCHREALTIME/./}}; {LOOP} $1 $0
           echo took $((${{EPOCHREALTIME/./}} - start)) >&2'
"""

SLOW_SCRIPT = f"""
    for threads in {" ".join(map(str, THREADS))}; do
        slowly slow-$threads $options -- bash -c "$timed" $threads $(({CALLS} / threads))
    done
"""

USER_SCRIPT = f"""
    RECORDER="{NOBODY} $RECORDER"
    record user -N -B -e $event -- {LOOP} {CALLS // 4} 4
    record filtered -N -B -e $event --filter 'filter cmd_version @ /usr/bin/perf' -- \
        bash -c "$timed" 4 {CALLS}
"""

KEEPING_UP_SCRIPT = f"""
    for threads in 1 4; do for option in "" --lossless; do
        record fast-$threads$option $option -e cs_etm/stream/u -- \
            bash -c "$timed" $threads $(({CALLS} / threads))
    done; done
"""


@contextlib.contextmanager
def run(script, *options, stock=False):
    with tempfile.TemporaryDirectory() as folder:
        share = Path(folder, "share")
        share.mkdir()
        board.install_programs(share, "throttle.c")
        yield board.record(share, PRELUDE + script, "--icount", *options,
                           *["--stock", "--expect-errors"] * stock)


def took(recording):
    return int(re.search(r"took (\d+)", recording.log)[1]) / 1e6


def kept(recording):
    return f"{sum(recording.calls(status=None)[0]) / CALLS:.1%}"


def longest_with_interrupts_off(name, ring):
    """The board's log has no times, so the guest marks the workload in it by reading DEVID."""
    mark = "cat /sys/bus/coresight/devices/tmc_etr0/mgmt/devid"
    stderr = board.vm(f"""
        {LOOP} 1
        perf record -N -B -o /tmp/data -e cs_etm/stream/u -m,{ring} -- sh -c '
            {mark}; {LOOP} {CALLS // 4} 4; {mark}'
    """, "--icount", "--board", name, "--trace", "arm_irqs_off", "--trace", "coresight_read").stderr
    log = Path(re.search("Trace points go to (.*)", stderr)[1]).read_text()
    counts = re.findall(r"(\d+) instructions", log.split("etr0 0xfc8")[-2])
    return f"{max(map(int, counts)) * 2 / 1000:.0f} us" if counts else "under 10 us"


def board_rows(name):
    options = "--board", name
    with (run("RECORDER=perf-stock event=cs_etm//u options='-e cs_etm//u'\n"
              f"{SLOW_SCRIPT}{USER_SCRIPT}", *options, stock=True) as plain,
          run("RECORDER=perf event=cs_etm/stream/u options='--lossless -e cs_etm//u'\n"
              f"{SLOW_SCRIPT}{KEEPING_UP_SCRIPT}{USER_SCRIPT}", *options) as ours):
        for threads in THREADS:
            slow = ours[f"slow-{threads}"]
            yield (f"Kept with a 20 MB/s pipe, {threads} thread(s)",
                   kept(plain[f"slow-{threads}"]), kept(slow))
            yield (f"Run time against the pipe's, {threads} thread(s)", "",
                   f"{took(slow) * PIPE_RATE / slow.path.stat().st_size:.2f}x")
        yield ("Kept by an ordinary user, 4 threads, no --lossless", kept(plain["user"]),
               kept(ours["user"]))
        for threads in (1, 4):
            cost = took(ours[f"fast-{threads}--lossless"]) / took(ours[f"fast-{threads}"])
            yield (f"--lossless over streaming, to tmpfs, {threads} thread(s)", "",
                   f"{cost - 1:+.1%}")
        before, after = took(plain["filtered"]), took(ours["filtered"])
        yield ("Run time with a filter that matches nothing", f"{before:.3f} s",
               f"{after:.3f} s ({after / before - 1:+.1%})")

    for ring in ("4M", "64M"):
        yield (f"Longest time with interrupts off, ring of {ring}", "",
               longest_with_interrupts_off(name, ring))


def rows(record):
    """Yield what was measured, stock's figure and ours."""
    for name in ("clusters", "mobile"):
        for title, *figures in board_rows(name):
            yield f"{name}: {title}", *figures

    spe = f"-e arm_spe/jitter=0/u -c 256 --per-thread -- {LOOP} {CALLS}"
    trbe = f"-e cs_etm//u -- {LOOP} {CALLS}"
    with (run(f"RECORDER=perf-stock; slowly spe {spe}; slowly trbe {trbe}",
              "--board", "armv9", stock=True) as plain,
          run(f"record all -m,64M {spe}; slowly spe --lossless {spe}\n"
              f"slowly trbe --lossless {trbe}", "--board", "armv9") as ours):
        yield ("armv9: Kept of TRBE's trace with a 20 MB/s pipe", kept(plain["trbe"]),
               kept(ours["trbe"]))
        before, after, whole = (
            recording.script("--itrace=i1i", "-F", "ip,sym").stdout.count("callloop")
            for recording in (plain["spe"], ours["spe"], ours["all"]))
        yield ("armv9: Kept of SPE's samples with that pipe", f"{before / whole:.1%}",
               f"{after / whole:.1%}")

    recordings = record(f"""
        {DEMO} >/dev/null
        for option in "" -z; do
            start=${{EPOCHREALTIME/./}}
            record demo$option -N -B --lossless $option -e cs_etm//u -- sh -c '{DEMO} >/dev/null'
            echo took $((${{EPOCHREALTIME/./}} - start)) >>demo$option.log
        done
    """, "--icount")
    size = recordings["demo"].path.stat().st_size
    rate = size / (took(recordings["demo-z"]) - took(recordings["demo"])) / 1e6
    yield ("-z on the demo's trace", "1.0x",
           f"{size / recordings['demo-z'].path.stat().st_size:.1f}x, {rate:.0f} MB/s")
