# SPDX-License-Identifier: GPL-2.0
"""Run the series' perf test suites that need no board."""

import re

from .commands import checked

# The title of each group's suite, and the number of its cases
SUITES = {"spe": ("Arm SPE decoder", 12), "event-open": ("Event open fallbacks", 7),
          "native": ("Native ETMv4 and ETE decoder", 9)}


def check_suite(perf, group):
    title, cases = SUITES[group]
    result = checked([perf, "test", "-vv", title], 0)
    output = result.stdout + result.stderr
    assert len(re.findall(r"(?m): Ok$", output)) == cases, output[-8000:]
    assert "Sanitizer" not in output, output[-8000:]
