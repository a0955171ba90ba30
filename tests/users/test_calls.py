# SPDX-License-Identifier: GPL-2.0
"""perf calls, against the program's own clock."""

import collections
import decimal
import json
import re

import pytest
from helpers import board, corpus, trace_viewer
from helpers.guest import LOOP, RECORD_SLOWLY

# The program reads its clock a few dozen instructions away, of 2 ns each.
NEAR = 1500

Call = collections.namedtuple("Call", "tid name start end stack cut")


@pytest.fixture(scope="module")
def recordings(build, tmp_path_factory):
    share = tmp_path_factory.mktemp("calls")
    board.install_programs(share, "timed_calls.c", "throttle.c")
    return board.record(share, RECORD_SLOWLY + f"""
        # Three writers, which a file on 9p would mix up
        perf record -q -o /tmp/user.data -e cs_etm/stream/u -k mono -- /share/timed_calls |
            cat >user.out
        mv /tmp/user.data .
        record late -e cs_etm//u -m,64K --snapshot=e -- {LOOP} 100000
        record untimed -e cs_etm/timestamp=0/u --per-thread -- true
        record cycles -e cycles -- true
        slowly stalled --lossless -e cs_etm//u -m,256K -- {LOOP} 500000
    """, "--icount")


@pytest.fixture(scope="module")
def own_times(recordings):
    return sorted(tuple(map(int, line.split())) for line in recordings["user"].output.splitlines())


def events(recording, *options):
    text = recording.perf("calls", "timeline", "-o", "-", *options).stdout
    return json.loads(text, parse_float=lambda micros: int(decimal.Decimal(micros) * 1000))[
        "traceEvents"]


def timeline(recording, *options):
    """The calls in it. This fails unless they nest, and each thread's time only goes on."""
    stacks, last, calls = collections.defaultdict(list), {}, []
    for event in events(recording, *options):
        tid, stack = event["tid"], stacks[event["tid"]]
        if event["ph"] in "BE":
            assert event["ts"] >= last.get(tid, 0)
            last[tid] = event["ts"]
        if event["ph"] == "B":
            stack.append(event)
        elif event["ph"] == "E":
            begin = stack.pop()
            calls.append(Call(tid, begin["name"], begin["ts"], event["ts"],
                              [outer["name"] for outer in stack], "args" in event))
    assert not any(stacks.values())
    return calls


def assert_same_times(recording, found, own):
    interrupts = [call for call in timeline(recording) if call.name == "[interrupt or fault]"]

    def time_between(tid, first, second):
        """An interrupt may come between the program's reading of its clock and the call."""
        return second - first - sum(max(0, min(call.end, second) - max(call.start, first))
                                    for call in interrupts if call.tid == tid)

    assert len(found) == len(own) > 0
    for (tid, start, end), (own_tid, own_start, own_end) in zip(sorted(found), sorted(own)):
        assert tid == own_tid and abs(time_between(tid, own_start, start)) < NEAR
        assert abs(time_between(tid, end, own_end)) < NEAR


def times_of_timed(calls):
    return [(call.tid, call.start, call.end) for call in calls if call.name == "timed"]


def test_the_timeline_has_the_programs_own_times(recordings, own_times):
    calls = timeline(recordings["user"])
    assert len(own_times) == 24
    assert_same_times(recordings["user"], times_of_timed(calls), own_times)
    assert {tuple(call.stack[-2:]) for call in calls if call.name in ("spin", "escape")} == \
        {("run", "timed")}
    assert sum(call.name == "[system call]" and call.end - call.start > 3e6 and
               "usleep" in call.stack for call in calls) == 3


@pytest.mark.stress
def test_chromium_reads_the_same(recordings, own_times, tmp_path):
    """One thread at a time, since it pairs each end with the last beginning of any thread."""
    calls = [call for tid in {own[0] for own in own_times} for call in trace_viewer.read(
        recordings["user"].perf("calls", "timeline", "--tid", tid, "-o", "-").stdout,
        tmp_path / str(tid))]
    assert_same_times(recordings["user"],
                      [(tid, start, end) for tid, _, name, caller, start, end in calls
                       if (name, caller) == ("timed", "run")], own_times)
    assert {"main", "child"} < {thread for _, thread, *_ in calls}


