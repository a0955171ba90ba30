# SPDX-License-Identifier: GPL-2.0
"""Build OpenCSD. Debian 12's is too old to notice inconsistent trace, so this is the guest's."""

from pathlib import Path

from . import compiler, paths, steps
from .upstream import Pin


def _pin() -> Pin:
    return Pin.read(paths.ROOT / "scripts/tools.pins", "libopencsd")


def source() -> Path:
    """The unpacked tarball, with the static libraries in lib/."""
    def fill(folder: Path) -> None:
        _pin().unpack(folder)
        steps.run("Building OpenCSD", [
            "make", "-C", paths.plain_alias(folder) / "decoder/build/linux", compiler.JOBS, "libs",
            "MASTER_CXX=ccache g++"], env=compiler.environment(), expected_lines=114)
        # With no shared library in sight perf links it statically, and needs no search path.
        (folder / "lib").mkdir()
        for archive in folder.glob("decoder/lib/builddir/*.a"):
            archive.rename(folder / "lib" / archive.name)

    return paths.plain_alias(steps.create_once(paths.CACHE / _pin().cache_name(), fill))


def lister() -> Path:
    """Its packet lister, against which the tests check perf."""
    def fill(folder: Path) -> None:
        tests = source() / "decoder/tests"
        folder.mkdir(exist_ok=True)
        steps.run("Building OpenCSD's packet lister", [
            "g++", "-w", f"-I{tests}/../include", f"-I{tests}/snapshot_parser_lib/include",
            tests / "source/trc_pkt_lister.cpp",
            *sorted(tests.glob("snapshot_parser_lib/source/*.cpp")),
            source() / "lib/libopencsd.a", "-o", folder / "trc_pkt_lister"])

    return steps.create_once(paths.CACHE / f"{_pin().cache_name()}-lister", fill) / "trc_pkt_lister"
