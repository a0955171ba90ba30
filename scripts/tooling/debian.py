# SPDX-License-Identifier: GPL-2.0
"""Downloads from Debian, through an apt configuration of our own."""

import functools
import os
import subprocess
from pathlib import Path

from . import paths, steps
from .arch import ARM64, Arch
from .failure import Failure

KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg"


def _mirror() -> str:
    mirrors = os.environ.get("DEBIAN_MIRROR", "").split() or subprocess.run(
        ["apt-get", "indextargets", "--format", "$(REPO_URI)", "Origin: Debian", "Label: Debian"],
        stdout=subprocess.PIPE, text=True).stdout.split()
    if not mirrors:
        raise Failure("apt knows no Debian mirror. Run 'apt-get update' as root, "
                      "or set DEBIAN_MIRROR to a mirror's address.")
    return mirrors[0]


@functools.cache
def _apt_options(kind: str, suite: str, arch: Arch = ARM64) -> list[str]:
    """Fetch one index, once per run. Binary packages are always the guest's."""
    state = paths.BUILD / "apt" / f"{kind}-{suite}{arch.suffix}"
    (state / "lists/partial").mkdir(parents=True, exist_ok=True)
    (state / "sources.list").write_text(f"{kind} [signed-by={KEYRING}] {_mirror()} {suite} main\n")
    settings = {
        "Dir::Etc::sourcelist": state / "sources.list", "Dir::Etc::sourceparts": "-",
        "Dir::Etc::preferences": "-", "Dir::Etc::preferencesparts": "-",
        "Dir::State": state, "Dir::State::lists": state / "lists",
        "Dir::State::status": os.devnull, "Dir::Cache": state, "Debug::NoLocking": "1",
        "APT::Architecture": arch.debian, "APT::Architectures": arch.debian,
        "APT::Sandbox::User": "root", "Acquire::Languages": "none", "Acquire::Retries": "3",
    }
    options = [f"-o{name}={value}" for name, value in settings.items()]
    steps.run(f"Reading the {kind} index of {suite}",
              ["apt-get", *options, "update", "--error-on=any"])
    return options


def source_versions(package: str, suite: str) -> list[str]:
    listing = subprocess.run(
        ["apt-cache", *_apt_options("deb-src", suite), "showsrc", "--only-source", package],
        capture_output=True, text=True).stdout
    return [line.split()[1] for line in listing.splitlines() if line.startswith("Version:")]


def download_source(package: str, suite: str, version: str, folder: Path) -> None:
    steps.run(f"Downloading {package}",
              ["apt-get", *_apt_options("deb-src", suite), "source", "--download-only",
               "--only-source", f"{package}={version}"], cwd=folder)


def unpack_packages(title: str, suite: str, packages: list[str], root: Path,
                    dependencies: bool = True, arch: Arch = ARM64) -> None:
    """Unpack only: no package script runs, so this needs neither root nor emulation."""
    debs = root / ".debs"
    (debs / "partial").mkdir(parents=True)
    fetch = ["install", "--download-only", "--no-install-recommends", "-y"]
    steps.run(f"Downloading {title}",
              ["apt-get", *_apt_options("deb", suite, arch), f"-oDir::Cache::archives={debs}",
               *(fetch if dependencies else ["download"]), *packages], cwd=debs)
    steps.run(f"Unpacking {title}",
              ["sh", "-ec", 'for deb in .debs/*.deb; do echo "$deb"; dpkg-deb -x "$deb" .; done; '
               "rm -r .debs"], cwd=root, expected_lines=len(list(debs.glob("*.deb"))))


def first_dependency(package: str, suite: str) -> str:
    listing = subprocess.run(["apt-cache", *_apt_options("deb", suite), "depends", package],
                             stdout=subprocess.PIPE, text=True, check=True).stdout
    return listing.partition("Depends:")[2].split()[0]
