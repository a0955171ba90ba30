# SPDX-License-Identifier: GPL-2.0
"""Our perf by itself: as built, installed and packaged, and on a kernel without the series."""

import os
import pty
import re
import shutil
import subprocess

import pytest
from helpers import corpus
from helpers.commands import BUILD, ROOT, checked
from helpers.guest import LOOP
from tooling import guest
from tooling.arch import ARM64
from tooling.perf import USER_PACKAGES

ALTERNATE_SCREEN = b"\033[?1049h"
SCRIPT = "def process_event(sample):\n    print('python', sample.get('symbol'))\n"


def first_output(command, **options):
    """What it writes first to a terminal."""
    ours, theirs = pty.openpty()
    with subprocess.Popen(command, stdin=theirs, stdout=theirs, **options) as process:
        os.close(theirs)
        output = os.read(ours, 4096)
        process.kill()
    return output


def check_whole(perf, folder):
    """It decodes a recording, and has each part that users expect."""
    corpus.unpack(folder)
    (folder / "script.py").write_text(SCRIPT)
    options = {"cwd": folder, "env": {"HOME": str(folder), "PATH": "/usr/bin:/bin", "TERM": "xterm",
                                      "LINES": "40", "COLUMNS": "120"}}
    source = ["--symfs", folder, "-i", "v3-compressed.data"]

    def output(*arguments):
        return checked([perf, *arguments], 0, **options).stdout

    assert output("script", *source, "--itrace=r", "-s", "script.py").count("python second_step") \
        == corpus.STEPS
    assert re.search(r"second_step\s+ret", output("script", *source, "--itrace=r", "-F",
                                                  "ip,sym,disasm"))
    assert first_output([perf, "report", *source], **options).startswith(ALTERNATE_SCREEN)
    assert "arm-cs-trace-disasm.py" in os.listdir(
        output("--exec-path").strip() + "/scripts/python")
    assert "perf calls slowest" in output("help", "calls")

    output("buildid-cache", "--add", "share/tour")
    output("archive", "v3-default.data")
    assert (folder / "v3-default.data.tar.bz2").stat().st_size > 500


def test_the_one_in_the_build_folder(build, tmp_path):
    check_whole(BUILD / "bin/perf", tmp_path)


def test_installing_keeps_the_users_own_scripts(build, tmp_path):
    own = tmp_path / "libexec/perf-core/scripts/python/own.py"
    own.parent.mkdir(parents=True)
    own.touch()
    checked(["make", "-C", ROOT, "install-perf", f"PREFIX={tmp_path}"], 0)
    assert own.exists() and own.with_name("arm-cs-trace-disasm.py").exists()


def test_stat_report_reads_what_stat_record_writes(build, tmp_path):
    def perf(name, *arguments, status=0):
        return checked([BUILD / "bin" / name, "stat", *arguments], status, cwd=tmp_path).stderr

    perf("perf-stock", "record", "-o", "data", "-e", "task-clock", "true")
    assert "task-clock" in perf("perf", "report", "-i", "data")
    assert "Invalid HEADER_COMPRESSED" in perf("perf-stock", "report", "-i", "data", status=None)


@pytest.mark.stress
def test_installed_from_a_clone_that_is_then_deleted(tmp_path):
    clone, prefix = tmp_path / "clone", tmp_path / "my $tools"
    checked(["git", "clone", "-q", f"file://{ROOT}", clone], 0)
    checked(["make", "-C", clone, "install-perf", f"PREFIX={prefix}"], 0)
    assert sorted(os.listdir(clone / "build/obj")) == ["perf-host", "perf-manual"]
    assert not (clone / "build/qemu").exists()
    shutil.rmtree(clone)
    check_whole(prefix / "bin/perf", tmp_path)


def unpacked_package(folder, *arguments):
    package = checked(["make", "-C", ROOT, "perf-deb", *arguments], 0).stdout.split("Wrote ")[1]
    checked(["dpkg-deb", "--extract", package.split("\n")[0], folder / "root"], 0)
    assert os.listdir(folder / "root/usr/bin") == os.listdir(folder / "root/usr/lib") == \
        ["perf-lossless"]
    return folder / "root/usr/lib/perf-lossless/bin/perf"


@pytest.mark.stress
def test_the_package(build, tmp_path):
    check_whole(unpacked_package(tmp_path), tmp_path)


@pytest.mark.stress
def test_the_arm64_package(vm, tmp_path):
    """The guest has all but three of the libraries that it depends on."""
    perf = unpacked_package(tmp_path, "ARCH=arm64").relative_to(tmp_path)
    for name in ("libcapstone", "libslang", "libstdc++"):
        for library in (guest.sysroot(ARM64, USER_PACKAGES) / "usr/lib" / ARM64.triplet).glob(
                f"{name}.so.?"):
            shutil.copy(library, tmp_path)
    stdout = vm(f"""
        export LD_LIBRARY_PATH=/share
        {perf} record -q -N -o /tmp/data -e cs_etm//u -- {LOOP} 100
        {perf} script -i /tmp/data --itrace=r -F ip,sym,disasm | grep -c 'callloop_leaf\\s*ret'
        {perf} check feature libpython,libslang,libcapstone,zstd >&2
    """, "--icount", share=tmp_path).stdout
    assert stdout == "100\n"


def test_bad_arguments():
    assert "say where to install" in checked(["make", "-C", ROOT, "install-perf"], 2).stderr
    assert "no package for 'vax'" in checked(["make", "-C", ROOT, "perf-deb", "ARCH=vax"], 2).stderr


@pytest.mark.stress
@pytest.mark.parametrize("name", ["clusters", "armv9"])
def test_on_debians_kernel(vm, name):
    stdout = vm(f"""
        cd /tmp
        perf record -q -o data -e cs_etm//u -- taskset -c 0 {LOOP} 5000
        perf script -i data --itrace=r -F flags,ip,sym | grep -c 'return .* callloop_leaf'
        for options in '-e cs_etm/stream/u' '-e cs_etm//u --lossless' '-a --hotplug-events'; do
            perf record -o data $options -- true 2>&1 | head -1
        done
    """, "--debian", "--board", name, "--icount").stdout
    assert stdout.splitlines() == [
        "5000",
        "Cannot use 'cs_etm/stream/u': streaming needs a kernel with "
        "CONFIG_CORESIGHT_TMC_ETR_STREAM",
        "Cannot use --lossless: this kernel's cs_etm cannot make a task wait",
        "--hotplug-events needs a kernel with dormant events"]
