# SPDX-License-Identifier: GPL-2.0
"""Kernel modules for tests, and stand-ins for insmod and rmmod, which the guest lacks."""

import os
import shutil

from tooling import compiler
from tooling.arch import X86
from tooling.linux import Kernel

from .board import PROGRAMS
from .commands import checked

FUNCTIONS = """
# module_call SYSTEM-CALL NAME...
module_call() { python3 -c '
import ctypes, os, sys
libc, number = ctypes.CDLL(None, use_errno=True), int(sys.argv[1])
for name in sys.argv[2:]:
    if libc.syscall(number, os.open(name, os.O_RDONLY) if name.endswith(".ko") else name.encode(),
                    *([b"", 0] if name.endswith(".ko") else [0])):
        sys.exit(f"{name}: {os.strerror(ctypes.get_errno())}")' "$@"; }
insmod() { module_call 273 "$@"; }
rmmod() { module_call 106 "$@"; }
"""


def pc_kernel(stock=False):
    return Kernel(stock=stock, arch=X86)


def build_module(folder, name, source=None, options="", kernel=Kernel()):
    """Make NAME.ko in the folder, from programs/modules/SOURCE.c."""
    shutil.copy(PROGRAMS / "modules" / f"{source or name}.c", folder / f"{name}.c")
    (folder / "Kbuild").write_text(f"obj-m := {name}.o\nccflags-y := -Werror {options}\n")
    symbols = kernel.objects / "vmlinux.symvers"
    for arguments in (["modules_prepare"],
                      [f"M={folder}", f"KBUILD_EXTRA_SYMBOLS={symbols}", "modules"]):
        checked(kernel.make_command(*arguments), 0, env={**os.environ, **compiler.environment()})
