# SPDX-License-Identifier: GPL-2.0
"""The guest's root file system: Debian's packages and our init."""

import functools
import shutil
import subprocess
from pathlib import Path

from . import debian, paths, steps
from .arch import ARM64, X86, Arch

SOURCES = paths.ROOT / "board/guest"


def sysroot(arch: Arch = ARM64, extra_packages: tuple[str, ...] = ()) -> Path:
    """The packages as Debian ships them. The guest's perf is built against these."""
    packages = [*steps.read_list(SOURCES / "packages"),
                *steps.read_list(SOURCES / f"packages-{arch.debian}"), *extra_packages]

    def fill(root: Path) -> None:
        debian.unpack_packages("the guest", "trixie", packages, root, arch=arch)
        # What the packages' scripts would have done.
        (root / "usr/bin/awk").symlink_to("mawk")
        for name in ("passwd", "group"):
            shutil.copy(root / f"usr/share/base-passwd/{name}.master", root / "etc" / name)

    return paths.plain_alias(
        steps.create_once(paths.CACHE / f"sysroot-{steps.digest(packages)}", fill))


def c_compiler(arch: Arch = ARM64, extra_packages: tuple[str, ...] = ()) -> str:
    """A Debian cross compiler looks in its own C library first, whatever the sysroot."""
    root = sysroot(arch, extra_packages)
    libraries = root / "usr/lib" / arch.triplet
    return (f"{arch.triplet}-gcc --sysroot={root} "
            f"-isystem {root}/usr/include/{arch.triplet} -isystem {root}/usr/include "
            f"-B{libraries} -L{libraries} -Wl,-rpath-link,{libraries}")


def install(source: Path, target: Path) -> None:
    """Replace a file in one step, since a running guest or perf may have it open."""
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = target.with_name(f".{target.name}.new")
    shutil.copy(source, draft)
    draft.replace(target)


def build(arch: Arch = ARM64) -> None:
    root = sysroot(arch)

    def copy_packages() -> None:
        shutil.rmtree(arch.guest, ignore_errors=True)
        steps.run("Creating the guest's root", ["cp", "-a", f"{root}/.", arch.guest])
        # The files belong to whoever builds, so a set-user-ID mount would give up root.
        subprocess.run(["chmod", "-R", "ug-s", arch.guest], check=True)
        for mount_point in ("control", "share"):
            (arch.guest / mount_point).mkdir()

    steps.update(paths.BUILD / f"obj/guest{arch.suffix}.stamp", steps.digest(root, arch.guest),
                 copy_packages)
    for name in ("init", "etc/perfconfig", *["usr/bin/add-cpu"] * (arch == X86)):
        target = arch.guest / name
        source = SOURCES / target.name
        steps.update(target.with_name(f".{target.name}.stamp"), steps.digest(source.read_bytes()),
                     functools.partial(install, source, target))
