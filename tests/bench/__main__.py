# SPDX-License-Identifier: GPL-2.0
"""make bench: print each figure for stock and for the series, as Markdown tables."""

import sys
import tempfile
from pathlib import Path

from helpers import board

from . import attach, attach_on_board, decode, dormant, lossless, spe, stream

BENCHMARKS = {module.__name__.partition(".")[2]: module
              for module in (stream, lossless, decode, spe, dormant, attach, attach_on_board)}

chosen = [module for name, module in BENCHMARKS.items() if "".join(sys.argv[1:]) in name]
if not chosen:
    sys.exit(f"bench: no benchmark has that in its name. They are: {', '.join(BENCHMARKS)}.")

for module in chosen:
    with tempfile.TemporaryDirectory() as folder:
        def record(script, *options):
            return board.record(Path(tempfile.mkdtemp(dir=folder)), script, *options)

        print(f"\n| {module.TITLE} | Stock | Patched |\n|---|---|---|", flush=True)
        for row in module.rows(record):
            print(f"| {' | '.join(row)} |", flush=True)
