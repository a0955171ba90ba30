# SPDX-License-Identifier: GPL-2.0
"""Build the kernel's perf_events selftests."""

import os
from pathlib import Path

from . import compiler, guest, linux, paths, steps
from .arch import ARM64, Arch

SOURCES = "tools/testing/selftests/perf_events"


def build(tree: Path, objects: Path, arch: str, cc: str) -> list[Path]:
    """Return the programs of the series, linked statically."""
    programs = sorted(objects / source.stem for pattern in ("dormant*.c", "lossless.c")
                      for source in (tree / SOURCES).glob(pattern))
    inputs = [path.read_bytes() for path in (tree / "include/uapi/linux/perf_event.h",
                                             *sorted((tree / SOURCES).iterdir()))]

    def work() -> None:
        environment = compiler.environment()
        steps.run("Exporting the kernel's headers", [
            "make", "-C", tree, f"O={objects}", f"ARCH={arch}", compiler.JOBS, "headers"],
            env=environment)
        steps.run(f"Building the selftests for {arch}", [
            "make", "-C", tree / SOURCES, f"OUTPUT={objects}", f"CC=ccache {cc}", compiler.JOBS,
            f"KHDR_INCLUDES=-I{objects}/usr/include", "USERLDFLAGS=-static",
            *programs], env=environment)

    steps.update(objects / "selftests.stamp", steps.digest(inputs, cc), work)
    return programs


def build_for_guest(arch: Arch = ARM64) -> None:
    for program in build(linux.source(stock=False), paths.BUILD / f"obj/selftests{arch.suffix}",
                         arch.kernel, guest.c_compiler(arch)):
        target = arch.guest / "opt/selftests" / program.name
        steps.update(target.with_name(f".{program.name}.stamp"), str(os.stat(program).st_mtime_ns),
                     lambda: guest.install(program, target))
