# SPDX-License-Identifier: GPL-2.0
"""Arm SPE: whose the samples are, and how long the host takes to decode them."""

from helpers.guest import LOOP, NOBODY
from helpers.spe_owners import WORKLOAD, ownership

from .timing import cpu_seconds, medians

TITLE = "Arm SPE, recorded on the emulated board"
REPEATS = 9
# Each of four threads makes so many calls for a quarter of a million samples.
CALLS = 2_200_000
USERS = {"user": "no context packets", "root": "context packets"}

SCRIPT = f"""
    mkdir -m 777 /tmp/out
    echo 65536 >/proc/sys/kernel/perf_event_mlock_kb
    # as user|root NAME PERIOD COMMAND...
    as() {{
        local prefix=
        [ $1 = root ] || prefix="{NOBODY}"
        $prefix perf-stock record -q -N -o /tmp/out/data -m,8M -e arm_spe/period=$3/u -- "${{@:4}}"
        mv /tmp/out/data $1-$2.data
    }}
    as user owners 16384 sh -c '{WORKLOAD} & {WORKLOAD}; wait'
    for user in {" ".join(USERS)}; do
        for length in 1 10; do
            as $user $length 1024 {LOOP} $((length * {CALLS})) 4 20000
        done
    done
"""


def rows(record):
    recordings = record(SCRIPT, "--stock", "--icount", "--cpus", 2)

    yield ("Samples with the right task, no context packets",
           *(f"{right / (right + wrong):.1%}" for right, wrong in
             (ownership(recordings["user-owners"], stock) for stock in (True, False))))

    for user, kind in USERS.items():
        for length in (1, 10):
            recording = recordings[f"{user}-{length}"]

            def decode(stock):
                return recording.script("--itrace=i1i", "-F", "tid", stock=stock)

            samples = decode(False).stdout.count("\n")
            before, after = medians(lambda stock: cpu_seconds(lambda: decode(stock)), REPEATS)
            yield (f"Host decode time for each of {samples:,} samples, {kind}",
                   f"{before / samples * 1e9:.0f} ns",
                   f"{after / samples * 1e9:.0f} ns ({after / before:.2f} of stock's)")
