# SPDX-License-Identifier: GPL-2.0
"""The guest's root file system: Debian's arm64 packages and our init."""

import functools
import shutil
import subprocess
from pathlib import Path

from . import compiler, debian, paths, steps

SOURCES = paths.ROOT / "board/guest"


def sysroot() -> Path:
    """The packages as Debian ships them. The guest's perf is built against these."""
    packages = steps.read_list(SOURCES / "packages")

    def fill(root: Path) -> None:
        debian.unpack_packages("the guest", "trixie", packages, root)
        # What the packages' scripts would have done.
        (root / "usr/bin/awk").symlink_to("mawk")
        for name in ("passwd", "group"):
            shutil.copy(root / f"usr/share/base-passwd/{name}.master", root / "etc" / name)

    return paths.plain_alias(
        steps.create_once(paths.CACHE / f"sysroot-{steps.digest(packages)}", fill))


def c_compiler() -> str:
    """A Debian cross compiler looks in its own C library first, whatever the sysroot."""
    root = sysroot()
    libraries = root / "usr/lib/aarch64-linux-gnu"
    return (f"{compiler.CROSS_COMPILE}gcc --sysroot={root} "
            f"-isystem {root}/usr/include/aarch64-linux-gnu -isystem {root}/usr/include "
            f"-B{libraries} -L{libraries} -Wl,-rpath-link,{libraries}")


def install(source: Path, target: Path) -> None:
    """Replace a file in one step, since a running guest or perf may have it open."""
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = target.with_name(f".{target.name}.new")
    shutil.copy(source, draft)
    draft.replace(target)


def build() -> None:
    root = sysroot()

    def copy_packages() -> None:
        shutil.rmtree(paths.GUEST, ignore_errors=True)
        steps.run("Creating the guest's root", ["cp", "-a", f"{root}/.", paths.GUEST])
        # The files belong to whoever builds, so a set-user-ID mount would give up root.
        subprocess.run(["chmod", "-R", "ug-s", paths.GUEST], check=True)
        for mount_point in ("control", "share"):
            (paths.GUEST / mount_point).mkdir()

    steps.update(paths.BUILD / "obj/guest.stamp", steps.digest(root, paths.GUEST), copy_packages)
    for target in (paths.GUEST / "init", paths.GUEST / "etc/perfconfig"):
        source = SOURCES / target.name
        steps.update(target.with_name(f".{target.name}.stamp"), steps.digest(source.read_bytes()),
                     functools.partial(install, source, target))
