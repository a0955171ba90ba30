# SPDX-License-Identifier: GPL-2.0
"""Call stacks from the trace equal the program's own backtraces."""

import re

import pytest
from helpers import board, decoders

NAMES = ["user", "kernel", "wide", "unstreamed"]
PROGRAM = range(0x400000, 0x500000)


@pytest.fixture(scope="module")
def recordings(build, tmp_path_factory):
    share = tmp_path_factory.mktemp("stacks")
    board.compile_program("stacks.c", share / "stacks", "-no-pie")
    return board.record(share, """
        /share/stacks >/dev/null
        record user -e cs_etm/stream_period=200/u -- /share/stacks
        record kernel -e cs_etm/stream/ --kcore -m,16M -- /share/stacks
        record wide -e cs_etm/stream/u -a --synth=no -m,16M -- /share/stacks
        record unstreamed -e cs_etm//u -- /share/stacks
    """, "--icount")


def traced_stacks(recording, **options):
    """At each call of probe(), the return addresses in the program, from show()'s on."""
    text = recording.script("--itrace=i1ig64", "-F", "ip,sym", "--symbols", "probe",
                            **options).stdout
    stacks = [[int(line.split()[0], 16) for line in sample.strip().splitlines()]
              for sample in text.split("\n\n") if sample.strip()]
    return [[address for address in stack[2:] if address in PROGRAM] for stack in stacks]


@pytest.mark.parametrize("name", NAMES)
def test_stacks_equal_backtraces(recordings, name):
    own = [line.split() for line in recordings[name].output.splitlines()]
    assert len(own) == 13
    assert [(way, [f"{address:x}" for address in stack])
            for (way, *_), stack in zip(own, traced_stacks(recordings[name]), strict=True)] == \
        [(way, stack) for way, *stack in own]


def test_on_stock_they_end_at_the_last_system_call(recordings):
    assert traced_stacks(recordings["user"], stock=True)[0] == []


def depths(text, function):
    return [len(found[1]) // 4 for found in
            re.finditer(rf"(?m)^.* call .*\t( *){function} *$", text)]


def test_call_trace_nests_by_the_stack(recordings):
    text = recordings["user"].script("--call-trace", "-F", "+flags").stdout
    main = depths(text, "below")[0] - 1
    assert depths(text, "wear") == [main + 7]
    assert depths(text, "probe")[0] == main + 9
    assert depths(text, "probe")[-1] == main + 2


def test_a_plt_is_a_jump(recordings):
    text = recordings["user"].script("--itrace=b", "-F", "flags,ip,sym").stdout
    assert set(re.findall(r"(?m)^ *(jmp|return) +\w+ qsort@plt", text)) == {"jmp"}


def test_graph_function_shows_one_call_to_its_end(recordings):
    text = recordings["user"].script("--call-ret-trace", "--graph-function", "wear").stdout
    assert len(re.findall(r"(?m)^.* call .*\t *usleep@plt", text)) == 16
    assert re.search(r" return .*\t *wear *\n\Z", text) and "tail_caller" not in text


def test_both_decoders_agree(recordings):
    for recording in recordings.values():
        assert decoders.compare_scripts(recording, "--itrace=i997icge")
