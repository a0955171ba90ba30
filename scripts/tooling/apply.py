# SPDX-License-Identifier: GPL-2.0
"""Put the series on the user's own kernel tree: all of it, or nothing."""

import re
import tempfile
from pathlib import Path
from typing import Optional

from .failure import Failure
from .git import git, operation_under_way
from .stored import LINUX, Patch


def _chosen(group: Optional[str]) -> list[tuple[Patch, str]]:
    series = LINUX.read()
    chosen = series.of_group(group) if group else series.patches
    return [(patch, diff) for patch, diff in zip(series.patches, series.whole_diffs())
            if patch in chosen]


def _check(tree: Path) -> None:
    if not (tree / ".git").exists():
        raise Failure(f"'{tree}' is not the top of a git tree. Name that of your kernel.")
    makefile = (tree / "Makefile").read_text() if (tree / "Makefile").is_file() else ""
    found = re.search(r"^VERSION = (\d+)\nPATCHLEVEL = (\d+)$", makefile, re.M)
    if not found:
        raise Failure(f"'{tree}' is not a Linux tree: no Makefile there gives a version.")
    wanted = re.findall(r"\d+", LINUX.pin().version)[:2]
    if list(found.groups()) != wanted:
        raise Failure(f"'{tree}' is Linux {'.'.join(found.groups())}, and the series is for "
                      f"{'.'.join(wanted)}.y. 'make rebase' moves it to another version.")
    if operation_under_way(Path(git(tree, "rev-parse", "--absolute-git-dir", as_user=True)[:-1])):
        raise Failure(f"a rebase, merge, am or bisection is under way in '{tree}'. End it first.")
    if changes := git(tree, "status", "--porcelain", "--untracked-files=no", as_user=True):
        raise Failure(f"'{tree}' has uncommitted changes. Commit or stash them first:\n"
                      + changes.rstrip())


def _commit(tree: Path, patches: list[tuple[Patch, str]], index: Path) -> str:
    """Make the commits without touching the branch, the index or any file."""
    def run(*arguments: str, stdin: str = "") -> str:
        return git(tree, *arguments, stdin=stdin, index=index, as_user=True).strip()

    head = run("rev-parse", "HEAD")
    run("read-tree", head)
    for patch, diff in patches:
        try:
            run("apply", "--cached", "--whitespace=nowarn", stdin=diff)
        except Failure as error:
            if patch.subject in run("log", "--max-count=2000", "--format=%s").splitlines():
                raise Failure(f"'{tree}' already has {patch.name}. Nothing was changed.") from None
            raise Failure(f"{patch.name} conflicts with '{tree}'. Nothing was changed.\n{error}\n"
                          f"patches/{patch.group}/cover-letter says what its group needs first."
                          ) from error
        message = patch.message.partition("\n---\n")[0].rstrip() + "\n"
        head = run("commit-tree", "-p", head, run("write-tree"), stdin=message)
    return head


def apply(tree: Path, group: Optional[str]) -> int:
    """Return the number of commits that were made."""
    tree, patches = tree.expanduser().resolve(), _chosen(group)
    _check(tree)
    with tempfile.TemporaryDirectory() as scratch:
        head = _commit(tree, patches, Path(scratch) / "index")
    git(tree, "merge", "--ff-only", "--no-overwrite-ignore", "--quiet", head, as_user=True)
    return len(patches)
