# SPDX-License-Identifier: GPL-2.0
"""Fixtures for running things on the board, and two rules.

A skip is a failure, and only a test that is marked as stress may boot a second kernel.
"""

import collections
import functools
import os

import pytest
from helpers import board, commands

KERNELS = ["patched", pytest.param("stock", marks=pytest.mark.stress)]


@pytest.fixture(scope="session")
def build():
    """The build folder, with all that make test needs current."""
    if not os.environ.get("VM_NO_BUILD"):
        commands.checked([commands.ROOT / "scripts/build", "for-test"], 0)
    return commands.BUILD


@pytest.fixture(scope="session")
def vm(build):
    return board.vm


@pytest.fixture(scope="session")
def host_perf(build):
    return commands.host_perf


@pytest.fixture(scope="session")
def record(build, tmp_path_factory):
    """record(script, vm option, ...): run a script, and return its recordings by name."""
    return lambda *arguments: board.record(tmp_path_factory.mktemp("recordings"), *arguments)


@pytest.fixture
def python(build, tmp_path):
    """python(source, vm option, ...): run a program in the guest, and return its output."""
    return functools.partial(board.run_python, tmp_path)


@pytest.fixture(scope="module", params=KERNELS)
def stock(request):
    """The vm options for the stock kernel, on which a test must see its bug. Else empty."""
    return ["--stock", "--expect-errors"] if request.param == "stock" else []


@pytest.fixture(scope="module", params=KERNELS)
def each_kernel(request):
    """The vm options for each kernel in turn, for a test that must pass on both."""
    return ["--stock"] if request.param == "stock" else []


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item):
    # A hook, since a fixture would run after those of wider scope have booted.
    board.other_kernels_allowed = item.get_closest_marker("stress") is not None


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport():
    report = (yield).get_result()
    if report.skipped:
        report.outcome = "failed"
        report.longrepr = f"unexpected skip: {report.longrepr}"


def pytest_unconfigure(config):
    reporter = config.pluginmanager.get_plugin("terminalreporter")
    if reporter:
        count = collections.Counter({name: len(of) for name, of in reporter.stats.items()})
        reporter.write_line(f"{count['passed']} passed, {count['failed'] + count['error']} "
                            f"failed, {count['skipped']} skipped")
