# SPDX-License-Identifier: GPL-2.0
"""ETR streaming beside stock. Guest times are under icount, at 2 ns an instruction."""

import re

from helpers.guest import LOOP

from . import plot

TITLE = "ETR streaming, on the emulated board"
TOTAL_CALLS = 2_400_000
THREADS = [1, 4, 8]
SCOPES = {"default": "", "system-wide": "-a --synth=no"}
PROGRAM = "gzip -c /tmp/input"
REPEATS = 3

COST_SCRIPT = f"""
    tracing=/sys/kernel/tracing
    {LOOP} 1
    head -c 800000 /usr/bin/perf >/tmp/input
    timed='TIMEFORMAT=%3R; for i in {{1..{REPEATS}}}; do time {PROGRAM} >/dev/null; done 2>&1'
    taskset -c 1 bash -c "$timed" >/dev/null
    for scope in {" ".join(f"'{name} {options}'" for name, options in SCOPES.items())}; do
        set -- $scope
        record time-$1 -e $event "${{@:2}}" -- taskset -c 1 bash -c "$timed"
        $RECORDER record -o /dev/null -e $event "${{@:2}}" -- taskset -c 1 bash -c "$timed" \
            >time-$1.discarded 2>/dev/null
    done

    # traced NAME EVENTS PERF-RECORD-ARGS...: record, and keep ftrace's view of it
    traced() {{
        echo >$tracing/trace
        echo $2 >$tracing/set_event
        record "$1" -e $event "${{@:3}}"
        echo >$tracing/set_event
        cat $tracing/trace >"$1.trace"
    }}
    echo 16384 >$tracing/buffer_size_kb
    for threads in 1 4; do
        traced swap-$threads 'ipi:ipi_entry ipi:ipi_exit' -- {LOOP} 500000 $threads
    done
"""

GUEST_SCRIPT = f"""
    {LOOP} 1
    for threads in {" ".join(map(str, THREADS))}; do
        record share-$threads -e $event -- {LOOP} $(({TOTAL_CALLS} / threads)) $threads
    done

    record roomy -e $event -m,32M -- {LOOP} {TOTAL_CALLS}

    record plot -e $event -- {LOOP} 10000000

    {COST_SCRIPT}
    for ring in 4M 128K; do
        traced memory-$ring 'kmem:kmalloc dma:dma_alloc_pages dma:dma_map_phys' -m,$ring -- true
    done
"""

# More trace than the guest has memory, written to the host. A ring needs an ETR buffer of its own
# size, so 64M is the largest that fits.
LONG_CALLS, LONG_MEMORY_MIB = 60_000_000, 208
LONG_RINGS = {"stock": "64M", "patched": "4M"}


def share_decoded(recording, stock):
    return f"{100 * sum(recording.calls(stock=stock)[0]) / TOTAL_CALLS:.1f}%"


def instructions_in_loop(recording, period, stock):
    samples = recording.script(f"--itrace=i{period}i", "-F", "ip,sym", stock=stock).stdout
    return period * samples.count("callloop")


def long_run(record, whole):
    """whole has all of a run of TOTAL_CALLS, and so gives the instructions in a call."""
    expected = round(instructions_in_loop(whole, 1009, False) / TOTAL_CALLS) * LONG_CALLS
    shares = []
    for name, ring in LONG_RINGS.items():
        stock = name == "stock"
        recorder, event = ("perf-stock", "cs_etm//u") if stock else ("perf", "cs_etm/stream/u")
        run = record(f"{recorder} record -N -B -o long.data -e {event} --per-thread -m,{ring} -- "
                     f"{LOOP} {LONG_CALLS}", "--icount", "--append", f"mem={LONG_MEMORY_MIB}M",
                     *["--stock"] * stock)["long"]
        shares.append(f"{instructions_in_loop(run, 10007, stock) / expected:.1%}, ring of {ring}")

    return (f"Instructions decoded, {run.path.stat().st_size >> 20} MiB of trace with "
            f"{LONG_MEMORY_MIB} MiB of memory", *shares)


def seconds(text):
    return min(map(float, text.split()))


def longest_swap(recording):
    entered, longest = {}, 0.0
    for cpu, at, edge in re.findall(r"\[(\d+)\] \S+ +([\d.]+): ipi_(entry|exit): \(IRQ work",
                                    recording.path.with_suffix(".trace").read_text()):
        if edge == "entry":
            entered[cpu] = float(at)
        elif cpu in entered:
            longest = max(longest, float(at) - entered[cpu])
    return f"{longest * 1e6:.0f} us"


def driver_memory(recording):
    trace = recording.path.with_suffix(".trace").read_text()
    sizes = re.findall(r"(?:kmalloc: call_site=(?:tmc|etm|coresight)_.* bytes_alloc|"
                       r"dma_\w+: \S+\.etr .* size)=(\d+)", trace)
    return f"{sum(map(int, sizes)) / 1024:.1f} KiB"


def cost_on_mobile(record):
    """There the clock counts cache maintenance too, and flushes take time."""
    plain = record(f"RECORDER=perf-stock event=cs_etm//u\n{COST_SCRIPT}", "--icount", "--stock",
                   "--board", "mobile", "--expect-errors")
    stream = record(f"RECORDER=perf event=cs_etm/stream/u\n{COST_SCRIPT}", "--icount",
                    "--board", "mobile")
    for title, *figures in cost(plain, stream):
        yield f"On mobile: {title}", *figures


def cost(plain, stream):
    for scope in SCOPES:
        for output, suffix in (("/dev/null", ".discarded"), ("tmpfs", ".out")):
            before, after = (seconds(run[f"time-{scope}"].path.with_suffix(suffix).read_text())
                             for run in (plain, stream))
            yield (f"gzip's run time, {scope}, output to {output}", f"{before:.3f} s",
                   f"{after:.3f} s ({after / before - 1:+.1%})")

    for threads in (1, 4):
        yield f"Longest swap, {threads} thread(s)", "", longest_swap(stream[f"swap-{threads}"])


def rows(record):
    """Yield what was measured, stock's figure and ours."""
    plain = record(f"RECORDER=perf-stock event=cs_etm//u\n{GUEST_SCRIPT}", "--icount", "--stock")
    stream = record(f"RECORDER=perf event=cs_etm/stream/u\n{GUEST_SCRIPT}", "--icount")

    plot.trace_kept(plain["plot"], stream["plot"])

    yield long_run(record, stream["share-1"])
    yield ("Instructions decoded, 1 thread, a ring of 32M that holds the run",
           share_decoded(plain["roomy"], True), share_decoded(stream["roomy"], False))
    for threads in THREADS:
        name = f"share-{threads}"
        yield (f"Instructions decoded, {threads} thread(s)", share_decoded(plain[name], True),
               share_decoded(stream[name], False))

    yield from cost(plain, stream)
    yield from cost_on_mobile(record)

    for ring in ("4M", "128K"):
        yield (f"Driver memory, AUX ring of {ring}",
               *(driver_memory(run[f"memory-{ring}"]) for run in (plain, stream)))
