# SPDX-License-Identifier: GPL-2.0
"""Find the holes in a recording of programs/blocks.c, and whether an error stands in each."""

import bisect
import collections
import itertools
import re
from typing import NamedTuple

from .recording import LOSS

LETTERS = {"mark_begin": "b", "mark_zero": "0", "mark_one": "1", "mark_tick": ".",
           "mark_tock": ","}
WHOLE_BLOCK = re.compile(r"b((?:[01]\.){12})(?:,\.){200}")


class Hole(NamedTuple):
    """Blocks of one thread that are missing or not whole."""
    tid: int
    blocks: range
    flagged: bool


def holes(recording):
    """A hole is flagged if perf script shows an error between the start of the whole block
    before it and the end of the one after it."""
    lines = recording.script("--itrace=re", "-F", "tid,ip,sym").stdout.splitlines()

    errors, marks = [], collections.defaultdict(list)
    for place, line in enumerate(lines):
        words = line.split()
        if LOSS.search(line):
            errors.append(place)
        elif letter := LETTERS.get(words[-1]):
            thread = marks[int(words[0])]
            if not thread or thread[-1][0] != letter:
                thread.append((letter, place))

    found = []
    for line in recording.output.splitlines():
        tid, nr_blocks = map(int, line.split())
        text = "".join(letter for letter, _ in marks[tid])
        whole = [(int(block[1][::2], 2), marks[tid][block.start()][1],
                  marks[tid][block.end() - 1][1]) for block in WHOLE_BLOCK.finditer(text)]
        ends = [(-1, -1, -1), *whole, (nr_blocks, len(lines), len(lines))]
        for (before, start, _), (after, _, end) in itertools.pairwise(ends):
            if after != before + 1:
                flagged = bisect.bisect(errors, start) < bisect.bisect(errors, end)
                found.append(Hole(tid, range(before + 1, after), flagged))
    return found
