# SPDX-License-Identifier: GPL-2.0
"""Where things live."""

import hashlib
import os
import re
from pathlib import Path

from .failure import Failure

ROOT = Path(__file__).resolve().parents[2]


def _user_dir(variable: str, default: str) -> Path:
    return Path(os.environ.get(variable) or Path.home() / default).resolve() / "perf-lossless"


def _make_can_use(path: Path) -> bool:
    """Kbuild, perf and QEMU all pass their paths unquoted to make and the shell."""
    return re.fullmatch(r"[\w/.+@-]+", str(path)) is not None


def _build_dir() -> Path:
    link = ROOT / "build"
    if _make_can_use(link) or link.is_symlink() or link.exists():
        return link.resolve()
    name = hashlib.sha256(bytes(ROOT)).hexdigest()[:12]
    return _user_dir("XDG_STATE_HOME", ".local/state") / f"build-{name}"


CACHE = _user_dir("XDG_CACHE_HOME", ".cache")
BUILD = _build_dir()
GUEST = BUILD / "guest"
LOGS = BUILD / "logs"


def create_build_dir() -> None:
    """Make build/, as a link to a plain path if the checkout's own has spaces."""
    link = ROOT / "build"
    if not _make_can_use(BUILD):
        raise Failure(f"the kernel cannot be built in '{BUILD}': make does not accept that path. "
                      f"Make '{link}' a symbolic link to a folder with a plainer name.")
    LOGS.mkdir(parents=True, exist_ok=True)
    if not link.exists():
        link.symlink_to(BUILD)


def plain_alias(path: Path) -> Path:
    """A name for a cached folder that may go into compiler flags."""
    if _make_can_use(path):
        return path
    alias = BUILD / path.name
    alias.unlink(missing_ok=True)
    alias.symlink_to(path)
    return alias
