# SPDX-License-Identifier: GPL-2.0
"""Run this repository's commands."""

import os
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = (ROOT / "build").resolve()


def checked(command, status, **options):
    result = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True,
                            errors="replace", **options)
    assert status is None or result.returncode == status, \
        f"exit status {result.returncode}\n{result.stdout[-4000:]}\n{result.stderr[-8000:]}"
    return result


def host_perf(tool, *arguments, stock=False, status=0, config=os.devnull):
    """host_perf("script", "-i", file, ..., stock=True): read a guest's recording, natively."""
    return checked([BUILD / "bin" / ("perf-stock" if stock else "perf"), tool, "--force",
                    "--symfs", BUILD / "guest", *map(str, arguments)],
                   status, env={**os.environ, "PERF_CONFIG": str(config)})
