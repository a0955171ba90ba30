# SPDX-License-Identifier: GPL-2.0
"""scripts/vm makes a guest command behave like a local one, and lets no failure pass."""

import os
import random
import subprocess

import pytest
from helpers.commands import ROOT, checked

VM = ROOT / "scripts/vm"
FAILED = 125


def test_streams_arguments_status_and_share(build, tmp_path):
    share = tmp_path / "a folder, with spaces"
    share.mkdir()
    data = random.Random(0).randbytes(300_000)
    words = ["it's", "$HOME `id`", "two\nlines", "", "é*", "--stock"]
    script = 'cat; echo err >/dev/stderr; printf "%s\\0" "$@" >/share/words; sleep 999 & exit 42'
    result = subprocess.run([VM, "--share", share, "--timeout", "120", "--", "sh", "-c", script,
                             "sh", *words], input=data, capture_output=True)
    assert (result.returncode, result.stderr) == (42, b"err\n")
    assert result.stdout == data
    assert (share / "words").read_text().split("\0")[:-1] == words


def test_no_command_gives_a_root_shell(build):
    with subprocess.Popen([VM, "--timeout", "120"], stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                          env={**os.environ, "VM_NO_BUILD": "1"}) as shell:
        while shell.stdout.read(1) not in (b"#", b""):
            pass
        output, _ = shell.communicate(b"echo user $(id -u); exit 3\n")
    assert b"user 0" in output and shell.returncode == 3


@pytest.mark.parametrize("options, expected", [
    ([], "4\nstarted at EL2\nmarker=1\n2\n"),
    (["--el1", "--cpus", 2], "2\nstarted at EL1\nmarker=1\n2\n"),
    pytest.param(["--stock"], "4\nstarted at EL2\nmarker=1\n0\n", marks=pytest.mark.stress),
], ids=["default", "machine", "stock"])
def test_options_choose_the_kernel_and_the_machine(vm, options, expected):
    script = """nproc; dmesg | grep -o 'started at EL.'; grep -o marker=1 /proc/cmdline
        ls /sys/bus/event_source/devices/cs_etm/format | grep -c stream || true"""
    assert vm(script, "--append", "marker=1", *options).stdout == expected


@pytest.mark.parametrize("option", ["--stock", "--debug", "--config=fragment"])
def test_a_second_kernel_is_refused_without_the_stress_mark(vm, option):
    with pytest.raises(AssertionError, match="use pytest.mark.stress"):
        vm("true", option)


def test_under_icount_no_time_passes_while_the_host_works_on_a_file(vm, tmp_path):
    script = """perf stat -x, -C 0 -e instructions,duration_time -- \
        bash -c 'for name in {1..200}; do echo text >$name; done'"""
    lines = vm(script, "--icount", share=tmp_path).stderr.splitlines()
    # Every CPU counts the instructions of all.
    instructions, nanoseconds = (int(line.split(",")[0]) for line in lines)
    assert len(list(tmp_path.iterdir())) == 200
    assert nanoseconds == pytest.approx(2 * instructions, rel=0.1)


@pytest.mark.parametrize("script, timeout, cause", [
    ("echo c >/proc/sysrq-trigger", 120, "the kernel panicked"),
    ("echo '<4>WARNING: made up' >/dev/kmsg", 120, "the kernel warned"),
    ("echo o >/proc/sysrq-trigger; while :; do :; done", 120, "without an exit status"),
    ("sleep 999", 2, "timed out after 2 seconds"),
])
def test_a_failed_guest_fails_the_run(vm, script, timeout, cause):
    stderr = vm(script, status=FAILED, timeout=timeout).stderr
    assert cause in stderr and "console.log" in stderr


def test_a_guest_error_fails_the_run_unless_expected(vm):
    # Without this, QEMU logs the guest's use of the legacy virtio transport.
    legacy = "--qemu-arg=-global", "--qemu-arg=virtio-mmio.force-legacy=true"
    assert "the board logged a guest error" in vm("true", *legacy, status=FAILED).stderr
    assert vm("echo '<4>WARNING: made up' >/dev/kmsg; echo on", *legacy,
              "--expect-errors").stdout == "on\n"


@pytest.mark.parametrize("options, advice", [
    (["--board", "juno"], "sockets"),
    (["--cpus", "17"], "from 2 to 16"),
    (["--share", "nowhere"], "needs a folder"),
    (["--config", "nowhere"], "needs a file"),
])
def test_a_bad_option_says_what_to_do(options, advice):
    assert advice in checked([VM, *options, "--", "true"], 2).stderr.splitlines()[-1]


def test_a_kernel_option_that_has_no_effect_is_refused(build, tmp_path):
    (tmp_path / "typo.config").write_text("CONFIG_CORSIGHT=y\n")
    stderr = checked([VM, "--config", tmp_path / "typo.config", "--", "true"], FAILED,
                     env={**os.environ, "VM_NO_BUILD": ""}).stderr
    assert "did not accept CONFIG_CORSIGHT=y" in stderr
