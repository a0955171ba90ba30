# SPDX-License-Identifier: GPL-2.0
"""Build the emulator, with the board in it."""

from . import compiler, debian, paths, steps
from .stored import QEMU
from .tree import Tree

OBJECTS = paths.BUILD / "obj/qemu"
BINARY = OBJECTS / "qemu-system-aarch64"

CONFIGURE = [
    "../../qemu/configure", "--python=/usr/bin/python3", "--cc=ccache gcc",
    "--target-list=aarch64-softmmu", "--without-default-features", "--without-default-devices",
    "--with-devices-aarch64=board", "--enable-fdt=system", "--enable-virtfs", "--enable-attr",
    "--enable-plugins", "--disable-debug-info", "--disable-download",
    "--disable-install-blobs", "--disable-qom-cast-debug",
]


def _environment() -> dict[str, str]:
    # QEMU needs a newer meson than Debian 12 has.
    meson = steps.create_once(paths.CACHE / "meson", lambda root: debian.unpack_packages(
        "meson", "trixie", ["meson"], root, dependencies=False))
    return {**compiler.environment(), "PYTHONPATH": str(meson / "usr/lib/python3/dist-packages")}


def build() -> None:
    tree = Tree(QEMU)
    tree.assemble()
    steps.update(OBJECTS / "config.stamp", steps.digest(CONFIGURE), lambda: steps.run(
        "Configuring QEMU", CONFIGURE, OBJECTS, _environment(), expected_lines=500))
    steps.update(OBJECTS / "binary.stamp",
                 steps.digest(CONFIGURE, compiler.fingerprint(tree.path)), lambda: steps.run(
                     "Building QEMU", ["ninja", compiler.JOBS, BINARY.name], OBJECTS,
                     _environment()))
