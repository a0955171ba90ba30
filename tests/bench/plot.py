# SPDX-License-Identifier: GPL-2.0
"""The plot of the trace that is kept over the length of a run."""

import re

import matplotlib
from helpers.commands import BUILD
from matplotlib.figure import Figure

PERIOD = 100_000
PATH = BUILD / "bench/trace-kept.svg"


def _curve(recording, stock):
    """Milliseconds since the exec, and the millions of instructions decoded by then."""
    text = recording.script(f"--itrace=i{PERIOD}i", "-F", "time,event", "--show-task-events",
                            stock=stock).stdout
    start = float(re.search(r"([\d.]+): +PERF_RECORD_COMM exec", text)[1])
    times = sorted(1e3 * (float(at) - start) for at in re.findall(r"([\d.]+): +instr", text))
    return [0, *times], [count * PERIOD / 1e6 for count in range(len(times) + 1)]


def trace_kept(plain, stream):
    figure = Figure(figsize=(7, 3.5), layout="constrained")
    axes = figure.subplots()
    axes.step(*_curve(stream, False), where="post", label="Patched: cs_etm/stream/u")
    axes.step(*_curve(plain, True), where="post", label="Stock: cs_etm//u", linestyle="--")
    axes.set(title="Trace kept over one run, on the emulated board",
             xlabel="Time since the program started (ms)", ylabel="Instructions decoded (millions)")
    axes.legend()
    PATH.parent.mkdir(exist_ok=True)
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "fixed"}):
        figure.savefig(PATH, metadata=dict.fromkeys(("Creator", "Date", "Format", "Type")))
