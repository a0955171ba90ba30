# SPDX-License-Identifier: GPL-2.0
"""The files that go with perf's binary, which finds them from its own place."""

import shutil
from pathlib import Path

from . import compiler, guest, linux, paths, steps


def install_scripts(stock: bool, prefix: Path) -> None:
    source, target = linux.source(stock) / "tools/perf", prefix / "libexec/perf-core"
    for folder in ("tests/shell", "scripts/python"):
        shutil.copytree(source / folder, target / folder, dirs_exist_ok=True)
    for command in ("perf-archive", "perf-iostat"):
        guest.install(source / f"{command}.sh", target / command)
        (target / command).chmod(0o755)


def install_manual(prefix: Path) -> None:
    source = linux.source(stock=False) / "tools/perf/Documentation"
    pages = paths.BUILD / "obj/perf-manual"
    pages.mkdir(parents=True, exist_ok=True)
    steps.run("Building perf's manual", [
        "make", "-C", source, f"OUTPUT={pages}/", "USE_ASCIIDOCTOR=1", "KBUILD_BUILD_TIMESTAMP=@0",
        compiler.JOBS, "man1"], env=compiler.environment())
    for page in pages.glob("*.1"):
        guest.install(page, prefix / "share/man/man1" / page.name)
    guest.install(source / "tips.txt", prefix / "share/doc/perf-tip/tips.txt")


def install(binary: Path, prefix: Path) -> None:
    """All of our perf, for a user."""
    install_scripts(False, prefix)
    install_manual(prefix)
    guest.install(binary, prefix / "bin/perf")
