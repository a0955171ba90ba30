# SPDX-License-Identifier: GPL-2.0
"""What can be built, by name."""

from typing import Callable

from . import compiler, fuzzer, guest, paths, perf, qemu, selftests
from .debian_kernel import DebianKernel
from .linux import Kernel

TARGETS: dict[str, Callable[[], None]] = {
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
}

_SANITIZED = ("perf-address", "perf-thread", "perf-fuzzer")


def _all_but(*names: str) -> list[str]:
    return [name for name in TARGETS if name not in names]


GROUPS = {
    "for-test": _all_but("kernel-stock", "kernel-debug", "kernel-debian", *_SANITIZED),
    "for-bench": _all_but("kernel-debug", "kernel-debian", *_SANITIZED),
    "all": _all_but(*_SANITIZED),
    "for-stress": _all_but(),
}


def build(*names: str) -> None:
    """Build in the table's order, which puts the guest's root before what goes into it."""
    compiler.install_packages("build")
    paths.create_build_dir()
    for name, target in TARGETS.items():
        if name in names or (name == "guest" and any(n.startswith("guest-") for n in names)):
            target()
