# SPDX-License-Identifier: GPL-2.0
"""Errors that are the user's to mend, and how a command ends with one."""

import sys
from pathlib import Path
from typing import Callable, NoReturn


class Failure(Exception):
    """Its text names the cause and says what to do."""


def tail(log: Path, lines: int = 30) -> str:
    last = log.read_text(errors="replace").splitlines()[-lines:]
    return "\n".join([f"The end of {log}:"] + [f"    {line}" for line in last])


def run_main(main: Callable[[], int], failure_status: int = 2) -> NoReturn:
    try:
        sys.exit(main())
    except (Failure, OSError) as error:
        print(f"{Path(sys.argv[0]).name}: {error}", file=sys.stderr)
        sys.exit(failure_status)
    except KeyboardInterrupt:
        print("\nInterrupted. Run the same command to go on.", file=sys.stderr)
        sys.exit(130)
