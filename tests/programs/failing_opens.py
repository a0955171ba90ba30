# SPDX-License-Identifier: GPL-2.0
"""Run in the guest: open, map and close each kind of event, failing each allocation in turn."""

import errno
import itertools
import os
from pathlib import Path

from raw_events import (ALLOW_DORMANT, EXCLUDE_KERNEL, STREAM, make_attr, map_aux, map_ring,
                        open_event)

fail_nth = os.open("/proc/thread-self/fail-nth", os.O_RDWR)


def use(attr, pid, cpu, has_aux):
    try:
        with open_event(attr, pid, cpu) as event, map_ring(event) as ring:
            if has_aux:
                map_aux(event, ring).close()
    except OSError as error:
        return errno.errorcode[error.errno]
    except MemoryError:
        return "ENOMEM"


def sweep(pmu, pid=-1, cpu=1, **configs):
    attr = make_attr(pmu, EXCLUDE_KERNEL * (pmu != "tracepoint") | ALLOW_DORMANT * (pid == -1),
                     **configs)
    errors = set()
    for nth in itertools.count(1):
        os.pwrite(fail_nth, b"%d" % nth, 0)
        errors.add(use(attr, pid, cpu, pmu.startswith(("cs_etm", "arm_spe"))))
        left = int(os.pread(fail_nth, 16, 0))
        os.pwrite(fail_nth, b"0", 0)
        if left:
            print("failed allocations:", pmu, nth - 1, *sorted(errors - {None}), flush=True)
            return


sweep("cs_etm", config3=STREAM)
sweep("cs_etm", pid=0, cpu=-1)
sweep("arm_spe_0")
sweep("software")
sweep("tracepoint",
      config=int(Path("/sys/kernel/tracing/events/sched/sched_switch/id").read_text()))
