# SPDX-License-Identifier: GPL-2.0
"""perf finds the same instructions as OpenCSD's own lister in the captures of its tarball."""

import collections

import pytest
from helpers.snapshots import Snapshot

# juno-uname-001 comes without any of the code that ran.
FROM_SILICON = ["a57_single_step", "juno-ret-stck", "juno-uname-002", "juno_r1_1"]


def instructions(recording, **options):
    found = collections.defaultdict(list)
    for line in recording.script("--itrace=i1i", "-F", "cpu,ip", **options).stdout.splitlines():
        cpu, address = line.split()
        found[int(cpu.strip("[]"))].append(int(address, 16))
    return dict(found)


@pytest.mark.parametrize("name", FROM_SILICON)
def test_same_instructions(build, tmp_path, name):
    snapshot = Snapshot(f"snapshots/{name}")
    listed = {cpu: [start + 4 * index for start, count in ranges for index in range(count)]
              for cpu, ranges in snapshot.listed(tmp_path).items()}
    assert listed and instructions(snapshot.recording(tmp_path / "perf.data")) == listed


def test_overflows_and_a_wrong_image_are_errors(build, tmp_path):
    def errors(name):
        return Snapshot(f"snapshots/{name}").recording(tmp_path / name).errors()

    assert errors("juno-uname-002").count("Trace unit overflow") >= 42
    assert "Trace could not be decoded" in errors("juno_r1_1")
