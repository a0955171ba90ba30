# SPDX-License-Identifier: GPL-2.0
"""Long steps: progress on stderr, output in a log, and safe to interrupt."""

import contextlib
import fcntl
import hashlib
import os
import re
import shutil
import subprocess
import sys
import time
from pathlib import Path
from typing import Callable, Iterator, Mapping, Optional, Sequence, Union

from . import paths
from .failure import Failure, tail

Command = Sequence[Union[str, Path]]


def say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


def _progress(log: Path, expected_lines: int) -> str:
    output = log.read_bytes()
    ninja = re.findall(rb"^\[(\d+)/(\d+)\]", output, re.MULTILINE)
    if ninja:
        return f"{100 * int(ninja[-1][0]) // int(ninja[-1][1])}%, "
    if expected_lines:
        return f"about {min(99, 100 * len(output.splitlines()) // expected_lines)}%, "
    return ""


def run(title: str, command: Command, cwd: Optional[Path] = None,
        env: Optional[Mapping[str, str]] = None, expected_lines: int = 0) -> None:
    """Run one step. expected_lines is how much a run from scratch prints."""
    paths.create_build_dir()
    log = paths.LOGS / (re.sub(r"\W+", "-", title.lower()).strip("-") + ".log")
    on_terminal = sys.stderr.isatty()
    start = time.monotonic()

    def report(state: str, end: str) -> None:
        minutes, seconds = divmod(int(time.monotonic() - start), 60)
        print("\r\033[K" * on_terminal + f"{title}: {state}{minutes}:{seconds:02}",
              end=end, file=sys.stderr, flush=True)

    with log.open("wb") as output, subprocess.Popen(
            command, cwd=cwd, env={**os.environ, "LC_ALL": "C.UTF-8", **(env or {})},
            stdin=subprocess.DEVNULL, stdout=output, stderr=subprocess.STDOUT) as process:
        interval = 1
        while True:
            try:
                status = process.wait(interval)
                break
            except subprocess.TimeoutExpired:
                report(_progress(log, expected_lines), "" if on_terminal else "\n")
                interval = 1 if on_terminal else 30
    report("failed, " if status else "done, ", "\n")
    if status:
        raise Failure(f"{title} failed. {tail(log)}")


@contextlib.contextmanager
def locked(lock: Path) -> Iterator[None]:
    lock.parent.mkdir(parents=True, exist_ok=True)
    with lock.open("w") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            say(f"Waiting for the command that holds {lock}")
            fcntl.flock(file, fcntl.LOCK_EX)
        yield


def create_once(folder: Path, fill: Callable[[Path], None]) -> Path:
    """The folder appears whole or not at all, so an interrupted step is redone."""
    if not folder.exists():
        with locked(folder.with_name(f".{folder.name}.lock")):
            if not folder.exists():
                partial = folder.with_name(f".{folder.name}.partial")
                shutil.rmtree(partial, ignore_errors=True)
                partial.mkdir()
                fill(partial)
                partial.rename(folder)
    return folder


def update(stamp: Path, inputs: str, work: Callable[[], None]) -> None:
    """Do the work unless it last finished with the same inputs."""
    def is_current() -> bool:
        return stamp.exists() and stamp.read_text() == inputs

    if not is_current():
        with locked(stamp.with_suffix(".lock")):
            if not is_current():
                stamp.unlink(missing_ok=True)
                work()
                stamp.write_text(inputs)


def read_list(path: Path) -> list[str]:
    """The words of a file, less its # comments."""
    return re.sub(r"#.*", "", path.read_text()).split()
