# SPDX-License-Identifier: GPL-2.0
"""The samples that --itrace asks for, their times, and the tools that take them."""

import collections
import decimal
import json
import re

import pytest
from helpers import board, decoders
from helpers.commands import BUILD, checked
from helpers.guest import LOOP
from helpers.recording import Recording

CALLS, FEW = 100_003, 1009

TIMED = f"""
    record interrupted -e cs_etm/stream_period=200/u -- /share/steps {CALLS}
    record monotonic -e cs_etm/stream_period=500/u -k mono -- /share/steps {CALLS}
    record threads -e cs_etm/stream/u -- {LOOP} 20000 6 1000
"""


@pytest.fixture(scope="module")
def share(build, tmp_path_factory):
    share = tmp_path_factory.mktemp("samples")
    board.install_programs(share, "steps.c")
    return share


@pytest.fixture(scope="module")
def recordings(share):
    return board.record(share, TIMED + f"""
        echo -e '#!/bin/sh\\necho " ${{3#*0x}}: ${{4#*0x}}"' >list; chmod +x list
        record few -e cs_etm/stream_period=100/u -- /share/steps {FEW}
        record untimed -e cs_etm/timestamp=0/u -- /share/steps {FEW}
        RECORDER="unshare --time --monotonic 1000 --fork perf" \
            record shifted -e cs_etm//u -k mono -- /share/steps {FEW}
        perf script -i few.data --itrace=b \
            -s /usr/libexec/perf-core/scripts/python/arm-cs-trace-disasm.py -- \
            -d /share/list >few.listing
    """, "--icount")


@pytest.fixture(scope="module")
def without_trf(share):
    other = share.with_name("samples-without-trf")
    other.mkdir()
    board.install_programs(other, "steps.c")
    return board.record(other, TIMED, "--icount", "--machine", "coresight-trf=off")


def branches(recording, **options):
    text = recording.script("--itrace=b", "-F", "flags,ip,sym,symoff,addr", **options).stdout
    return [(" ".join(flags.split()), source, target) for flags, source, target in
            re.findall(r"(?m)^ *([a-z ]+?) +[0-9a-f]+ (\S+) => +\w+ (\S+)", text)]


def times(recording, *arguments):
    text = recording.script("--ns", "-F", "time,ip,sym", *arguments).stdout
    return [(decimal.Decimal(time), symbol)
            for time, symbol in re.findall(r"(?m)^ *(\d+\.\d+): +\w+ (\S+)", text)]


def test_one_sample_for_each_taken_branch_and_none_for_others(recordings):
    def in_step(found):
        return collections.Counter(flags for flags, source, target in found
                                   if "tr " not in flags and
                                   (source.startswith("step+") or target == "step+0x0"))

    found = branches(recordings["interrupted"])
    assert sum("hw int" in flags for flags, _, _ in found) > 5
    assert in_step(found) == {"call": CALLS, "return": CALLS}
    assert in_step(branches(recordings["interrupted"], stock=True)) != in_step(found)


def test_an_interrupt_starts_where_the_program_resumes(recordings):
    found = branches(recordings["interrupted"])
    pairs = [(first[1], second[2]) for first, second in zip(found, found[1:])
             if "hw int" in first[0]]
    assert pairs and all(left == resumed for left, resumed in pairs)


def test_the_disassembly_script_lists_what_ran(recordings):
    # The stand-in for objdump prints the range that it is asked for.
    listing = recordings["few"].path.with_suffix(".listing").read_text()
    listed = [address for start, stop in re.findall(r"(?m)^\t (\w+): (\w+)$", listing)
              for address in range(int(start, 16), int(stop, 16), 4)]
    assert listed == recordings["few"].addresses_in("steps")


def test_insn_trace_has_each_instruction_once(recordings):
    lines = recordings["few"].script("--insn-trace").stdout.splitlines()
    assert len(lines) == len(recordings["few"].addresses())
    assert sum(" step+0x0 " in line for line in lines) == FEW


