# SPDX-License-Identifier: GPL-2.0
"""An ordinary user's timers and memory are bounded, and root does not wait for the user."""

import errno

import pytest
from helpers import board
from helpers.guest import LOOP

MIB = 1 << 20


def test_waiting_events_share_a_timer(python):
    timers = python("""
        import os, signal, time
        from pathlib import Path
        from raw_events import *
        os.sched_setaffinity(0, {0})
        read, write = os.pipe()
        if not (child := os.fork()):
            become_nobody()
            os.sched_setaffinity(0, {1})
            tracer = Tracer(0, -1)
            events = [open_event(make_attr("cs_etm", EXCLUDE_KERNEL | DISABLED), 0, -1)
                      for _ in range(200)]
            for event in events:
                control(event, SET_OUTPUT, tracer.event.fileno())
                control(event, ENABLE)
            os.write(write, b"x")
            while True:
                pass
        os.read(read, 1)
        print(Path("/proc/timer_list").read_text().count(", etm_"))
        os.kill(child, signal.SIGKILL)
    """, "--icount", "--cpus", 2)
    assert int(timers) == 1


def test_small_rings_pin_little(python):
    pinned, *errors = map(int, python("""
        import mmap, re
        from pathlib import Path
        from raw_events import *

        def free():
            return int(re.search(r"MemFree: +(\\d+)", Path("/proc/meminfo").read_text())[1]) << 10

        become_nobody()
        before = free()
        tracers = [Tracer(0, -1, size=mmap.PAGESIZE) for _ in range(50)]
        print(before - free())
        del tracers

        for config in 0, STREAM:
            first = Tracer(0, 0, size=128 * mmap.PAGESIZE, config=config)
            print(*(error_of(Tracer, 0, 1, size=pages * mmap.PAGESIZE, config=config)
                    for pages in (1, 64)))
            del first
    """, "--icount", "--cpus", 2).split())
    assert pinned < 8 * MIB
    assert errors == [errno.ENOMEM, 0] * 2


def test_buffers_are_charged_to_the_cgroup(python):
    *charges, survived = python("""
        import time
        from pathlib import Path
        from raw_events import *
        group = Path("/tmp/cgroup/test")

        def charged():
            time.sleep(0.1)
            return int((group / "memory.current").read_text())

        for config in 0, STREAM:
            before = charged()
            tracer = Tracer(0, -1, size=32 << 20, config=config)
            print(charged() - before)
            del tracer

        (group / "memory.max").write_text(str(charged() + (12 << 20)))
        print(Tracer(0, -1, size=32 << 20).first_attempt())
    """, "--icount", "--cpus", 2, setup="""
        mkdir /tmp/cgroup
        mount -t cgroup2 none /tmp/cgroup
        echo +memory >/tmp/cgroup/cgroup.subtree_control
        mkdir /tmp/cgroup/test
        echo $$ >/tmp/cgroup/test/cgroup.procs""").split()
    assert [31 * MIB < int(charge) < 34 * MIB for charge in charges] == [True, True], charges
    assert survived == "traces"


@pytest.mark.parametrize("flags, task", [("DISABLED", "signal.pause()"),
                                         ("0", "while True: time.sleep(0.01)")])
def test_a_user_does_not_keep_root_waiting(build, tmp_path, flags, task):
    board.install_programs(tmp_path, "raw_events.py")
    (tmp_path / "user.py").write_text(f"""if True:
        import signal, time
        from raw_events import *
        become_nobody()
        tracer = Tracer(0, -1, {flags})
        time.sleep(0.01)
        print(flush=True)
        {task}""")
    recording = board.record(tmp_path, f"""
        read < <(python3 -B user.py)
        record all -a --synth=no -e cs_etm/stream/u -- {LOOP} 10000
    """, "--icount", "--cpus", 2)["all"]
    assert recording.calls()[0] == [10000]


def test_offline_cpus_add_nothing_to_the_allowance_of_online_ones(python):
    online, offline, later = map(int, python("""
        import mmap, os, resource
        from raw_events import *

        def fill(cpu):
            rings = []
            try:
                while True:
                    attr = make_attr("software", EXCLUDE_KERNEL | ALLOW_DORMANT)
                    with open_event(attr, 0, cpu) as event:
                        rings.append(mmap.mmap(event.fileno(), 129 * mmap.PAGESIZE))
            except PermissionError:
                return rings

        set_online(2, False)
        set_online(3, False)
        files = [os.open(f"/sys/devices/system/cpu/cpu{cpu}/online", os.O_WRONLY) for cpu in (2, 3)]
        resource.setrlimit(resource.RLIMIT_MEMLOCK, (0, 0))
        become_nobody()
        rings = fill(0), fill(3)
        for file in files:
            os.write(file, b"1")
        print(*map(len, rings), len(fill(0)))
    """, "--icount").split())
    assert (online, offline, later) == (2, 2, 0)
