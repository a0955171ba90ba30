# SPDX-License-Identifier: GPL-2.0
"""Turn stored patches into commits, without touching a branch, the index or any file."""

import tempfile
from pathlib import Path

from .failure import Failure
from .git import encode, git
from .stored import Patch

# git fast-import needs a name for its commits. This one is never written.
_BRANCH = "refs/series/import"


class Conflict(Failure):
    def __init__(self, patch: Patch, cause: Failure) -> None:
        super().__init__(str(cause))
        self.patch = patch


def commit_patches(tree: Path, head: str, patches: list[tuple[Patch, str]],
                   as_user: bool = False) -> str:
    """Put each patch's diff on top of head, and return the last commit.

    The patches go to an index of only their own files, since git would take a minute to rewrite
    that of a whole kernel for each of them.
    """
    with tempfile.TemporaryDirectory() as scratch:
        def run(*arguments: str, stdin: str = "") -> str:
            return git(tree, *arguments, stdin=stdin, index=Path(scratch) / "index",
                       as_user=as_user)

        def entries() -> dict[str, str]:
            """The mode and blob of each path"""
            lines = run("ls-files", "-z", "--stage").split("\0")[:-1]
            return {path: blob for blob, path in (line.split(" 0\t", 1) for line in lines)}

        head = run("rev-parse", head).strip()
        if not patches:
            return head
        counts = run("apply", "--numstat", "-z", "--recount",
                     stdin="".join(diff for _, diff in patches))
        files = {line.split("\t", 2)[2] for line in counts.split("\0")[:-1]}
        run("update-index", "-z", "--index-info",
            stdin=run("--literal-pathspecs", "ls-tree", "-z", head, "--", *files))

        who = f"author {run('var', 'GIT_AUTHOR_IDENT')}" \
              f"committer {run('var', 'GIT_COMMITTER_IDENT')}"
        stream, before = [f"reset {_BRANCH}\nfrom {head}\n"], entries()
        for patch, diff in patches:
            try:
                run("apply", "--cached", "--whitespace=nowarn", "--recount", stdin=diff)
            except Failure as error:
                raise Conflict(patch, error) from error
            after = entries()
            stream += [f"commit {_BRANCH}\nmark :1\n{who}",
                       f"data {len(encode(patch.message))}\n{patch.message}",
                       *(f"D {path}\n" for path in before.keys() - after.keys()),
                       *(f"M {blob} {path}\n" for path, blob in after.items() - before.items())]
            before = after
        return run("fast-import", "--quiet",
                   stdin="".join(stream) + f"get-mark :1\nreset {_BRANCH}\n").strip()
