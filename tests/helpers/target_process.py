# SPDX-License-Identifier: GPL-2.0
"""A process with many threads on this machine, for perf to attach to."""

import contextlib
import subprocess
import sys

EVENTS = ("cpu-clock,task-clock,page-faults,cs,migrations,minor-faults,major-faults,"
          "alignment-faults")

_PROGRAM = """
import hashlib, sys, threading, time

def sleep():
    threading.Event().wait()

def spin():
    while True:
        hashlib.sha256(bytes(1 << 22))

def churn():
    while True:
        threading.Thread(target=time.sleep, args=[0.02]).start()
        time.sleep(0.001)

threading.stack_size(1 << 16)
for function, count in zip((sleep, spin, churn), map(int, sys.argv[1:])):
    for _ in range(count):
        threading.Thread(target=function, daemon=True).start()
print(flush=True)
sys.stdin.read()
"""


@contextlib.contextmanager
def target(threads, busy=0, churning=0):
    """Yield the pid, as text. A churning thread keeps making others that soon exit."""
    counts = (threads - 1 - busy - churning, busy, churning)
    with subprocess.Popen([sys.executable, "-c", _PROGRAM, *map(str, counts)],
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        try:
            process.stdout.readline()
            yield str(process.pid)
        finally:
            process.kill()
