# SPDX-License-Identifier: GPL-2.0
"""Judge the tasks of SPE samples in a recording of two copies of WORKLOAD.

Each thread runs a function of its own, and the processes are mapped at different addresses, so an
address has one possible owner.
"""

import collections
import re

THREADS = 4
WORKLOAD = f"/usr/bin/perf test -w named_threads {THREADS} 1500000"


def ownership(recording, stock=False):
    """How many of the threads' samples have the right task, and how many do not."""
    def samples(stock):
        return recording.script("--itrace=i1i", "-F", "pid,tid,ip,sym", stock=stock).stdout

    records = recording.script("--itrace=i1i", "-F", "tid", "--show-task-events",
                               "--show-mmap-events").stdout
    thread_number = {tid: number for number, tid
                     in re.findall(r"PERF_RECORD_COMM: thread(\d+):\d+/(\d+)", records)}
    code = [(pid, range(int(start, 16), int(start, 16) + int(size, 16))) for pid, start, size in
            re.findall(r"MMAP2 (\d+)/\d+: \[(\w+)\((\w+)\).* r-xp /usr/bin/perf$", records, re.M)]

    # An address has its name as soon as one sample there has the right process.
    function = dict(re.findall(r"(\w+) named_threads_thread(\d+)$", samples(False), re.M))
    assert len(set(function.values())) == THREADS

    verdicts = collections.Counter(
        thread_number.get(tid) == function[address] and
        any(pid == owner and int(address, 16) in addresses for owner, addresses in code)
        for pid, tid, address in re.findall(r"(-?\d+)/(-?\d+) +(\w+)", samples(stock))
        if address in function)
    return verdicts[True], verdicts[False]
