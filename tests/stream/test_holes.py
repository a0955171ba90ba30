# SPDX-License-Identifier: GPL-2.0
"""Every hole in a trace has an error in its place, whatever the schedule."""

import random
import re
import signal

import pytest
from helpers import board
from helpers.guest import LOOP
from helpers.holes import holes

STOP, CONTINUE = f"signal:{signal.SIGSTOP:d}", f"signal:{signal.SIGCONT:d}"
EVENTS = ["stream", "stream", "stream_period=3000", "stream_period=200", "contextid"]

# A second session, whose task runs each time that a line is written to /tmp/rival
RIVAL = f"""
    mkfifo /tmp/rival /tmp/ready
    exec 5<>/tmp/rival
    rival() {{
        perf record -q -N -B -o /dev/null -e cs_etm//u -m,64K -- sh -c 'echo >/tmp/ready
            while read line && [ $line != end ]; do {LOOP} 20000; done' <&5 &
        read </tmp/ready
    }}
"""


def online(cpu, state):
    return f"/sys/devices/system/cpu/cpu{cpu}/online={state}"


def schedule(seed):
    """A script that records blocks under the name of the seed."""
    rng = random.Random(seed)
    mode = rng.choice(["", "", "", "--per-thread", "-a --synth=no"])
    has_rival = rng.random() < 0.3
    steps, offline = [], set()
    for _ in range(24):
        cpu = rng.randrange(4)
        kind = rng.choice(["move"] * 5 + ["stall"] * 2 +
                          ["read", "hotplug", "threads", "rival", "sleep"])
        if kind == "move" and cpu not in offline:
            steps.append(f"cpu:{cpu}")
        elif kind in ("stall", "read"):
            steps += [STOP] if kind == "stall" else [CONTINUE, "sleep:5"]
        elif kind == "hotplug" and cpu:
            steps.append(online(cpu, int(cpu in offline)))
            offline ^= {cpu}
        elif kind == "threads" and mode != "--per-thread":
            steps.append(f"threads:{rng.choice([1, 4, 20])}")
        elif kind == "rival" and has_rival:
            steps += ["/tmp/rival=run", "sleep:1"]
        elif kind == "sleep":
            steps.append(f"sleep:{rng.choice([2, 1200])}")
        steps.append(f"run:{rng.choice([1, 1, 3, 3, 10, 60])}")
    steps += [CONTINUE, *(online(cpu, 1) for cpu in sorted(offline))]

    return "\n".join([
        "rival" * has_rival,
        f"record {seed} -e cs_etm/{rng.choice(EVENTS)}/u -m,{rng.choice([16, 64, 256])}K {mode}"
        f" -- /share/blocks {' '.join(steps)}",
        "echo end >&5; wait" * has_rival, ""])


@pytest.fixture
def record_blocks(build, tmp_path):
    board.install_programs(tmp_path, "blocks.c")
    return lambda script, *options: board.record(tmp_path, script, "--icount", *options)


def check_schedules(record_blocks, seeds, *options):
    recordings = record_blocks(RIVAL + "".join(map(schedule, seeds)), *options)
    found = {seed: holes(recordings[str(seed)]) for seed in seeds}
    assert {seed: unflagged for seed in seeds
            if (unflagged := [hole for hole in found[seed] if not hole.flagged])} == {}
    assert sum(map(bool, found.values())) >= len(seeds) / 2, "these schedules lose too little"
    assert all("cs_etm: " in recordings[str(seed)].log for seed in seeds if found[seed])


@pytest.mark.parametrize("topology", ["clusters", "sockets", "partial"])
def test_random_schedules(record_blocks, topology):
    first = {"clusters": 0, "sockets": 100, "partial": 200}[topology]
    check_schedules(record_blocks, range(first, first + 6), "--board", topology)


@pytest.mark.stress
@pytest.mark.parametrize("topology", ["clusters", "sockets", "partial", "mobile", "catu", "armv9"])
def test_many_random_schedules(record_blocks, topology):
    check_schedules(record_blocks, range(1000, 1040), "--board", topology)


@pytest.mark.stress
def test_random_schedules_on_the_debug_kernel(record_blocks):
    check_schedules(record_blocks, range(6), "--debug")


