# SPDX-License-Identifier: GPL-2.0
"""The kernel series as mail for git am and git send-email."""

import email.utils
import itertools
import shutil
import subprocess
from pathlib import Path

from . import paths
from .failure import Failure
from .git import decode, encode, git
from .stored import LINUX


def _sender() -> str:
    """Whoever exports is the one who submits."""
    name, address = (subprocess.run(["git", "-C", paths.ROOT, "config", key], text=True,
                                    stdout=subprocess.PIPE).stdout.strip()
                     for key in ("user.name", "user.email"))
    return email.utils.formataddr((name or "Your Name", address or "you@example.org"))


def _mail(prefix: str, message: str, rest: str) -> bytes:
    subject, _, body = message.partition("\n")
    return encode(f"From {'0' * 40} Mon Sep 17 00:00:00 2001\nFrom: {_sender()}\n"
                  f"Date: {email.utils.formatdate(localtime=True)}\n"
                  f"Subject: [PATCH {prefix}] {subject}\nMIME-Version: 1.0\n"
                  "Content-Type: text/plain; charset=UTF-8\nContent-Transfer-Encoding: 8bit\n"
                  f"{body}{rest}")


def _diffstat(folder: Path, diff: str) -> str:
    return git(folder, "apply", "--stat", "--summary", stdin=diff)


def export() -> list[Path]:
    """Write build/export/. Patches are numbered through; each group has its own 0/N."""
    series = LINUX.read()
    mails: dict[str, bytes] = {}
    paths.create_build_dir()
    numbered = enumerate(zip(series.patches, series.whole_diffs()), 1)
    for group, members in itertools.groupby(numbered, lambda item: item[1][0].group):
        items = list(members)
        cover = LINUX.cover_letter(group)
        if not cover.exists():
            raise Failure(f"the group [{group}] in patches/series has no cover letter. "
                          f"Write {cover}: a subject line, a blank line, then the text.")
        subjects = "".join(f"  {patch.subject}\n" for _, (patch, _) in items)
        # Not *.patch, so that "git am *.patch" takes the patches alone.
        mails[f"{items[0][0]:04}-0-cover-letter-{group}.txt"] = _mail(
            f"0/{len(items)}", decode(cover.read_bytes()), f"\n{subjects}")
        for position, (number, (patch, diff)) in enumerate(items, 1):
            separator = "\n" if "\n---\n" in patch.message else "---\n"
            mails[f"{number:04}-{patch.name}"] = _mail(
                f"{position}/{len(items)}", patch.message,
                f"{separator}{_diffstat(paths.BUILD, diff)}\n{diff}")

    folder = paths.BUILD / "export"
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    for name, mail in mails.items():
        (folder / name).write_bytes(mail)
    return sorted(folder.glob("*.patch"))
