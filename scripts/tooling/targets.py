# SPDX-License-Identifier: GPL-2.0
"""What can be built, by name."""

from typing import Callable

from . import compiler, fuzzer, guest, paths, perf, qemu, selftests
from .arch import X86
from .debian_kernel import DebianKernel
from .linux import Kernel

TARGETS: dict[str, Callable[[], object]] = {
    "qemu": qemu.build,
    "kernel": Kernel().build,
    "kernel-stock": Kernel(stock=True).build,
    "kernel-debug": Kernel(debug=True).build,
    "kernel-debian": DebianKernel().build,
    "guest": guest.build,
    "guest-perf": lambda: perf.build_for_guest(stock=False),
    "guest-selftests": selftests.build_for_guest,
    "guest-perf-stock": lambda: perf.build_for_guest(stock=True),
    "perf": lambda: perf.build_for_host(stock=False),
    "perf-stock": lambda: perf.build_for_host(stock=True),
    "perf-address": lambda: perf.build_for_host(stock=False, sanitizer="address"),
    "perf-thread": lambda: perf.build_for_host(stock=False, sanitizer="thread"),
    "perf-fuzzer": fuzzer.build,
    "qemu-pc": lambda: qemu.build(X86),
    "kernel-pc": Kernel(arch=X86).build,
    "kernel-stock-pc": Kernel(stock=True, arch=X86).build,
    "kernel-debug-pc": Kernel(debug=True, arch=X86).build,
    "guest-pc": lambda: guest.build(X86),
    "guest-perf-pc": lambda: perf.build_for_guest(stock=False, arch=X86),
    "guest-selftests-pc": lambda: selftests.build_for_guest(X86),
    "guest-perf-stock-pc": lambda: perf.build_for_guest(stock=True, arch=X86),
}

_SANITIZED = ("perf-address", "perf-thread", "perf-fuzzer")
_PC = [name for name in TARGETS if name.endswith(X86.suffix)]


def _all_but(*names: str) -> list[str]:
    return [name for name in TARGETS if name not in names]


GROUPS = {
    "for-test": _all_but("kernel-stock", "kernel-debug", "kernel-debian", *_SANITIZED, *_PC),
    "for-bench": _all_but("kernel-debug", "kernel-debian", *_SANITIZED, *_PC),
    "all": _all_but(*_SANITIZED),
    "for-stress": _all_but(),
}


def build(*names: str) -> None:
    """Build in the table's order, which puts the guest's root before what goes into it."""
    compiler.install_packages("build", *["pc"] * any(name in _PC for name in names))
    paths.create_build_dir()
    roots = {"guest-pc" if name in _PC else "guest" for name in names if name.startswith("guest-")}
    for name, target in TARGETS.items():
        if name in names or name in roots:
            target()
