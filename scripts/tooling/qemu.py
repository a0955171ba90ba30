# SPDX-License-Identifier: GPL-2.0
"""Build the emulator, with the board in it."""

from pathlib import Path

from . import compiler, debian, paths, pc, steps
from .arch import ARM64, X86, Arch
from .stored import QEMU
from .tree import Tree


def binary(arch: Arch) -> Path:
    return paths.BUILD / f"obj/qemu{arch.suffix}/qemu-system-{arch.machine}"


def _configure_command(arch: Arch) -> list[str]:
    return [
        "../../qemu/configure", "--python=/usr/bin/python3", "--cc=ccache gcc",
        f"--target-list={arch.machine}-softmmu", "--without-default-features",
        "--without-default-devices", f"--with-devices-{arch.machine}=board", "--enable-fdt=system",
        "--enable-virtfs", "--enable-attr", "--enable-plugins", "--disable-debug-info",
        "--disable-download", "--disable-install-blobs", "--disable-qom-cast-debug"]


def _environment() -> dict[str, str]:
    # QEMU needs a newer meson than Debian 12 has.
    meson = steps.create_once(paths.CACHE / "meson", lambda root: debian.unpack_packages(
        "meson", "trixie", ["meson"], root, dependencies=False))
    return {**compiler.environment(), "PYTHONPATH": str(meson / "usr/lib/python3/dist-packages")}


def build(arch: Arch = ARM64) -> None:
    tree, objects, configure = Tree(QEMU), binary(arch).parent, _configure_command(arch)
    tree.assemble()
    steps.update(objects / "config.stamp", steps.digest(configure), lambda: steps.run(
        "Configuring QEMU", configure, objects, _environment(), expected_lines=500))
    steps.update(objects / "binary.stamp",
                 steps.digest(configure, compiler.fingerprint(tree.path)), lambda: steps.run(
                     "Building QEMU", ["ninja", compiler.JOBS, binary(arch).name], objects,
                     _environment()))
    if arch == X86:
        pc.firmware()
