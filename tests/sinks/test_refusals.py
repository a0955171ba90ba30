# SPDX-License-Identifier: GPL-2.0
"""What can never trace fails at once, with its own error and nothing in the kernel log."""

import re

# Stock perf makes no checks of its own, and -vv shows the kernel's answer.
TRY = """
    dmesg -c >/dev/null
    try() {
        if perf record -o /tmp/data "$@" true 2>&1; then exit 1; fi
        echo ====
        if perf-stock record -vv -o /tmp/data "$@" true 2>&1; then exit 1; fi
        echo ====
    }
"""
ENXIO, ENOLINK, EOPNOTSUPP = 6, 67, 95


def check(vm, cases, *options):
    stdout = vm(TRY + "".join(f"try {arguments}\n" for arguments, _, _ in cases) + "dmesg",
                "--icount", *options).stdout
    *outputs, log = stdout.split("====\n")
    for (_, message, errno), ours, stock in zip(cases, outputs[::2], outputs[1::2], strict=True):
        assert re.search(message, ours, re.DOTALL), ours
        if "--stock" not in options:
            assert f"sys_perf_event_open failed, error -{errno}\n" in stock
    assert "--stock" in options or log == ""


OPTIONS = [
    (f"-e cs_etm/{term}{stream}/u {mode}", message, errno)
    for term, message, errno in [
        ("contextid2", "contextid2 needs a kernel that runs at EL2", EOPNOTSUPP),
        ("sinkid=1", "No sink has sinkid=0x1.*@tmc_etr0", ENXIO),
        ("configid=1", "No configuration has configid=0x1", ENXIO)]
    for stream, mode in [("", "--per-thread"), (",stream", "-a")]]


def test_options_and_names(vm):
    check(vm, OPTIONS + [("-e cs_etm/@tmc_etf0/u -C 2,3", "Cannot trace CPUs 2-3", ENOLINK)],
          "--el1")


def test_a_link_with_no_driver(vm, each_kernel):
    message = r"cannot reach tmc_etr0.*b200000\.replicator has no driver.*@tmc_etf0"
    check(vm, [(f"-e cs_etm/@tmc_etr0{stream}/u", message, ENOLINK)
               for stream in ([""] if each_kernel else ["", ",stream"])],
          "--append", "initcall_blacklist=replicator_init", *each_kernel)
