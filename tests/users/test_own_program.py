# SPDX-License-Identifier: GPL-2.0
"""From a folder with a program and its library to perf report, in two commands."""

import os
import re

import pytest
from helpers.commands import BUILD, ROOT, checked

LIBRARY = """#include <time.h>
long tell_time(void)
{
    struct timespec now;

    return clock_gettime(CLOCK_MONOTONIC, &now) + now.tv_nsec;
}
"""
PROGRAM = """#include <stdio.h>
long tell_time(void);
int main(int argc, char **argv)
{
    for (int i = 0; i < 30000; i++)
        tell_time();
    return puts(argv[1]) < 0 ? 1 : 7;
}
"""


def run(folder, *command, status=0):
    return checked(command, status, cwd=folder, env={
        **os.environ, "HOME": str(folder), "VM_NO_BUILD": "1", "PERF_CONFIG": os.devnull,
        "XDG_STATE_HOME": os.environ.get("XDG_STATE_HOME", os.path.expanduser("~/.local/state"))})


def test_the_report_has_symbols_source_lines_and_the_vdso(build, tmp_path):
    """The library has no build ID, so only its path can find it."""
    work = tmp_path / "my work"
    (work / "lib").mkdir(parents=True)
    (work / "clock.c").write_text(LIBRARY)
    (work / "main.c").write_text(PROGRAM)
    compiler = ["aarch64-linux-gnu-gcc", "-O2", "-g"]
    run(work, *compiler, "-shared", "-fPIC", "-Wl,--build-id=none", "clock.c",
        "-o", "lib/libclock.so")
    run(work, *compiler, "main.c", "-Llib", "-lclock", "-o", "program")

    result = run(tmp_path, ROOT / "scripts/record", "my work", "--", "./program", "a  $b", status=7)
    assert result.stdout == "a  $b\n" and not list(work.glob(".record-*"))

    report = run(tmp_path, BUILD / "bin/perf", "report", "--stdio", "--itrace=i1i",
                 "--sort", "dso,symbol,srcline")
    assert report.stderr == ""
    for line in (r"program +\[\.\] main +main\.c:\d", r"libclock\.so +\[\.\] tell_time +clock\.c:6",
                 r"libc\.so\.6 +\[\.\] \w*clock_gettime\S* +clock_gettime\.c:\d",
                 r"\[vdso\] +\[\.\] __kernel_clock_gettime"):
        assert re.search(line, report.stdout), line


@pytest.mark.parametrize("arguments, message", [
    (["."], "give the command after --"), (["missing", "--", "true"], "is not a folder"),
    (["/usr/bin", "--", "true"], "the guest has its own"),
    ([".", "-o", "data", "--", "true"], "give -o before the folder"),
    ([BUILD / "bin", "--", "./perf"], "is not an arm64 program"),
    (["-o", "missing/data", ".", "--", "true"], "there is no folder for")])
def test_bad_arguments(build, tmp_path, arguments, message):
    assert message in run(tmp_path, ROOT / "scripts/record", *arguments, status=2).stderr
