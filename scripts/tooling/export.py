# SPDX-License-Identifier: GPL-2.0
"""The kernel series as mail for git am and git send-email."""

import itertools
import shutil
import subprocess
import tempfile
import textwrap
from pathlib import Path
from typing import Optional

from . import paths, steps
from .failure import Failure
from .git import decode, encode, git
from .groups import Groups
from .stored import LINUX, Series
from .tree import Tree
from .upstream import MissingTarball

_FORMAT_PATCH = ("format-patch", "--cover-letter", "--cover-from-description=subject", "--always",
                 "--numbered", "--numbered-files", "--zero-commit", "--no-signature", "--abbrev=12")


def _cover_letter(group: str) -> str:
    path = LINUX.cover_letter(group)
    if not path.exists():
        raise Failure(f"the group [{group}] in patches/series has no cover letter. "
                      f"Write {path}: a subject line, a blank line, then the text.")
    return decode(path.read_bytes())


def _prerequisites(groups: Groups, group: str) -> str:
    titles = [_cover_letter(need).partition("\n")[0] for need in groups.needs(group)]
    base = f"This series applies to Linux {LINUX.pin().release}"
    if not titles:
        return f"{base} and needs nothing else.\n"
    return f"{base}, after these and what they need:\n\n" + "".join(
        textwrap.fill(title, 75, initial_indent="- ", subsequent_indent="  ") + "\n"
        for title in titles)


def _create_outbox(outbox: Path) -> None:
    """A repository for commits by the one who exports, since that is who submits."""
    git(outbox, "init", "--bare", "--template=")
    for key, default in (("user.name", "Your Name"), ("user.email", "you@example.org")):
        value = subprocess.run(["git", "-C", paths.ROOT, "config", key], text=True,
                               stdout=subprocess.PIPE).stdout.strip()
        git(outbox, "config", key, value or default)


def _contents(outbox: Path, series: Series) -> tuple[list[str], list[str]]:
    """The git trees of the base and of each patch, and what git will leave out of each mail."""
    tree, count = Tree(LINUX), len(series.patches)
    try:
        head = tree.stored_head()
    except MissingTarball as error:
        steps.say(f"The mails will have no 'index' lines, which 'git am -3' needs: {error}")
        return [git(outbox, "mktree").strip()] * (count + 1), \
            [f"---\n{diff}" for diff in series.whole_diffs()]
    (outbox / "objects/info/alternates").write_bytes(encode(f"{tree.path}/.git/objects\n"))
    return git(outbox, "log", "--reverse", "--format=%T", f"-{count + 1}", head).split(), \
        [""] * count


def _mails(outbox: Path, name: Optional[str]) -> dict[str, bytes]:
    series = LINUX.read()
    groups = Groups(series)
    covers = {group: f"{_cover_letter(group)}\n{_prerequisites(groups, group)}"
              for group in groups.selection(name)}
    trees, diffs = _contents(outbox, series)
    head = git(outbox, "commit-tree", trees[0], stdin="Base\n").strip()
    mails = {}
    for group, members in itertools.groupby(enumerate(series.patches, 1), lambda m: m[1].group):
        items, start = list(members), head
        for number, patch in items:
            head = git(outbox, "commit-tree", "-p", head, trees[number], stdin=patch.message,
                       own_identity=True).strip()
        if group not in covers:
            continue
        git(outbox, "branch", "--force", "group", head)
        git(outbox, "config", "branch.group.description", covers[group])
        git(outbox, *_FORMAT_PATCH, f"{start}..group", own_identity=True)
        # Not *.patch, so that "git am *.patch" takes the patches alone.
        mails[f"{items[0][0]:04}-0-cover-letter-{group}.txt"] = (outbox / "0").read_bytes()
        for position, (number, patch) in enumerate(items, 1):
            mails[f"{number:04}-{patch.name}"] = \
                (outbox / str(position)).read_bytes() + encode(diffs[number - 1])
    return mails


def export(name: Optional[str] = None) -> list[Path]:
    """Write build/export/. Patches are numbered through; each group has its own 0/N."""
    paths.create_build_dir()
    with tempfile.TemporaryDirectory() as outbox:
        _create_outbox(Path(outbox))
        mails = _mails(Path(outbox), name)

    folder = paths.BUILD / "export"
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    for file, mail in mails.items():
        (folder / file).write_bytes(mail)
    return sorted(folder.glob("*.patch"))
