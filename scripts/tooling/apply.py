# SPDX-License-Identifier: GPL-2.0
"""Put the series, or a part of it, on the user's own kernel tree: all of that, or nothing."""

import dataclasses
import re
from pathlib import Path
from typing import Optional

from . import backports, steps
from .commits import Conflict, commit_patches
from .failure import Failure
from .git import git, operation_under_way
from .groups import Groups
from .stored import LINUX


def _release_of(tree: Path) -> str:
    if not (tree / ".git").exists():
        raise Failure(f"'{tree}' is not the top of a git tree. Name that of your kernel.")
    makefile = (tree / "Makefile").read_text() if (tree / "Makefile").is_file() else ""
    found = re.search(r"^VERSION = (\d+)\nPATCHLEVEL = (\d+)$(?:\nSUBLEVEL = (\d+))?", makefile,
                      re.M)
    if not found:
        raise Failure(f"'{tree}' is not a Linux tree: no Makefile there gives a version.")
    version, wanted = found.groups("0"), LINUX.pin().release.split(".")[:2]
    if list(version[:2]) != wanted:
        raise Failure(f"'{tree}' is Linux {'.'.join(version[:2])}, and the series is for "
                      f"{'.'.join(wanted)}.y. 'make rebase' moves it to another version.")
    return ".".join(version)


def _check_clean(tree: Path) -> None:
    if operation_under_way(Path(git(tree, "rev-parse", "--absolute-git-dir", as_user=True)[:-1])):
        raise Failure(f"a rebase, merge, am or bisection is under way in '{tree}'. End it first.")
    if changes := git(tree, "status", "--porcelain", "--untracked-files=no", as_user=True):
        raise Failure(f"'{tree}' has uncommitted changes. Commit or stash them first:\n"
                      + changes.rstrip())


def _subjects(tree: Path) -> set[str]:
    """Those of the recent commits that have not been reverted"""
    subjects: set[str] = set()
    for subject in git(tree, "log", "--max-count=2000", "--reverse", "--format=%s",
                       as_user=True).splitlines():
        if reverted := re.fullmatch(r'Revert "(.*)"', subject):
            subjects.discard(reverted[1])
        subjects.add(subject)
    return subjects


def _chosen(groups: Groups, name: str, missing: set[str]) -> list[str]:
    chosen = groups.with_needs(groups.members(name))
    for extra in groups.extras(name):
        if lacking := [need for need in groups.needs(extra)
                       if need in missing and need not in chosen]:
            steps.say(f"Leaving out {extra}, which needs {', '.join(lacking)}. To add it, apply "
                      f"that too, and then GROUP={name} again.")
        else:
            chosen.append(extra)
    return chosen


def apply(tree: Path, name: Optional[str]) -> int:
    """Return the number of commits that were made. A patch is known by its subject."""
    tree, series = tree.expanduser().resolve(), LINUX.read()
    release, groups = _release_of(tree), Groups(series)
    _check_clean(tree)
    log = _subjects(tree)
    missing = {patch.group for patch in series.patches if patch.subject not in log}
    chosen = _chosen(groups, name, missing) if name else groups.names
    patches = [
        (dataclasses.replace(patch, message=patch.message.partition("\n---\n")[0].rstrip() + "\n"),
         diff) for patch, diff in backports.patches_for(series, release)
        if patch.group in chosen and patch.subject not in log]
    if not patches:
        raise Failure(f"'{tree}' already has {name or 'the series'}. Nothing was changed.")

    try:
        head = commit_patches(tree, "HEAD", patches, as_user=True)
    except Conflict as error:
        raise Failure(f"{error.patch.name} conflicts with '{tree}'. Nothing was changed.\n{error}\n"
                      "'make rebase' merges the series with another release.") from error
    git(tree, "merge", "--ff-only", "--no-overwrite-ignore", "--quiet", head, as_user=True)
    steps.say("Groups: " + ", ".join(dict.fromkeys(patch.group for patch, _ in patches)))
    return len(patches)
