# SPDX-License-Identifier: GPL-2.0
"""Upstream's CoreSight tests, unedited, with the unpatched kernel and perf."""

import re

import pytest
from helpers.upstream_tests import TITLES

# Guest time must not depend on the host's load for these. One gives perf a second to start, one
# fails if its workload is preempted, and one if CPUs race for the sink, where stock loses trace.
OPTIONS = {script: ["--icount"]
           for script in ("test_arm_coresight.sh", "callchain.sh", "concurrent_threads.sh")}


def test_no_upstream_test_is_left_out(build):
    folder = build / "stock/linux/tools/perf/tests/shell/coresight"
    assert {script.name for script in folder.glob("*.sh")} == set(TITLES)


@pytest.mark.stress
@pytest.mark.parametrize("script", TITLES)
@pytest.mark.parametrize("board", ["clusters", "mobile", "catu", "armv9"])
def test_upstream(vm, board, script):
    kernel = ["--stock", *["--expect-errors"] * (board == "mobile")]
    # The stock kernel gives up on a slow flush, and loses whole time slices of that test.
    if (board, script) == ("mobile", "concurrent_threads.sh"):
        kernel = []
    result = vm(f"perf-stock test -vv '{TITLES[script]}' 2>&1", *kernel, "--board", board,
                *OPTIONS.get(script, []))
    assert re.search(rf"(?m){TITLES[script]} *: Ok$", result.stdout), result.stdout
    # One of them can skip half of its work and still pass.
    assert not re.search(r"skipping|\[Skip\]", result.stdout), result.stdout
