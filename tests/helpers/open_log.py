# SPDX-License-Identifier: GPL-2.0
"""What perf -vv says about opening events."""

import re


def opens(stderr):
    """The -vv lines about opening, with each fd replaced by the cell that it was opened for."""
    cells, lines = {"-1": None}, []
    for line in stderr.splitlines():
        if found := re.match(
                r"(sys_perf.*cpu \S+) +group_fd (\S+) +(flags \w+)(?: = (\d+))?", line):
            lines.append((found[1], cells[found[2]], found[3], bool(found[4])))
            cells[found[4]] = len(lines)
        elif re.match(r"sys_perf|  \w", line):
            lines.append(line)
    return lines