@pytest.mark.stress
@pytest.mark.parametrize("scope", ["", "-a --synth=no"], ids=["task", "all-cpus"])
@pytest.mark.parametrize("topology", ["clusters", "sockets"])
def test_more_threads_than_cpus_that_really_run_at_once(build, tmp_path, topology, scope):
    board.install_programs(tmp_path, "blocks.c")
    recording = board.record(tmp_path, f"""
        record run -e cs_etm/stream/u -m,512K --realtime 1 {scope} -- \
            sh -c '/share/blocks threads:1000 & /share/blocks threads:1000; wait'
    """, "--board", topology)["run"]
    # Whether a buffer wraps depends on the host. Nothing else may lose trace.
    found = holes(recording)
    assert all(hole.flagged for hole in found)
    assert not found or recording.counter("wraps") + recording.counter("overruns")
    assert recording.counter("swaps") > 20 and len(recording.output.splitlines()) == 6
    assert sum(len(hole.blocks) for hole in found) < 6000


def test_staged_losses(record_blocks):
    hops = " cpu:1 run:3 cpu:0 run:3" * 10
    recordings = record_blocks(f"""
        stream="-e cs_etm/stream/u"
        record whole $stream -- /share/blocks threads:20 {hops}
        record one-full-ring $stream -m,256K -- \
            /share/blocks cpu:0 {STOP} run:200 {hops} {CONTINUE} sleep:100 run:3
        record at-the-end $stream -m,64K -- /share/blocks cpu:0 run:3 {STOP} run:200 {CONTINUE}
        record not-streamed -e cs_etm//u -m,64K -- \
            /share/blocks cpu:0 {STOP} {" run:1 sleep:1" * 60} {CONTINUE} sleep:50 run:3
        record no-room-for-records $stream -m 1,1M -- \
            /share/blocks cpu:0 run:3 sleep:50 {STOP} {" run:1 sleep:1" * 100} {CONTINUE} sleep:50 \
                run:3 {STOP} {" run:1 sleep:1" * 100} {CONTINUE}
    """)
    found = {name: holes(recording) for name, recording in recordings.items()}
    assert found.pop("whole") == [] and "cs_etm: " not in recordings["whole"].log
    assert len(found["one-full-ring"]) >= 10
    assert {name: {hole.flagged for hole in of_one} for name, of_one in found.items()} == \
        dict.fromkeys(found, {True})
    for name in found:
        assert "perf did not read it in time" in recordings[name].log
        assert "larger" not in recordings[name].log

    # A block makes between 1 and 4 KiB of trace.
    missing = sum(len(hole.blocks) for hole in found["at-the-end"])
    dropped = int(re.search(r"At least (\d+) KiB", recordings["at-the-end"].log)[1])
    assert missing < dropped < 4 * missing


def test_a_task_that_returns_to_a_trbe_whose_ring_is_full(record_blocks):
    visits = " cpu:1 run:2 cpu:0 run:2" * 3
    steps = f"cpu:0 run:3 {STOP} run:100 {visits} {CONTINUE} sleep:50 run:20 {visits} cpu:1 run:2"
    recordings = record_blocks(f"""
        record all-cpus -e cs_etm/stream/u -m,64K -a --synth=no -- /share/blocks {steps}
        record not-streamed -e cs_etm/stream=0/u -m,64K -- /share/blocks {steps}
        mkfifo /tmp/go
        record another-task -e cs_etm/stream=0/u -m,64K -- sh -c '
            (read line </tmp/go; exec /share/blocks {visits} cpu:1 run:2) &
            exec /share/blocks cpu:0 run:3 {STOP} run:100 /tmp/go=go sleep:200 {CONTINUE}'
    """, "--board", "armv9")
    for name, recording in recordings.items():
        found = holes(recording)
        assert len(found) >= 4 and all(hole.flagged for hole in found), name

    # Once the CPU has room again, the visits are whole, and there is no error among them.
    lines = recordings["all-cpus"].script("--itrace=re", "-F", "ip,sym").stdout
    assert lines.rpartition("Lost trace data")[2].count("mark_begin") >= 14


def test_threads_on_one_trbe_have_no_gap_for_the_full_ring_of_another(record_blocks):
    recording = record_blocks(f"""
        record run -e cs_etm/stream/u -m,256K -- /share/blocks cpu:1 {STOP} run:400 cpu:0 \
            {online(1, 0)} {"threads:2 " * 4} {CONTINUE}
    """, "--board", "armv9", "--cpus", 2)["run"]
    assert {gap.cpu for gap in recording.gaps()[0]} == {1}


def test_all_cpus_with_a_late_sync_and_with_no_etm(record_blocks):
    check_schedules(record_blocks, [1008, 1031], "--board", "partial")