def test_calls_that_are_not_whole_say_so(recordings):
    cut = [call.name for call in timeline(recordings["user"]) if call.cut]
    assert "timed" not in cut and "exit" in cut
    # The child's, which was called before the fork and never returned
    assert cut.count("main") == 1


def test_a_call_from_before_the_trace_is_found_by_its_return(recordings):
    text = recordings["late"].perf("calls", "slowest", "-S", "callloop_thread").stdout
    assert re.match(r" *>[1-9][\d.]+ us  callloop_thread .*\n +from callloop\+", text)
    assert "callloop_thread" in [event["name"] for event in events(recordings["late"], "-d", "1us")
                                 if event["ph"] == "X"]


def test_names_stay_text(recordings):
    """The kernel cuts the last character of one in two."""
    assert {event["args"]["name"] for event in events(recordings["user"])
            if event.get("name") == "thread_name"} == {"main", "child", 'a "b"\\\té12€'}


def test_each_filter(recordings, own_times):
    tid, start, end = own_times[4]
    middle = (start + end) // 2 / decimal.Decimal(10**9)
    calls = timeline(recordings["user"], "-S", "timed", "--tid", tid, "--time",
                     f"{middle:.9f},{middle:.9f}")
    assert_same_times(recordings["user"], times_of_timed(calls), [own_times[4]])
    assert "spin" in [call.name for call in calls]
    assert all(call.name == "timed" or call.stack[0] == "timed" for call in calls)

    assert timeline(recordings["user"], "-d", "0.3ms") == \
        [call for call in timeline(recordings["user"]) if call.end - call.start >= 300_000]


def test_the_slowest(recordings, own_times):
    text = recordings["user"].perf("calls", "slowest", "-S", "timed", "-n", 3).stdout
    found = [(int(tid), int(start.replace(".", "")), int(length.replace(".", "")))
             for length, start, tid in re.findall(
                 r"([\d.]+) us  timed  at ([\d.]+)  in .* \d+/(\d+)\n +from run\+0x", text)]
    assert [length for *_, length in found] == sorted((length for *_, length in found))[::-1]
    assert_same_times(recordings["user"],
                      [(tid, start, start + length) for tid, start, length in found],
                      sorted(own_times, key=lambda own: own[1] - own[2])[:3])


def test_stalls_are_marked(recordings):
    marks = [event["name"] for event in events(recordings["stalled"], "-d", "1ms")
             if event["ph"] == "i"]
    stalls = recordings["stalled"].script("--no-itrace", "--show-stall-events").stdout
    assert len(marks) == stalls.count("stall:") > 0
    assert all(mark.startswith("Stall: waited ") for mark in marks)


def test_gaps_are_marked_and_cut_the_calls_around_them(build, tmp_path):
    recording = corpus.unpack(tmp_path)["v2-overflow"]
    assert [event["name"] for event in events(recording) if event["ph"] == "i"] == \
        [f"Gap: {error}" for error in recording.errors()]
    assert any(call.cut for call in timeline(recording))
    assert "gap(s)" in recording.perf("calls", "slowest").stderr


@pytest.mark.parametrize("name, options, message", [
    ("cycles", ["slowest"], "has no instruction trace"),
    ("untimed", ["slowest"], "has no timestamps"),
    ("user", ["slowest", "-d", "10"], "'10' is not a duration"),
    ("user", ["slowest", "-n", "0"], "--number must be from 1"),
    ("user", ["timeline", "-o", "/dev/full"], "No space left on device"),
    ("user", ["slowest", "timed"], "use -S timed"),
    ("user", [], "Choose slowest or timeline")])
def test_bad_input(recordings, name, options, message):
    result = recordings[name].perf("calls", *options, status=None)
    assert result.returncode and message in result.stderr


def test_it_does_not_write_over_the_recording(recordings):
    recording = recordings["user"]
    result = recording.perf("calls", "timeline", "-o", recording.path, status=None)
    assert "it is the recording" in result.stderr and timeline(recording)


def test_it_says_when_nothing_matches(recordings):
    assert "No call in the trace" in recordings["user"].perf("calls", "slowest", "-S", "x").stderr
