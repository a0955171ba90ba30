# SPDX-License-Identifier: GPL-2.0
"""The architectures of the boards, by the name that each tool has for them."""

from pathlib import Path
from typing import NamedTuple

from . import paths


class Arch(NamedTuple):
    kernel: str
    debian: str
    machine: str
    image: str
    # Ends the names of its folders in build/, and of its targets for scripts/build
    suffix: str

    @property
    def triplet(self) -> str:
        return f"{self.machine}-linux-gnu"

    @property
    def guest(self) -> Path:
        return paths.GUEST.with_name(paths.GUEST.name + self.suffix)


ARM64 = Arch("arm64", "arm64", "aarch64", "arch/arm64/boot/Image", "")
X86 = Arch("x86_64", "amd64", "x86_64", "arch/x86/boot/bzImage", "-pc")
