# SPDX-License-Identifier: GPL-2.0
"""The two Linux source trees, and the kernels built from them."""

import dataclasses
import functools
import os
import re
import subprocess
from pathlib import Path
from typing import Optional

from . import compiler, paths, steps
from .arch import ARM64, Arch
from .failure import Failure
from .git import git
from .stored import LINUX
from .tree import Tree, clone

CONFIGS = paths.ROOT / "board/guest"


def top(stock: bool) -> Path:
    """build/stock/ mirrors the layout of build/, which lets the two share ccache."""
    return paths.BUILD / "stock" if stock else paths.BUILD


@functools.cache
def source(stock: bool) -> Path:
    if not stock:
        Tree(LINUX).assemble()
        return paths.BUILD / "linux"
    patched, tree = source(False), top(True) / "linux"
    clone(patched, tree)
    base = git(patched, "rev-parse", "base").strip()
    if git(tree, "rev-parse", "HEAD").strip() != base:
        git(tree, "fetch", "--no-tags", patched, "base")
        git(tree, "checkout", "--detach", base)
    return tree


def settings(config: str) -> dict[str, str]:
    config = re.sub(r"^# (CONFIG_\w+) is not set", r"\1=n", config, flags=re.MULTILINE)
    return dict(re.findall(r"^\s*(CONFIG_\w+)=(.*?)\s*$", config, re.MULTILINE))


def write_wanted(objects: Path, wanted: dict[str, str]) -> str:
    """Return the argument that makes allnoconfig start from these settings."""
    objects.mkdir(parents=True, exist_ok=True)
    merged = objects / "wanted.config"
    merged.write_text("".join(f"{name}={value}\n" for name, value in wanted.items()))
    return f"KCONFIG_ALLCONFIG={merged}"


def check_accepted(objects: Path, wanted: dict[str, str]) -> None:
    actual = settings((objects / ".config").read_text())
    missed = [f"{name}={value}" for name, value in wanted.items() if actual.get(name, "n") != value]
    if missed:
        raise Failure(f"the kernel did not accept {', '.join(missed)}. Check the "
                      "spelling, and add what it depends on ('make menuconfig' shows it).")


def gcc_options(prefix: str) -> list[str]:
    return [f"CROSS_COMPILE={prefix}", f"CC=ccache {prefix}gcc"]


def kbuild(tree: Path, objects: Path, *arguments: str) -> list[str]:
    return ["make", "-C", str(tree), f"O={objects}", "HOSTCC=ccache gcc", "LOCALVERSION=",
            "KBUILD_BUILD_TIMESTAMP=@0", "KBUILD_BUILD_USER=board", "KBUILD_BUILD_HOST=board",
            "KBUILD_BUILD_VERSION=1", compiler.JOBS, *arguments]


@dataclasses.dataclass(frozen=True)
class Kernel:
    stock: bool = False
    debug: bool = False
    fragment: Optional[Path] = None
    arch: Arch = ARM64

    @property
    def objects(self) -> Path:
        name = ("kernel-debug" if self.debug else "kernel") + self.arch.suffix
        if self.fragment:
            name += "-" + steps.digest(self.fragment.read_bytes())
        return top(self.stock) / "obj" / name

    @property
    def image(self) -> Path:
        return self.objects / self.arch.image

    def make_command(self, *arguments: str) -> list[str]:
        return kbuild(source(self.stock), self.objects, f"ARCH={self.arch.kernel}",
                      *gcc_options(f"{self.arch.triplet}-"), *arguments)

    def _make(self, verb: str, *arguments: str, expected_lines: int = 0) -> None:
        flavour = ("stock" if self.stock else "patched") + " debug" * self.debug
        steps.run(f"{verb} the {flavour} kernel{self.arch.suffix}", self.make_command(*arguments),
                  env=compiler.environment(top(self.stock)), expected_lines=expected_lines)

    def _fragments(self) -> list[Path]:
        names = ["kernel", self.arch.kernel]
        if not self.stock and self.arch == ARM64:
            names.append("series")
        elif not self.stock and not self.debug:
            names.append("btf")
        names += ["debug"] * self.debug
        own = [CONFIGS / f"{name}.config" for name in names]
        return [*own, self.fragment] if self.fragment else own

    def configure(self) -> None:
        """Choices made in menuconfig last until one of the fragments changes."""
        wanted: dict[str, str] = {}
        for fragment in self._fragments():
            wanted.update(settings(fragment.read_text()))
        if self.arch != ARM64:
            wanted = {name: value for name, value in wanted.items() if "_ARM64_" not in name}

        def work() -> None:
            self._make("Configuring", write_wanted(self.objects, wanted), "allnoconfig")
            check_accepted(self.objects, wanted)

        steps.update(self.objects / "config.stamp", steps.digest(wanted), work)

    def build(self) -> None:
        self.configure()
        inputs = steps.digest(
            compiler.fingerprint(source(self.stock),
                                 ("Documentation/", "tools/perf/", "tools/testing/")),
            (self.objects / ".config").read_bytes(), self.make_command())
        modules = ["modules"] * ("=m\n" in (self.objects / ".config").read_text())
        steps.update(self.objects / "image.stamp", inputs,
                     lambda: self._make("Building", self.image.name, *modules,
                                        expected_lines=1450))

    def menuconfig(self) -> int:
        self.configure()
        return subprocess.run(self.make_command("menuconfig"),
                              env={**os.environ, **compiler.environment()}).returncode
