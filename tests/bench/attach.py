# SPDX-License-Identifier: GPL-2.0
"""Attaching to a process and detaching, on this machine."""

import contextlib
import os
import re
import tempfile
import time
from pathlib import Path

from helpers.board import PROGRAMS
from helpers.commands import BUILD, checked
from helpers.target_process import EVENTS, target

from .timing import medians, speedup

TITLE = "Attaching, natively"
REPEATS = 15


def perf(stock, *arguments, prefix=(), workers=True):
    with tempfile.TemporaryDirectory() as home:
        config = Path(home, "config")
        config.write_text("" if workers else "[core]\nevent-workers = 1\n")
        return checked([*prefix, BUILD / "bin" / ("perf-stock" if stock else "perf"), *arguments],
                       0, cwd=home, env={**os.environ, "HOME": home, "PERF_CONFIG": str(config)})


def open_close_once(stock, pid, iterations=5, workers=True):
    stdout = perf(stock, "bench", "internals", "evlist-open-close", "-e", EVENTS, "-p", pid,
                  "-i", str(iterations), workers=workers).stdout
    return float(re.search(r"took: ([\d.]+) usec", stdout)[1]) / 1e6


def open_close(*arguments):
    return medians(lambda stock: open_close_once(stock, *arguments), REPEATS)


def beside_bare_calls(pid):
    """The times of the system calls alone, and of our perf, on as many workers as it takes."""
    with tempfile.TemporaryDirectory() as folder:
        program = Path(folder, "bare_events")
        checked(["gcc", "-O2", "-pthread", PROGRAMS / "bare_events.c", "-o", program], 0)
        command = [program, str(min(os.cpu_count(), 8)), "5", *os.listdir(f"/proc/{pid}/task")]
        return medians(lambda bare: float(checked(command, 0).stdout) if bare
                       else open_close_once(False, pid), REPEATS)


def attach(stock, pid, **options):
    return perf(stock, "record", "-e", EVENTS, "-p", pid, "--", "true", **options)


def record_time(pid, workers=True):
    def measure(stock):
        start = time.perf_counter()
        attach(stock, pid, workers=workers)
        return time.perf_counter() - start

    return medians(measure, REPEATS)


def peak_memory(pid):
    def measure(stock):
        return int(attach(stock, pid, prefix=["time", "-f", "%M"]).stderr.split()[-1])

    return medians(measure, 3)


@contextlib.contextmanager
def cgroups(number):
    """Yield the names of so many empty ones. This takes root, as perf stat -a does."""
    mount = checked(["findmnt", "-n", "-f", "-t", "cgroup2", "-o", "TARGET"], 0).stdout.strip()
    with contextlib.ExitStack() as stack:
        names = [f"perf-bench-{os.getpid()}-{index}" for index in range(number)]
        for name in names:
            Path(mount, name).mkdir()
            stack.callback(Path(mount, name).rmdir)
        yield names


def stat_time(names):
    def measure(stock):
        start = time.perf_counter()
        perf(stock, "stat", "-a", "-e", EVENTS, "--for-each-cgroup", ",".join(names), "-o",
             os.devnull, "true")
        return time.perf_counter() - start

    return medians(measure, REPEATS)


def rows(_record):
    with cgroups(500) as names:
        yield "`perf stat -a` in each of 500 cgroups", *speedup(*stat_time(names))

    per_fd = {}
    for threads in (3, 110, 1100):
        with target(threads) as pid:
            times = open_close(pid, 5 if threads > 3 else 100)
            yield f"`evlist-open-close`, {threads:,} threads", *speedup(*times)
            yield f"`perf record -p PID -- true`, {threads:,} threads", *speedup(*record_time(pid))
            if threads == 1100:
                bare, ours = beside_bare_calls(pid)
                yield ("The bare system calls in stock's place, 1,100 threads",
                       f"{bare * 1e3:.4g} ms", f"{ours * 1e3:.4g} ms ({ours / bare - 1:+.0%})")
                alone = "1,100 threads, without the workers"
                yield f"`evlist-open-close`, {alone}", *speedup(*open_close(pid, 5, False))
                yield f"`perf record -p PID -- true`, {alone}", *speedup(*record_time(pid, False))
            fds = threads * len(EVENTS.split(",")) * os.cpu_count()
            per_fd[threads] = [seconds / fds * 1e6 for seconds in times], peak_memory(pid)

    for threads in (110, 1100):
        times, (before, after) = per_fd[threads]
        yield (f"`evlist-open-close` for each fd, {threads:,} threads",
               *(f"{micros:.1f} us" for micros in times))
        yield (f"Peak memory of `perf record`, {threads:,} threads", f"{before / 1024:.1f} MiB",
               f"{after / 1024:.1f} MiB ({after / before - 1:+.1%})")

    with target(1100, busy=os.cpu_count()) as pid:
        busy = "1,100 threads, one busy for each CPU"
        yield f"`evlist-open-close`, {busy}", *speedup(*open_close(pid, 1))
        yield f"`perf record -p PID -- true`, {busy}", *speedup(*record_time(pid))
