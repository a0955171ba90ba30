# SPDX-License-Identifier: GPL-2.0
"""What the machine says when it is asked for something that it cannot do."""

import subprocess

import pytest
from helpers.mmio import qemu_command


def run_monitor(command, *lines):
    return subprocess.run([*command, "-monitor", "stdio"], input="\n".join([*lines, "quit\n"]),
                          capture_output=True, text=True, timeout=60)


@pytest.mark.parametrize("machine, options, message", [
    ("virt,coresight=ring", {}, "Valid values are none, clusters, sockets, partial, mobile, catu"),
    ("virt,coresight=sockets,coresight-upper-etr=on", {}, "needs coresight=armv9"),
    ("virt,coresight=armv9,coresight-trf=off", {}, "needs coresight-trf=on"),
    ("virt,coresight=mobile", {}, "needs gic-version 3"),
    ("virt,coresight-trf=maybe", {}, "'coresight-trf' expects 'on' or 'off'"),
    ("virt,coresight-flush-frame=2", {}, "'coresight-flush-frame' expects 'on' or 'off'"),
    ("virt,coresight-overflow=often", {}, "'coresight-overflow' expects"),
    ("virt,coresight-overflow=4294967296", {}, "'coresight-overflow' expects"),
    ("virt,coresight=clusters", {"cpus": 1}, "needs 2 to 16 CPUs"),
    ("virt,coresight=sockets,gic-version=3", {"cpus": 17}, "needs 2 to 16 CPUs"),
    ("virt,coresight=clusters", {"cpu": "cortex-a15"}, "needs an AArch64 CPU"),
    ("virt-6.1,coresight=clusters", {}, "needs virt-6.2 or later"),
])
def test_bad_configuration_is_refused(build, machine, options, message):
    result = run_monitor(qemu_command(build, machine, **options))
    assert result.returncode == 1
    assert message in result.stderr


@pytest.mark.parametrize("machine, present", [("virt", False), ("virt,coresight=sockets", True)])
def test_trace_is_optional_and_blocks_migration(build, machine, present):
    result = run_monitor(qemu_command(build, machine), "info mtree", "info migrate")
    assert result.returncode == 0
    assert ("coresight-etm4" in result.stdout) == present
    assert ("CoreSight devices do not support migration" in result.stdout) == present
