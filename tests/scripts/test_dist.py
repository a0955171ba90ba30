# SPDX-License-Identifier: GPL-2.0
"""The tarball of make dist works where it is unpacked."""

import shutil
import tarfile

from helpers.commands import ROOT


def test_the_tarball_stands_alone(checkout, tmp_path):
    shutil.copy(ROOT / ".gitignore", checkout.root)
    checkout.put_in_groups(all="add-new")
    (checkout.root / "patches/all/cover-letter").write_text("All\n\nText.\n")
    checkout.run("make", "dist")
    with tarfile.open(checkout.root / "build/perf-lossless.tar.gz") as archive:
        archive.extractall(tmp_path / "elsewhere")
    shutil.rmtree(checkout.root)

    checkout.root = tmp_path / "elsewhere/perf-lossless"
    assert not (checkout.root / "build").exists()
    assert sorted(path.name for path in (checkout.root / "export").iterdir()) == \
        ["0001-0-cover-letter-all.txt", "0001-add-new.patch", "0002-extend-new.patch"]
    checkout.series("assemble", "linux")
    assert "hook" in (checkout.root / "build/linux/core.c").read_text()
