# SPDX-License-Identifier: GPL-2.0
"""Git, untouched by the user's configuration."""

import os
import subprocess
from pathlib import Path
from typing import Optional, Union

from .failure import Failure

NAME = "base"
EMAIL = "base@invalid"

_NO_CONFIGURATION = {
    "GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1", "LC_ALL": "C.UTF-8"}

# With a fixed identity and date, the same input always gives the same commit.
SETTINGS = {
    **_NO_CONFIGURATION,
    "GIT_AUTHOR_NAME": NAME, "GIT_AUTHOR_EMAIL": EMAIL, "GIT_AUTHOR_DATE": "@0 +0000",
    "GIT_COMMITTER_NAME": NAME, "GIT_COMMITTER_EMAIL": EMAIL, "GIT_COMMITTER_DATE": "@0 +0000",
}


def git(folder: Path, *args: Union[str, Path], stdin: str = "",
        index: Optional[Path] = None, as_user: bool = False, own_identity: bool = False) -> str:
    """as_user is for the user's own tree, where their identity and settings apply.

    own_identity is for today's date, and the name that the repository itself has been given.
    """
    env = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")
           or (as_user and name.startswith(("GIT_AUTHOR_", "GIT_COMMITTER_", "GIT_CONFIG")))}
    env.update({} if as_user else _NO_CONFIGURATION if own_identity else SETTINGS,
               GIT_CEILING_DIRECTORIES=str(folder.parent))
    if index:
        env["GIT_INDEX_FILE"] = str(index)
    result = subprocess.run(["git", "-C", folder, *args], env=env, input=encode(stdin),
                            capture_output=True)
    if result.returncode:
        raise Failure(f"git {args[0]} failed in {folder}:\n{decode(result.stderr).rstrip()}")
    return decode(result.stdout)


def operation_under_way(git_dir: Path) -> bool:
    return any((git_dir / name).exists() for name in
               ("rebase-merge", "rebase-apply", "MERGE_HEAD", "CHERRY_PICK_HEAD", "BISECT_LOG"))


def decode(data: bytes) -> str:
    """Lossless, unlike text mode: patches may hold any byte and any line ending."""
    return data.decode(errors="surrogateescape")


def encode(text: str) -> bytes:
    return text.encode(errors="surrogateescape")
