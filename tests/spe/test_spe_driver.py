# SPDX-License-Identifier: GPL-2.0
"""The SPE driver, and the board's SPE under upstream's tests."""

import re

import pytest
from helpers.guest import NOBODY


def test_a_process_that_drops_root_can_fork(vm, stock):
    result = vm(f"""perf record -q -o /dev/null -e arm_spe/pa_enable=1/ -- \
        {NOBODY} sh -c '/bin/true; echo forked'""", "--cpus", 2, *stock, status=None)
    assert (result.stdout == "forked\n") == (not stock), result.stderr


def test_filters_and_what_is_sampled(record, each_kernel):
    recordings = record("""
        for filter in load store branch; do
            RECORDER=perf-stock record $filter \
                -e arm_spe/${filter}_filter=1,period=8192,jitter=1/u -- perf-stock test -w datasym 1
        done""", "--cpus", 2, *each_kernel)
    for name, packet in (("load", "LD"), ("store", "ST"), ("branch", "B")):
        dump = recordings[name].script("-D", stock=True).stdout
        assert "Bad packet" not in dump
        assert set(re.findall(r"[0-9a-f]{8}:  4[89a] \w\w {3,}(\w+)", dump)) == {packet}

    stores = recordings["store"].script("--itrace=M", "-F", "addr,ip,sym", stock=True).stdout
    addresses = [int(address, 16) for address in re.findall(r"^ *(\w+) .* datasym$", stores, re.M)]
    assert len(addresses) > 100 and len({address // 4096 for address in addresses}) <= 3


def upstream(vm, title, prefix, *options):
    stdout = vm(f"{prefix} perf-stock test -vv \"{title}\" 2>&1", "--stock", "--cpus", 2,
                *options, timeout=1200).stdout
    assert re.search(rf"(?m){title} *: Ok$", stdout) and "SKIP" not in stdout, stdout


@pytest.mark.stress
def test_upstream_fork_test(vm):
    # It wants a wake-up each second. Root's larger buffer takes 2 billion instructions to get one.
    upstream(vm, "Check Arm SPE doesn't hang when there are forks", NOBODY, "--icount")


@pytest.mark.stress
def test_upstream_recording_test(vm):
    upstream(vm, "Check Arm SPE trace data recording and synthesized samples", "", "--icount")