def test_a_period_in_time(recordings):
    def slots(option):
        text = recordings["interrupted"].script(option, "--ns", "-F", "cpu,time").stdout
        return [(cpu, int(decimal.Decimal(time) * 20000))
                for cpu, time in re.findall(r"(\S+) +(\S+):", text)]

    sampled = slots("--itrace=i50us")
    assert len(sampled) > 30 and sorted(sampled) == sorted(set(slots("--itrace=i1i")))


def test_skipping_the_first_samples(recordings):
    assert recordings["few"].script("--itrace=bs100").stdout.splitlines() == \
        recordings["few"].script("--itrace=b").stdout.splitlines()[100:]


@pytest.mark.parametrize("name, option, message", [
    *(("few", f"b{letter}", f"--itrace={letter} is not supported") for letter in "GLAdxw"),
    ("few", "i100t", "ticks is not supported"), ("untimed", "i10us", "time needs timestamps")])
def test_what_is_not_honoured_says_so(recordings, name, option, message):
    assert message in recordings[name].script(f"--itrace={option}").stderr


@pytest.mark.parametrize("arguments", [[], ["--call-trace"], ["--itrace"]])
def test_the_defaults_give_no_warning(recordings, arguments):
    assert recordings["few"].script(*arguments).stderr == ""


@pytest.mark.parametrize("machine, name, offset, margin_us", [
    ("recordings", "monotonic", 0, 1), ("recordings", "shifted", 1000, 1),
    ("without_trf", "monotonic", 0, 100)])
def test_times_are_the_program_s_own(request, machine, name, offset, margin_us):
    recording = request.getfixturevalue(machine)[name]
    start, end = (decimal.Decimal(time) - offset for time in recording.output.split())
    steps = [time for time, symbol in times(recording, "--itrace=r") if symbol == "step"]
    margin = decimal.Decimal(margin_us) / 10**6
    assert start - margin <= steps[0] and steps[-1] <= end + margin
    assert end - steps[-1] < margin + decimal.Decimal("0.00002")


@pytest.mark.parametrize("machine", ["recordings", "without_trf"])
def test_output_is_in_order(request, machine):
    recording = request.getfixturevalue(machine)["threads"]
    found = [time for time, _ in times(recording, "--itrace=b")]
    assert len(found) > 6 * 20000 and found == sorted(found)


def test_a_time_range(recordings):
    everything = times(recordings["threads"], "--itrace=b")
    start, end = everything[len(everything) // 2][0], everything[len(everything) * 3 // 4][0]
    assert times(recordings["threads"], "--itrace=b", "--time", f"{start},{end}") == \
        [sample for sample in everything if start <= sample[0] <= end]


@pytest.mark.parametrize("name", ["few", "untimed"])
def test_inject_gives_branch_stacks_that_join_up(recordings, tmp_path, name):
    recording = recordings[name]
    recording.perf("inject", "--itrace=i100il16", "--strip", "-o", tmp_path / "out.data")
    injected = Recording(tmp_path / "out.data", symfs=recording.symfs[1])
    lines = injected.script("-F", "ip,sym,brstack").stdout.splitlines()
    assert sum(" step " in line for line in lines) > FEW // 50
    for line in lines:
        entries = [(int(a, 16), int(b, 16)) for a, b in re.findall(r"0x(\w+)/0x(\w+)/", line)]
        assert all(0 <= newer[0] - older[1] < 4096 for newer, older in zip(entries, entries[1:]))


@pytest.mark.parametrize("machine", ["recordings", "without_trf"])
def test_both_decoders_agree(request, machine):
    for name, recording in request.getfixturevalue(machine).items():
        if name == "threads":
            decoders.compare_scripts(recording, "--itrace=i7ibe", "-F", "tid,time,ip,addr,flags")
        else:
            decoders.compare(recording)


def test_conversion_to_json(recordings, tmp_path):
    checked([BUILD / "bin/perf", "data", "convert", "-f", "-i", recordings["few"].path,
             "--to-json", tmp_path / "out.json"], 0)
    assert any(sample["comm"] == "steps"
               for sample in json.loads((tmp_path / "out.json").read_text())["samples"])
