# SPDX-License-Identifier: GPL-2.0
"""The series for an older release. patches/RELEASE/ has a diff of each patch that must differ."""

import tempfile
from pathlib import Path

from .failure import Failure
from .git import decode, encode, git
from .stored import LINUX, Patch, Series


def _adapted(patch: Patch, diff: str, backport: Path) -> str:
    with tempfile.TemporaryDirectory() as scratch:
        file = Path(scratch) / patch.name
        file.write_bytes(encode(diff))
        try:
            git(file.parent, "apply", "--whitespace=nowarn", backport)
        except Failure as error:
            raise Failure(f"{backport} no longer fits {patch.name}. Bring it up to date: see "
                          f"docs/series.md.\n{error}") from error
        return decode(file.read_bytes())


def patches_for(series: Series, release: str) -> list[tuple[Patch, str]]:
    patches = []
    for patch, diff in zip(series.patches, series.whole_diffs()):
        backport = (LINUX.patch_dir / release / patch.name).with_suffix(".diff")
        needed = release != LINUX.pin().release and backport.exists()
        patches.append((patch, _adapted(patch, diff, backport) if needed else diff))
    return patches
