# SPDX-License-Identifier: GPL-2.0
"""Fixtures for running things on the board, and the rule that a skip is a failure."""

import collections
import os

import pytest
from commands import ROOT, checked


@pytest.fixture(scope="session")
def build():
    """The build folder, with everything in it current."""
    if not os.environ.get("VM_NO_BUILD"):
        checked([ROOT / "scripts/build", "all"], 0)
    return (ROOT / "build").resolve()


@pytest.fixture(scope="session")
def vm(build):
    """vm(script, "--stock", ..., share=folder): run a bash script in the guest."""
    def run(script, *options, share=None, status=0, timeout=600):
        return checked([ROOT / "scripts/vm", "--timeout", str(timeout), *map(str, options),
                        *(["--share", share] if share else []), "--", "bash", "-ec", script],
                       status, env={**os.environ, "VM_NO_BUILD": "1"})
    return run


@pytest.fixture(scope="session")
def host_perf(build):
    """host_perf("script", "-i", file, ..., stock=True): read a guest's recording, natively."""
    def run(tool, *arguments, stock=False, status=0):
        return checked([build / "bin" / ("perf-stock" if stock else "perf"), tool, "--force",
                        "--symfs", build / "guest", *map(str, arguments)],
                       status, env={**os.environ, "PERF_CONFIG": os.devnull})
    return run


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
