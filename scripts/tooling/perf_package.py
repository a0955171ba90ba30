# SPDX-License-Identifier: GPL-2.0
"""A Debian package of our perf, which shares no file with the distribution's."""

import os
import subprocess
import tempfile
from pathlib import Path

from . import paths, perf, perf_files, steps
from .arch import ARM64
from .failure import Failure
from .git import git
from .linux import source

NAME = "perf-lossless"
PREFIX = f"usr/lib/{NAME}"
# Not a link: perf takes what follows "perf-" in its own name for a subcommand.
COMMAND = f'#!/bin/sh\nexec /{PREFIX}/bin/perf "$@"\n'

# The libraries of Debian 13, against which it is cross-built
ARM64_DEPENDS = ("libc6 (>= 2.41), libcapstone5, libdw1t64, libelf1t64, liblzma5, libopencsd1, "
                 "libpython3.13, libslang2, libstdc++6, libtraceevent1, libzstd1, zlib1g")

CONTROL = """Package: {name}
Version: {version}
Architecture: {architecture}
Maintainer: Local build <root@localhost>
Section: devel
Priority: optional
Depends: {depends}
Recommends: binutils, bzip2, man-db, python3
Description: perf with a fast CoreSight decoder, and perf calls
 The command is {name}. It works on any kernel.
"""


def _output(*command: str | Path, cwd: Path = paths.ROOT) -> str:
    return subprocess.run(command, cwd=cwd, check=True, stdout=subprocess.PIPE,
                          text=True).stdout.strip()


def _host_depends(binary: Path, scratch: Path) -> str:
    # It runs only in what looks like a source package.
    (scratch / "debian").mkdir()
    (scratch / "debian/control").touch()
    return _output("dpkg-shlibdeps", "-O", binary, cwd=scratch).partition("=")[2]


def _version() -> str:
    """That of Linux, and the number of patches, which grows with each release."""
    tree = source(stock=False)
    kernel = _output("make", "--no-print-directory", "-s", "kernelversion", cwd=tree)
    return f"{kernel.replace('-', '~')}+{git(tree, 'rev-list', '--count', 'base..').strip()}"


def build(architecture: str) -> Path:
    host = _output("dpkg", "--print-architecture")
    architecture = architecture or host
    if architecture not in (host, ARM64.debian):
        raise Failure(f"there is no package for '{architecture}': choose {host} or arm64.")

    native = architecture == host
    binary = perf.build_for_host(stock=False) if native else perf.build_for_arm64_users()
    version = _version()
    package = paths.BUILD / f"{NAME}_{version}_{architecture}.deb"
    os.umask(0o022)
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch, "root")
        perf_files.install(binary, root / PREFIX)
        subprocess.run(["strip" if native else f"{ARM64.triplet}-strip",
                        root / PREFIX / "bin/perf"], check=True)
        (root / "usr/bin").mkdir()
        (root / "usr/bin" / NAME).write_text(COMMAND)
        (root / "usr/bin" / NAME).chmod(0o755)
        (root / "DEBIAN").mkdir()
        (root / "DEBIAN/control").write_text(CONTROL.format(
            name=NAME, version=version, architecture=architecture,
            depends=_host_depends(binary, Path(scratch)) if native else ARM64_DEPENDS))
        subprocess.run(["chmod", "-R", "go=u-w", root], check=True)
        steps.run("Making the package", ["dpkg-deb", "--root-owner-group", "-Zgzip", "--build",
                                         root, package])
    return package
