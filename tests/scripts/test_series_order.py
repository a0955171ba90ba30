# SPDX-License-Identifier: GPL-2.0
"""What has to come early in the series does."""

from helpers.commands import ROOT

PATCHES = [line for line in (ROOT / "patches/series").read_text().splitlines()
           if line.endswith(".patch")]


def place(words):
    [index] = [index for index, name in enumerate(PATCHES) if words in name]
    return index


def test_the_fix_for_tracing_the_kernel_can_go_alone():
    assert place("don-t-trace-the-kernel") == 0


def test_no_timer_programs_a_suspended_etr_at_any_point_in_the_series():
    assert place("while-devices-are-suspended") < place("stream-trace-to-the-aux-ring")
