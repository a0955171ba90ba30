# SPDX-License-Identifier: GPL-2.0
"""How long the host takes to decode CoreSight trace. Stock and patched read the same files."""

import os
import re
import subprocess
import time

from helpers import decoders
from helpers.commands import BUILD, checked
from helpers.guest import LOOP

from .timing import cpu_seconds

TITLE = "CoreSight decoding on the host, of trace from the emulated board"
DEMO = "objdump -d /usr/bin/gzip"
REPEATS = 5
SAMPLE_INTERVAL = 0.01

SCRIPT = f"""
    stream() {{ record $1 -e cs_etm/stream/$2 -- "${{@:3}}"; }}
    stream demo u {DEMO}
    stream python u python3 -c 'import argparse, json; json.dumps([str(n) for n in range(2000)])'
    stream threads u {LOOP} 1500000 4
    record kernel -e cs_etm/stream/k --kcore -- ls -lR /sys
"""
LONG_SCRIPT = f"""
    perf record -q -o long.data -e cs_etm/stream/u -m,16M -- \
        sh -c 'for i in $(seq 10); do {DEMO} >/dev/null; done'
"""

REPORT, SPARSE = ["report", "--stdio"], ["report", "--stdio", "--itrace=i1000i"]
HARDER = {"python": "Python", "threads": "four threads on one sink", "kernel": "kernel trace"}


def start(recording, arguments, stock=False, config=os.devnull):
    """Stock's inject has no --symfs, so both take its files from a build-ID cache."""
    tool, *rest = map(str, arguments)
    symfs = recording.symfs if tool != "inject" else []
    return subprocess.Popen(
        [BUILD / "bin" / ("perf-stock" if stock else "perf"), "--buildid-dir",
         recording.path.with_name("cache"), tool, "--force", "-i", recording.path, *symfs, *rest],
        stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL,
        env={**os.environ, "PERF_CONFIG": str(config)})


def run(*arguments, **options):
    assert start(*arguments, **options).wait() == 0


def best(measure):
    """Once is enough where it takes long."""
    first = measure()
    return first if first > 10 else min(first, *(measure() for _ in range(REPEATS - 1)))


def cpu_time(recording, arguments, **options):
    return best(lambda: cpu_seconds(lambda: run(recording, arguments, **options)))


def wall_time(recording, threads):
    began = time.monotonic()
    run(recording, REPORT, config=decoders.config(recording.path.parent, threads=threads))
    return time.monotonic() - began


def peak_anonymous_megabytes(recording):
    process, peak = start(recording, REPORT), 0
    while process.poll() is None:
        with open(f"/proc/{process.pid}/status") as status:
            peak = max([peak, *map(int, re.findall(r"RssAnon:\s+(\d+)", status.read()))])
        time.sleep(SAMPLE_INTERVAL)
    return peak / 1e3


def megabytes(recording):
    path = recording.path
    return (path / "data" if path.is_dir() else path).stat().st_size / 1e6


def compare(title, recording, arguments):
    before, after = (cpu_time(recording, arguments, stock=stock) for stock in (True, False))
    return (f"{title}, {megabytes(recording):.0f} MB", f"{before:.1f} s",
            f"{after:.2f} s ({before / after:.3g}x, {megabytes(recording) / after:.0f} MB/s)")


def fill_build_id_cache(recording):
    maps = recording.script("--no-itrace", "--show-mmap-events").stdout
    for file in set(re.findall(r"(?m)r-xp /(\S+)$", maps)):
        checked([BUILD / "bin/perf", "--buildid-dir", recording.path.with_name("cache"),
                 "buildid-cache", "--add", BUILD / "guest" / file], 0)


def middle_percent(recording):
    times = re.findall(r"(\d+\.\d+):", recording.script("--itrace=i100000i", "-F", "time").stdout)
    return f"{times[len(times) // 2]},{times[len(times) * 51 // 100]}"


def rows(record):
    recordings = record(SCRIPT, "--icount")
    demo = recordings["demo"]
    fill_build_id_cache(demo)

    yield compare("`perf report`, the demo", demo, REPORT)
    yield compare("`perf report --itrace=i1000i`", demo, SPARSE)
    yield compare("`perf inject --itrace=i1000il64 --strip`", demo, [
        "inject", "--itrace=i1000il64", "--strip", "-o", demo.path.with_suffix(".injected")])
    yield compare("`perf script --itrace=b`", demo, ["script", "--itrace=b"])
    yield compare("`perf script --time`, 1% of the run", demo,
                  ["script", "--itrace=b", "--time", middle_percent(demo)])

    for view in ("slowest", "timeline"):
        seconds = cpu_time(demo, ["calls", view, "-o", os.devnull])
        yield f"`perf calls {view}`, every call of the demo", "", f"{seconds:.2f} s"

    for name, title in HARDER.items():
        yield compare(f"`perf report`, {title}", recordings[name], REPORT)
        yield compare(f"`perf report --itrace=i1000i`, {title}", recordings[name], SPARSE)

    long = record(LONG_SCRIPT, "--icount")["long"]
    size = f"{megabytes(long):.0f} MB"
    one, two = (best(lambda: wall_time(long, threads)) for threads in (1, 2))
    yield (f"`perf report` of {size}, wall time on one thread and on two", "",
           f"{one:.2f} s, {two:.2f} s ({one / two:.2f}x)")
    yield (f"CPU time for each MB, of the demo and of {size}", "",
           ", ".join(f"{cpu_time(each, REPORT) / megabytes(each) * 1e3:.1f} ms"
                     for each in (demo, long)))
    yield (f"Anonymous memory, for the demo and for {size}", "",
           ", ".join(f"{peak_anonymous_megabytes(each):.0f} MB" for each in (demo, long)))
