# SPDX-License-Identifier: GPL-2.0
"""A series as a git tree under build/, and the guards that keep either side's work."""

import dataclasses
import difflib
import json
import re
from pathlib import Path
from typing import ContextManager

from . import paths, steps
from .commits import Conflict, commit_patches
from .failure import Failure
from .git import git, operation_under_way
from .stored import NewFile, Patch, Project, Series, split_by_file


@dataclasses.dataclass
class Agreement:
    """What both sides held when they last agreed. It tells which one has changed since."""
    pin: str = ""
    head: str = ""
    digest: str = ""


def clone(base: Path, folder: Path) -> None:
    def fill(partial: Path) -> None:
        steps.run(f"Checking out {folder.relative_to(paths.BUILD)}",
                  ["git", "clone", "--config=core.autocrlf=false", "--config=gc.auto=0",
                   "--origin=origin", base, partial])
        git(partial, "remote", "remove", "origin")
        git(partial, "tag", "--force", "base")

    steps.create_once(folder, fill)


class Tree:
    def __init__(self, project: Project) -> None:
        self.project = project
        self.path = paths.BUILD / project.name
        self._label = f"build/{project.name}"
        self._record = self.path / ".git/series.json"
        self.rebase_record = self.path / ".git/series-rebase.json"

    def _git(self, *args: str) -> str:
        return git(self.path, *args).rstrip("\n")

    def locked(self) -> ContextManager[None]:
        return steps.locked(paths.BUILD / f".{self.project.name}-series.lock")

    def _agreement(self) -> Agreement:
        if self._record.exists():
            return Agreement(**json.loads(self._record.read_text()))
        return Agreement(head=self._git("rev-parse", "base"))

    def _agree(self, pin: str, series: Series) -> None:
        draft = self._record.with_suffix(".new")
        draft.write_text(json.dumps(vars(
            Agreement(pin, self._git("rev-parse", "HEAD"), series.digest()))))
        draft.replace(self._record)

    def _uncommitted(self) -> list[str]:
        work = [f"uncommitted: {line}" for line in
                self._git("status", "--porcelain", "--untracked-files=all").splitlines()]
        if self.rebase_record.exists():
            work.append("'make rebase' is under way: run it again to go on")
        elif operation_under_way(self.path / ".git"):
            work.append("a rebase, merge or bisection is under way")
        elif self._git("branch", "--show-current") != "series":
            work.append("the branch 'series' is not checked out")
        return work

    def _unsaved_commits(self) -> list[str]:
        agreed = self._agreement()
        if self._git("rev-parse", "HEAD") == agreed.head or self.rebase_record.exists():
            return []
        try:
            if self.read().digest() in (agreed.digest, self.project.read().digest()):
                return []
        except Failure:
            pass  # What cannot be stored has not been saved.
        log = self._git("log", "--format=unsaved commit: %h %s", f"{agreed.head}..HEAD")
        return log.splitlines() or ["commits were dropped"]

    def unsaved(self) -> list[str]:
        if not self.path.exists():
            return []
        stashes = self._git("stash", "list", "--format=stashed: %gs").splitlines()
        return self._uncommitted() + self._unsaved_commits() + stashes

    def _refuse(self, problem: str, work: list[str], advice: str) -> None:
        if work:
            raise Failure("\n".join([f"{problem}:", *(f"  {line}" for line in work), advice]))

    def assemble(self, set_aside: bool = False) -> None:
        """Bring the tree up to date with the stored series, if that has changed."""
        series, pin = self.project.read(), self.project.pin()
        paths.create_build_dir()
        if self.rebase_record.exists():
            return
        with self.locked():
            if not self.path.exists():
                clone(pin.imported(), self.path)
            elif not self._record.exists() or self._agreement().pin != pin.sha256 \
                    or pin.own_tarball():
                self._git("fetch", "--no-tags", str(pin.imported()),
                          "+series:refs/series/next-base")
            base = self._git("for-each-ref", "--format=%(objectname)", "--count=1",
                             "refs/series/next-base", "refs/tags/base")
            if set_aside or base != self._git("rev-parse", "base") \
                    or series.digest() != self._agreement().digest:
                self._replace_commits(base, series, set_aside)
                self._agree(pin.sha256, series)
            self._git("update-ref", "-d", "refs/series/next-base")

    def _replace_commits(self, base: str, series: Series, set_aside: bool) -> None:
        conflict = f"the stored series has changed, but {self._label} has unsaved work"
        self._refuse(conflict, self._uncommitted(), "Commit it there first, or stash it.")
        if not set_aside:
            self._refuse(conflict, self._unsaved_commits(), self._merge_advice())
        head = self.commit_series(base, series)
        if set_aside:
            branch = "unsaved-" + self._git("rev-parse", "--short", "HEAD")
            self._git("branch", "--force", branch)
            steps.say(f"{self._label}: the old commits are on the branch {branch}")
        # Git rewrites only the files that differ, so rebuilds stay incremental.
        self._git("checkout", "--no-overwrite-ignore", "-B", "series", head)
        self._git("tag", "--force", "base", base)
        steps.say(f"{self._label}: assembled {len(series.patches)} patches")

    def _merge_advice(self) -> str:
        return (f"Run 'scripts/series assemble --set-aside {self.project.name}', which moves the "
                "tree's commits to a side branch. Cherry-pick from it, then run 'make save'.")

    def commit_series(self, head: str, series: Series) -> str:
        """Commit the patches on top of head, leaving the work tree alone."""
        try:
            return commit_patches(self.path, head, list(zip(series.patches, series.whole_diffs())))
        except Conflict as error:
            raise Failure(
                f"{self.project.path_of(error.patch)} does not apply.\n{error}\n"
                f"Check that the source is {self.project.pin().tarball}. If the patch was edited "
                f"by hand, restore it with git, make the change in {self._label} and run "
                "'make save'.") from error

    def stored_head(self) -> str:
        """The last commit of the stored series, whatever work the tree holds."""
        self.assemble()
        return self._agreement().head

    def read(self, head: str = "HEAD") -> Series:
        """The commits from the base to head, in stored form."""
        if self._git("rev-list", "--merges", f"base..{head}") or \
                self._git("rev-list", f"{head}..base"):
            raise Failure(f"{self._label} is not a straight line of commits on the tag 'base'. "
                          "Run 'git rebase base' there.")
        series = Series([], {})
        for commit in self._git("rev-list", "--reverse", f"base..{head}").split():
            patch = self._read_commit(commit)
            if any(patch.name == other.name for other in series.patches):
                raise Failure(f"two commits in {self._label} would both be saved as "
                              f"{patch.name}. Reword one.")
            series.patches.append(patch)
            for path in patch.added:
                mode = self._git("ls-tree", head, "--", path)[:6]
                if mode not in ("100644", "100755"):
                    raise Failure(f"{patch.name} adds {path}, which is not a regular file at the "
                                  "end of the series. Take it out of that commit.")
                series.files[path] = NewFile(
                    git(self.path, "cat-file", "blob", f"{head}:{path}"), mode == "100755")
        return series

    def _read_commit(self, commit: str) -> Patch:
        message = self._git("show", "--no-patch", "--format=%B", commit) + "\n"
        subject = message.partition("\n")[0]
        changes = ("diff-tree", "-r", "--no-commit-id", "--no-renames", commit)
        added = self._git(*changes, "--diff-filter=A", "--name-only", "-z").split("\0")[:-1]
        hunks = git(self.path, *changes, "--diff-filter=a", "--patch")
        for problem, found in (
                ("is not squashed yet: run 'git rebase -i --autosquash base'",
                 subject.startswith(("fixup!", "squash!", "amend!"))),
                ("is empty: drop it", not added and not hunks),
                ("quotes a diff in its message: indent that", split_by_file(message)),
                ("changes a binary file, which a stored patch cannot",
                 re.search("^Binary files ", hunks, re.MULTILINE))):
            if found:
                raise Failure(f"the commit '{subject}' in {self._label} {problem}.")
        name = re.sub(r"\W+", "-", subject.lower(), flags=re.ASCII).strip("-")
        return Patch(f"{name}.patch", message,
                     re.sub(r"^index \w+\.\.\w+.*\n", "", hunks, flags=re.MULTILINE), added)

    def save(self) -> None:
        if not self.path.exists():
            return
        with self.locked():
            self._refuse(f"only commits are saved, and {self._label} has other work",
                         self._uncommitted(), "Commit or finish that first.")
            stored, agreed = self.project.read(), self._agreement()
            if stored.digest() != agreed.digest and stored.patches:
                work = self._unsaved_commits()
                self._refuse(f"the stored series has changed since {self._label} was assembled, "
                             "and saving would undo that", work, self._merge_advice())
                steps.say(f"{self._label}: nothing to save; 'make tree' brings it up to date")
                return
            self.store(agreed.pin or self.project.pin().sha256)

    def store(self, pin: str) -> None:
        """Write the commits back with no guard. The caller holds the lock."""
        series = self.read()
        _inherit_groups(self.project.read().patches, series.patches)
        self.project.write(series)
        self._agree(pin, series)
        steps.say(f"{self._label}: saved {len(series.patches)} patches")


def _inherit_groups(old: list[Patch], new: list[Patch]) -> None:
    """A reworded patch keeps its group; a new or moved one joins that of the patch before."""
    if not old:
        return
    matcher = difflib.SequenceMatcher(None, [p.name for p in old], [p.name for p in new], False)
    for _, old_start, old_end, new_start, new_end in matcher.get_opcodes():
        for offset, patch in enumerate(new[new_start:new_end]):
            patch.group = old[max(0, min(old_start + offset, old_end - 1))].group
