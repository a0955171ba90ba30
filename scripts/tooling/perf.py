# SPDX-License-Identifier: GPL-2.0
"""Build perf, patched or stock, for this machine or for the guest."""

import shutil
from pathlib import Path

from . import compiler, guest, linux, opencsd, paths, perf_files, steps
from .arch import ARM64, X86, Arch

OPTIONS = ["CORESIGHT=1", "prefix=/usr", "BUILD_BPF_SKEL=0", *(f"NO_{feature}=1" for feature in (
    "JEVENTS", "LIBLLVM", "SHELLCHECK", "JVMTI", "RUST", "SLANG", "LIBNUMA", "CAPSTONE",
    "LIBPFM4", "LIBDEBUGINFOD", "BABELTRACE2", "SDT", "PERF_READ_VDSO32", "PERF_READ_VDSOX32"))]


# What users expect and tests need not wait for. Python brings -fPIC, which must not stop inlining.
FOR_USERS = ["NO_SLANG=", "NO_CAPSTONE=", "RUNTIME_PREFIX=1",
             "EXTRA_CFLAGS=-fno-semantic-interposition"]
USER_PACKAGES = ("libcapstone-dev", "libslang2-dev", "libstdc++-14-dev")
HOST_PYTHON = ["NO_LIBPYTHON=", "PYTHON=/usr/bin/python3", "PYTHON_CONFIG=/usr/bin/python3-config"]


def host_binary(stock: bool) -> Path:
    return paths.BUILD / "bin" / ("perf-stock" if stock else "perf")


def make_command(tree: Path, objects: Path, options: list[str]) -> list[str]:
    return ["make", "-C", str(tree / "tools/perf"), "-f", "Makefile.perf", f"O={objects}",
            *OPTIONS, *options, f"{objects}/perf"]


def _build(stock: bool, where: str, options: list[str]) -> tuple[Path, str]:
    """Return the binary, and a digest of what it was made from."""
    tree, objects = linux.source(stock), linux.top(stock) / "obj" / f"perf-{where}"
    command = make_command(tree, objects, options)
    inputs = steps.digest(command, compiler.fingerprint(
        tree, ("Documentation/", "drivers/", "kernel/", "tools/testing/")))
    steps.update(objects / "perf.stamp", inputs, lambda: steps.run(
        f"Building {'stock' if stock else 'patched'} perf ({where})",
        [*command, compiler.JOBS], env=compiler.environment(linux.top(stock)), expected_lines=720))
    return objects / "perf", inputs


def host_options() -> list[str]:
    library = opencsd.source()
    return ["CC=ccache gcc", "CXX=ccache g++", "NO_LIBPYTHON=1", "NO_LIBBPF=1",
            f"CSINCLUDES={library}/decoder/include", f"CSLIBS={library}/lib",
            "OPENCSDLIBS=-lopencsd_c_api -lopencsd -lstdc++"]


def build_for_host(stock: bool, sanitizer: str = "") -> Path:
    binary, inputs = _build(stock, sanitizer or "host", [*host_options(), *(
        [f"EXTRA_CFLAGS=-O1 -fsanitize={sanitizer}", "WERROR=0"] if sanitizer
        else [*FOR_USERS, *HOST_PYTHON])])
    target = paths.BUILD / f"bin/perf-{sanitizer}" if sanitizer else host_binary(stock)

    def install() -> None:
        if stock or sanitizer:
            guest.install(binary, target)
        else:
            perf_files.install(binary, paths.BUILD)

    steps.update(target.with_name(f".{target.name}.stamp"), inputs, install)
    return target


def guest_options(arch: Arch = ARM64, extra_packages: tuple[str, ...] = ()) -> list[str]:
    root = guest.sysroot(arch, extra_packages)
    libraries = root / "usr/lib" / arch.triplet
    return [
        f"ARCH={arch.kernel}", f"CROSS_COMPILE={arch.triplet}-",
        f"CC=ccache {guest.c_compiler(arch, extra_packages)}", "NO_DEMANGLE=1",
        "PKG_CONFIG=pkg-config", f"PKG_CONFIG_SYSROOT_DIR={root}",
        f"PKG_CONFIG_LIBDIR={libraries}/pkgconfig:{root}/usr/share/pkgconfig",
        # Embed the guest's Python, but build no binding: that would use the host's.
        f"PYTHON_CONFIG={root}/usr/bin/{arch.triplet}-python3-config", "PYTHON=/bin/false"]


def build_for_arm64_users() -> Path:
    # The C++ headers must come before the C library's.
    cxx = guest.c_compiler(ARM64, USER_PACKAGES).replace("-gcc ", "-g++ ").replace(
        "-isystem", "-idirafter")
    # The cross compiler's own is older than the one that OpenCSD was linked with.
    libstdcxx = guest.sysroot(ARM64, USER_PACKAGES) / "usr/lib" / ARM64.triplet / "libstdc++.so.6"
    return _build(False, "arm64", [*guest_options(ARM64, USER_PACKAGES), *FOR_USERS, "NO_DEMANGLE=",
                                   f"CXX=ccache {cxx}", f"EXTRA_PERFLIBS={libstdcxx}"])[0]


def build_for_guest(stock: bool, arch: Arch = ARM64) -> None:
    # Only that kernel has the type information that BPF counters need.
    with_bpf = ["BUILD_BPF_SKEL=1", "CLANG=clang-19"] * (arch == X86 and not stock)
    binary, inputs = _build(stock, f"guest{arch.suffix}", [*guest_options(arch), *with_bpf])
    prefix = arch.guest / ("opt/stock" if stock else "usr")

    def install() -> None:
        guest.install(binary, prefix / "bin/perf")
        # A test that has left the series must not stay in the guest.
        shutil.rmtree(prefix / "libexec/perf-core", ignore_errors=True)
        perf_files.install_scripts(stock, prefix)
        if stock:
            guest.install(guest.SOURCES / "perf-stock", arch.guest / "usr/bin/perf-stock")

    steps.update(prefix / ".perf.stamp",
                 steps.digest(inputs, (guest.SOURCES / "perf-stock").read_bytes()), install)
