# SPDX-License-Identifier: GPL-2.0
"""The linters. Each yields the problems that it finds."""

import os
import re
import subprocess
from pathlib import Path
from typing import Callable, Iterator

from . import compiler, linux, paths, steps
from .dist import own_files
from .export import export
from .git import git
from .ports import PORTS, Port
from .stored import PROJECTS, QEMU
from .tree import Tree
from .upstream import Pin

PYTHON = "/usr/bin/python3"


def _tool(command: steps.Command, cwd: Path = paths.ROOT) -> Iterator[str]:
    # Debian's Python has the modules that checkpatch's SPDX check needs.
    env = {**os.environ, **compiler.environment(), "PATH": f"/usr/bin:{os.environ['PATH']}",
           "LC_ALL": "C.UTF-8"}
    result = subprocess.run(command, cwd=cwd, env=env, stdout=subprocess.PIPE,
                            stderr=subprocess.STDOUT, text=True, errors="replace")
    if result.returncode or re.search(r"^Traceback|: (warning|error):", result.stdout, re.M):
        yield result.stdout


def _scripts(interpreter: bytes) -> list[Path]:
    return [path for path in own_files()
            if re.match(rb"#!\S*/(%b)\s" % interpreter, path.read_bytes())]


def _python_files() -> list[Path]:
    return _scripts(b"python3") + [path for path in own_files() if path.suffix == ".py"]


def round_trip() -> Iterator[str]:
    for project in PROJECTS.values():
        tree, series = Tree(project), project.read()
        tree.assemble()
        head = tree.commit_series("base", series)
        for stored, saved in zip(series.patches, tree.read(head).patches):
            if (stored.name, stored.text, stored.added) != (saved.name, saved.text, saved.added):
                yield f"{project.path_of(stored)} is stale: run 'make tree save'"


def trailers() -> Iterator[str]:
    for project in PROJECTS.values():
        for patch in project.read().patches:
            message = patch.message.partition("\n---\n")[0].rstrip()
            if not re.search(r"\nAssisted-by: LLM.*\Z", message):
                yield f"{patch.name} must end with 'Assisted-by: LLM'"
            if found := re.search(r"^(Signed-off|Reviewed|Tested|Co-\w+)-by", message, re.M | re.I):
                yield f"{patch.name} has {found[0]}, which only a person can give"


def licences() -> Iterator[str]:
    board_files = {QEMU.home / name for name in QEMU.read().files}
    sources = [path for path in own_files() if path.suffix in (".c", ".h", ".rst", ".config")]
    for path in {*sources, *_python_files(), *_scripts(b"bash|sh")}:
        licence = "GPL-2.0-or-later" if path in board_files else "GPL-2.0"
        if not re.search(rf"SPDX-License-Identifier: {licence}\s", path.read_text()[:1500]):
            yield f"{path} needs an SPDX line for {licence}"


def checkpatch() -> Iterator[str]:
    """All of the mails take minutes, so the cache remembers those that have passed."""
    tree, passed = linux.source(stock=False), paths.CACHE / "checkpatch"
    # zstd's names are in camel case, and no source shows the hash for some Fixes: tags.
    command = ["scripts/checkpatch.pl", "--quiet", "--strict", "--no-signoff", "--ignore",
               "FILE_PATH_CHANGES,UNKNOWN_COMMIT_ID,CAMELCASE,MISSING_FIXES_TAG"]
    base = git(tree, "rev-parse", "base")
    undated = {mail: re.sub(b"\nDate: .*", b"", mail.read_bytes()) for mail in export()}
    marks = {mail: passed / steps.digest(base, command, text) for mail, text in undated.items()}
    new = [mail for mail, mark in marks.items() if not mark.exists()]
    problems = list(_tool([*command, *new], tree)) if new else []
    yield from problems
    if not problems:
        passed.mkdir(exist_ok=True)
        for mail in new:
            marks[mail].touch()


def checkpatch_board() -> Iterator[str]:
    tree = Tree(QEMU)
    yield from _tool(["scripts/checkpatch.pl", "--terse", "--no-signoff", "--branch",
                      f"base..{tree.stored_head()}"], tree.path)


def _sparse() -> Path:
    pin = Pin.read(paths.ROOT / "scripts/tools.pins", "sparse")

    def fill(folder: Path) -> None:
        pin.unpack(folder)
        steps.run("Building sparse", ["make", compiler.JOBS, "CC=gcc", "sparse"], folder,
                  compiler.environment(), expected_lines=50)

    return paths.plain_alias(steps.create_once(paths.CACHE / pin.cache_name(), fill)) / "sparse"


def _our_lines(tree: Path) -> set[tuple[str, int]]:
    lines: set[tuple[str, int]] = set()
    for diff in git(tree, "diff", "--unified=0", "base").split("\n+++ b/")[1:]:
        name = diff.partition("\n")[0]
        for start, count in re.findall(r"^@@ \S+ \+(\d+)(?:,(\d+))? @@", diff, re.M):
            lines.update((name, int(start) + offset) for offset in range(int(count or 1)))
    return lines


def new_warnings(port: Port) -> Iterator[str]:
    """What sparse and W=1 say about the kernel lines that the series adds."""
    checker, tree = _sparse(), linux.source(stock=False)
    # Kbuild would skip a checker that is too old, and succeed.
    if subprocess.run([tree / "scripts/checker-valid.sh", checker], text=True,
                      stdout=subprocess.PIPE).stdout.strip() != "1":
        yield f"{checker} is too old for this kernel: update scripts/tools.pins"
    ours = _our_lines(tree)
    objects = port.objects_of(git(tree, "diff", "--name-only", "base").splitlines())
    port.configure()
    linux.check_accepted(port.objects, port.wanted)
    for name in objects:
        (port.objects / name).unlink(missing_ok=True)
    yield from _tool(port.make_command("W=1", "prepare"))
    for output in _tool(port.make_command("W=1", "C=1", f"CHECK={checker}", *objects)):
        found = re.findall(r"^(?:.*/linux/)??((?:drivers|kernel|include|arch)/\S+?):(\d+):\d+: "
                           r"((?:warning|error):.*)", output, re.M)
        if not found or "***" in output:
            yield output
        for name, line, text in found:
            if (name, int(line)) in ours:
                yield f"{name}:{line}: {text}"


def sparse() -> Iterator[str]:
    """make stress does the same for every other port."""
    yield from new_warnings(PORTS["arm64-modules"])


def shellcheck() -> Iterator[str]:
    yield from _tool(["shellcheck", "--external-sources", *_scripts(b"bash|sh")])


def flake8() -> Iterator[str]:
    yield from _tool([PYTHON, "-m", "flake8", *_python_files()])


def mypy() -> Iterator[str]:
    paths.create_build_dir()
    yield from _tool([PYTHON, "-m", "mypy", *(
        path for path in _python_files() if path.is_relative_to(paths.ROOT / "scripts"))])


CHECKS: dict[str, Callable[[], Iterator[str]]] = {
    check.__name__.replace("_", "-"): check for check in (
        round_trip, trailers, licences, checkpatch, checkpatch_board, sparse, shellcheck, flake8,
        mypy)}
