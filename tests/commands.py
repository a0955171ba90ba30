# SPDX-License-Identifier: GPL-2.0
"""Run this repository's commands."""

import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]


def checked(command, status, **options):
    result = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True,
                            errors="replace", **options)
    assert status is None or result.returncode == status, \
        f"exit status {result.returncode}\n{result.stdout[-4000:]}\n{result.stderr[-8000:]}"
    return result
