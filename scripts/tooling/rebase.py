# SPDX-License-Identifier: GPL-2.0
"""Move the kernel series to another base."""

import dataclasses
import json
import os
from typing import Any, Optional

from . import backports, paths, steps
from .commits import Conflict, commit_patches
from .failure import Failure
from .git import git, operation_under_way
from .stored import LINUX
from .tree import Tree, clone
from .upstream import MissingTarball, Pin


@dataclasses.dataclass
class _Target:
    pin: dict[str, Any]
    base: str
    old_head: str
    # Covers the stored series, which must stay as it is until the end
    digest: str


class Rebase:
    """Nothing stored changes until the last patch has been applied."""

    def __init__(self) -> None:
        self._tree = Tree(LINUX)
        self._record = self._tree.rebase_record

    def _git(self, *arguments: str) -> str:
        return git(self._tree.path, *arguments).strip()

    def _load(self) -> _Target:
        if not self._record.exists():
            raise Failure("no rebase is under way. Start one with 'make rebase VERSION=...'.")
        return _Target(**json.loads(self._record.read_text()))

    def _stopped(self) -> bool:
        return operation_under_way(self._tree.path / ".git")

    def _merge(self, *arguments: str) -> None:
        try:
            self._git("-c", "core.editor=true", "rebase", *arguments)
        except Failure as error:
            if not (files := self._git("diff", "--name-only").splitlines()):
                raise
            subject = self._git("log", "-1", "--format=%s", "REBASE_HEAD")
            raise Failure(f"'{subject}' conflicts with the new base. In build/linux, resolve the "
                          f"conflicts in {', '.join(dict.fromkeys(files))} and 'git add' the "
                          "result. Then run 'make rebase'. To give up, run 'scripts/series "
                          "rebase --abort'.") from error

    def _start(self, release: str) -> None:
        if work := self._tree.unsaved():
            raise Failure("\n  ".join(["build/linux has work that is not saved:", *work]))
        pin, series = LINUX.pin().moved_to(release), LINUX.read()
        imported = pin.imported()
        # That was the new tarball, and must not be taken for the old one.
        os.environ.pop(pin.variable, None)
        clone(imported, self._tree.path)
        self._git("fetch", "--no-tags", str(imported), "series")
        base = self._git("rev-parse", "FETCH_HEAD")
        try:
            head = commit_patches(self._tree.path, base, backports.patches_for(series, pin.release))
        except Conflict as conflict:
            head = ""
            self._assemble_on_old_base(conflict)

        with self._tree.locked():
            target = _Target(vars(pin), base, self._git("rev-parse", "HEAD"), series.digest())
            self._record.write_text(json.dumps(vars(target)))
            if head:
                self._git("checkout", "--no-overwrite-ignore", "-B", "series", head)
            else:
                self._merge("--empty=drop", "--onto", base, "base")

    def _assemble_on_old_base(self, conflict: Conflict) -> None:
        try:
            self._tree.assemble()
        except MissingTarball as error:
            raise Failure(f"{conflict.patch.name} has to be merged, which needs the old base, but "
                          f"{error}\nThat is, run 'LINUX_SRC=old-tarball make tree', and then "
                          "the command that you ran now.") from error

    def _finish(self) -> None:
        target, old = self._load(), LINUX.read()
        if old.digest() != target.digest:
            raise Failure("the stored series has changed during the rebase. Restore it with "
                          "git, or run 'scripts/series rebase --abort'.")
        if self._stopped():
            if marked := self._git("diff", "--cached", "--name-only", "-G^<<<<<<< ").splitlines():
                raise Failure(f"there are still conflict markers in {', '.join(marked)}. Resolve "
                              "them in build/linux, and 'git add' the result.")
            self._merge("--continue")
        if self._git("rev-list", "--max-parents=0", "HEAD") != target.base:
            self._record.unlink()
            raise Failure("the rebase was given up in build/linux. To start again, run "
                          "'make rebase VERSION=...'.")

        pin = Pin(**target.pin)
        self._git("tag", "--force", "base", target.base)
        self._tree.store(pin.sha256)
        pin.write(LINUX.patch_dir / "base")
        self._record.unlink()
        kept = {patch.name for patch in LINUX.read().patches}
        for patch in old.patches:
            if patch.name not in kept:
                steps.say(f"Nothing is left of {patch.name} on the new base")

    def run(self, release: Optional[str]) -> None:
        """Start, or with no release, go on."""
        paths.create_build_dir()
        if release:
            self._start(release)
        with self._tree.locked():
            self._finish()

    def abort(self) -> None:
        with self._tree.locked():
            target = self._load()
            if self._stopped():
                self._git("rebase", "--abort")
            self._git("reset", "--hard", target.old_head)
            self._git("tag", "--force", "base",
                      self._git("rev-list", "--max-parents=0", target.old_head))
            self._record.unlink()
