# SPDX-License-Identifier: GPL-2.0
"""What every build shares: ccache, parallel make, and telling when sources have changed."""

import functools
import os
import subprocess
from pathlib import Path

from . import paths, steps
from .git import git

CROSS_COMPILE = "aarch64-linux-gnu-"
JOBS = f"-j{len(os.sched_getaffinity(0))}"


@functools.cache
def install_packages(*groups: str) -> None:
    status = subprocess.run([paths.ROOT / "scripts/install-packages", *groups],
                            stdin=subprocess.DEVNULL).returncode
    if status:
        raise SystemExit(status)


def environment(top: Path = paths.BUILD) -> dict[str, str]:
    """Paths under top are hashed as relative ones, so all checkouts and flavours share objects."""
    return {
        "CCACHE_DIR": str(paths.CACHE / "ccache"), "CCACHE_BASEDIR": str(top),
        "CCACHE_NOHASHDIR": "1", "CCACHE_MAXSIZE": "10G",
        # perf names the absolute target for a dependency file, and then does not use it.
        "CCACHE_IGNOREOPTIONS": "-Wp,-MT,*",
        # The caller's "make demo CMD=..." is not meant for upstream's makefiles.
        "MAKEFLAGS": "", "MAKELEVEL": "0", "MAKEOVERRIDES": "",
    }


@functools.cache
def _edited_files(tree: Path) -> list[str]:
    entries = git(tree, "status", "--porcelain", "-z", "--no-renames", "--untracked-files=all")
    return [entry[3:] for entry in entries.split("\0")[:-1]]


def fingerprint(tree: Path, ignore: tuple[str, ...] = ()) -> str:
    """Changes with the tree's files, committed or not. Much quicker than asking make."""
    index = git(tree, "ls-files", "--stage", "--", *(f":!{prefix}" for prefix in ignore))
    edits = [(name, (tree / name).is_file() and (tree / name).read_bytes())
             for name in _edited_files(tree) if not name.startswith(ignore)]
    return steps.digest(index, edits)
