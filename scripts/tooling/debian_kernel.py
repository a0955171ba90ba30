# SPDX-License-Identifier: GPL-2.0
"""Debian's own arm64 kernel, and an initramfs that loads the modules that the board needs."""

import lzma
import re
import shutil
import subprocess
from pathlib import Path

from . import debian, paths, steps

INIT = paths.ROOT / "board/guest/initramfs-init"
MODULES = ["virtio_mmio", "9pnet_virtio", "9p", "coresight-funnel", "coresight-replicator",
           "coresight-tmc", "coresight-catu", "coresight-etm4x", "coresight-trbe", "arm_spe_pmu"]


def _copy_module(name: str, packages: Path, folder: Path) -> None:
    """Number it after those that it depends on, so that they load in the order of their names."""
    if any(folder.glob(f"??-{name}.ko")):
        return
    code = lzma.decompress(next(packages.rglob(f"{name}.ko.xz")).read_bytes())
    for dependencies in re.findall(rb"\bdepends=([\w,-]+)", code):
        for dependency in dependencies.decode().split(","):
            _copy_module(dependency, packages, folder)
    (folder / f"{len(list(folder.iterdir())):02}-{name}.ko").write_bytes(code)


def _fill(folder: Path) -> None:
    packages, root = folder / "packages", folder / "root"
    debian.unpack_packages(
        "Debian's kernel", "trixie",
        [debian.first_dependency("linux-image-arm64", "trixie"), "busybox-static"],
        packages, dependencies=False)
    next(packages.glob("boot/vmlinuz-*")).rename(folder / "Image")

    (root / "modules").mkdir(parents=True)
    for name in MODULES:
        _copy_module(name, packages, root / "modules")
    shutil.copy(packages / "usr/bin/busybox", root)
    shutil.copy(INIT, root / "init")
    subprocess.run("find . | cpio --quiet -o -H newc -R 0:0 >../initramfs", shell=True, cwd=root,
                   check=True)
    shutil.rmtree(packages)
    shutil.rmtree(root)


class DebianKernel:
    def __init__(self) -> None:
        self._folder = paths.CACHE / f"debian-kernel-{steps.digest(MODULES, INIT.read_bytes())}"
        self.image, self.initramfs = self._folder / "Image", self._folder / "initramfs"

    def build(self) -> None:
        steps.create_once(self._folder, _fill)
