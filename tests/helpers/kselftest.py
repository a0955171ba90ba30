# SPDX-License-Identifier: GPL-2.0
"""Read the output of the series' kselftests."""

import re

# With the number of tests in each
PROGRAMS = {"dormant": 14, "dormant_pmus": 16, "dormant_counters": 3, "dormant_unaware": 2}


def results(output):
    """The names of the tests that passed, failed and were skipped."""
    lines = re.findall(r"^(not )?ok \d+ (\S+)( # SKIP)?", output, re.M)
    return ({name for failed, name, skipped in lines if not failed and not skipped},
            {name for failed, name, _ in lines if failed},
            {name for _, name, skipped in lines if skipped})
