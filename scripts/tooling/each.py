# SPDX-License-Identifier: GPL-2.0
"""Build every commit of the kernel series, in a tree of its own."""

import dataclasses
from typing import Optional

from . import compiler, guest, linux, paths, perf, selftests, steps
from .failure import Failure
from .git import git
from .groups import Groups
from .ports import PORTS, Port
from .stored import LINUX
from .tree import clone

TOP = paths.BUILD / "each"
TREE = TOP / "linux"


def _build_kernel(changed: list[str], configured: set[Port]) -> None:
    """A header can break any user of it, so compile all of the series' files that exist yet."""
    code = [name for name in changed
            if not name.startswith(("tools/", "Documentation/", "MAINTAINERS"))]
    files = git(linux.source(stock=False), "diff", "--name-only", "base").splitlines()
    for kind in sorted({"x86" if name.startswith("arch/x86/") else "arm64-modules"
                        for name in code}):
        port = dataclasses.replace(PORTS[kind], top=TOP)
        if port not in configured or any("Kconfig" in name for name in code):
            port.configure()
            configured.add(port)
        port.make("Compiling", "KCFLAGS=-Werror",
                  *port.objects_of([name for name in files if (TREE / name).exists()]))


def _build_tools(changed: list[str]) -> None:
    if any(name.startswith(selftests.SOURCES) for name in changed):
        selftests.build(TREE, TOP / "obj/selftests", "arm64", guest.c_compiler())
    if any(name.startswith("tools/") and name.endswith((".c", ".h", "Build", "Makefile"))
           and not name.startswith(selftests.SOURCES) for name in changed):
        objects = TOP / "obj/perf"
        objects.mkdir(parents=True, exist_ok=True)
        steps.run("Building perf", [*perf.make_command(TREE, objects, [
            *perf.guest_options(), "DEBUG=1", "EXTRA_CFLAGS=-O0 -g0"]), compiler.JOBS],
            env=compiler.environment(TOP))


def build_changes(changed: list[str], configured: set[Port]) -> None:
    """Build what these files of TREE are part of. configured has the ports that are up to date."""
    _build_kernel(changed, configured)
    _build_tools(changed)


def build_each(name: Optional[str]) -> None:
    series = LINUX.read()
    chosen = Groups(series).selection(name)
    subjects = {patch.subject for patch in series.patches if patch.group in chosen}
    source = linux.source(stock=False)
    clone(source, TREE)
    git(TREE, "fetch", "--no-tags", source, "HEAD")
    log = git(source, "log", "--reverse", "--format=%H %s", "base..").splitlines()
    configured: set[Port] = set()
    for number, line in enumerate(log, 1):
        commit, _, subject = line.partition(" ")
        if name and subject not in subjects:
            continue
        steps.say(f"[{number}/{len(log)}] {subject}")
        git(TREE, "checkout", "--force", "--detach", commit)
        changed = git(TREE, "diff", "--name-only", "HEAD^").splitlines()
        try:
            build_changes(changed, configured)
        except Failure as error:
            raise Failure(f"'{subject}' does not build. {error}") from error
