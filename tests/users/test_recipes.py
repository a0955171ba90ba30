# SPDX-License-Identifier: GPL-2.0
"""The commands of docs/recipes.md, as they stand there."""

import json
import os
import re
import shutil

import pytest
from helpers.commands import BUILD, ROOT, checked

pytestmark = pytest.mark.stress

SECTIONS = {title: re.findall(r"(?s)```sh\n(.*?)```", text) for title, text in re.findall(
    r"(?ms)^##? ([^\n]+)\n(.*?)(?=^## |\Z)", (ROOT / "docs/recipes.md").read_text())}

# What makes this machine pass for an arm64 one
STAND_INS = """
    cc() { aarch64-linux-gnu-gcc "$@"; }
    clang() { command clang --target=aarch64-linux-gnu "$@"; }
    perf() {
        if [[ $1 = record ]]; then
            "$RECORD" . "${@:2}" || (($? == 128 + 11))
        else
            command perf "$@"
        fi
    }
"""
# Those of the 2,000 requests, with 10 to 13 characters in each
INSTRUCTIONS_OF_PARSE = r"(?m)^ *194460 +\[\.\] parse"


@pytest.fixture
def run(build, tmp_path):
    def run(script):
        return checked(["bash", "-ec", STAND_INS + script], 0, cwd=tmp_path, env={
            **os.environ, "HOME": str(tmp_path), "VM_NO_BUILD": "1", "PERF_CONFIG": os.devnull,
            "PATH": f"{BUILD / 'bin'}:/usr/lib/llvm-19/bin:{os.environ['PATH']}",
            "RECORD": str(ROOT / "scripts/record")}).stdout

    shutil.copy(ROOT / "examples/server.c", tmp_path)
    run(*SECTIONS["Recipes"])
    return run


def test_each_recipe_has_a_test():
    assert len(SECTIONS) == 1 + 7


def test_a_slow_request(run, tmp_path):
    assert run(*SECTIONS["Why was that request slow?"]).count(" us  handle_request ") == 3
    events = json.loads((tmp_path / "calls.json").read_text())["traceEvents"]
    assert [event["ph"] for event in events if event["name"] == "grow"] == ["B", "E"]


def test_a_crash(run):
    listing = run(*SECTIONS["The last instructions of the thread that crashed"])
    assert re.search(r"handle_request\n.*bl .*\n(.* remember\n +server\.c:\d+\s.*\n)+\Z", listing)


def test_exact_counts(run):
    output = run(*SECTIONS["Exact counts of calls and instructions"])
    assert re.search(INSTRUCTIONS_OF_PARSE, output)
    assert {"2000 handle_request", "2000 parse", "1 grow"} <= \
        set(map(str.strip, output.splitlines()))


def test_profiles(run, tmp_path):
    output = run(*SECTIONS["A profile for clang and for BOLT"])
    assert re.search(r"(?m)^parse:\d{5,}:", (tmp_path / "server.prof").read_text())
    assert re.search(r"reordering modified layout of [1-9]", output)
    for program in ("server.pgo", "server.bolt"):
        assert run(f"perf record -- ./{program}") == "Served 25780 bytes\n"


def test_one_function(run):
    output = run(*SECTIONS["Trace one function only"])
    assert re.search(INSTRUCTIONS_OF_PARSE, output)
    assert re.findall(r"\[\.\] (\S+)", output) == ["parse"]


def test_false_sharing(run):
    writers = dict(re.findall(r"bytes_served\+(0x\w+) +(\d+):server +\[\.\] parse",
                              run(*SECTIONS["False sharing, with SPE"])))
    assert set(writers) == {"0x0", "0x8"} and len(set(writers.values())) == 2


def test_a_board_and_a_workstation(run, vm, tmp_path):
    on_board, on_workstation = SECTIONS["Record on a board, and decode on a workstation"]
    # perf record would write its data to a pipe.
    vm(f"exec >/dev/null; mv server /tmp; cd /tmp\n{on_board}\ncp perf.data* /share", "--icount",
       share=tmp_path)
    output = run(on_workstation)
    assert re.search(INSTRUCTIONS_OF_PARSE, output) and "__printf_buffer" in output
