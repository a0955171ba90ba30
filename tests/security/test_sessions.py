# SPDX-License-Identifier: GPL-2.0
"""An event does not join a session, or a ring, that is not its own."""

import errno

import pytest

# A task is traced on CPU 1 for a thread. Who else may then use the sink, from CPU 0?
JOIN = """
    import ctypes, os, signal, struct, sys, threading, time
    from raw_events import *

    def attempt(who):
        print(who, Tracer(0, 0).first_attempt(), flush=True)

    def fork_as(pid):
        wanted = ctypes.c_int(pid)
        arguments = struct.pack("32xQ24xQQ", signal.SIGCHLD, ctypes.addressof(wanted), 1)
        return libc.syscall(435, arguments, len(arguments))

    def open_victim():
        global victim, opener
        victim, opener = Tracer(task.pid, 1, flags=0), threading.get_native_id()
        control(victim.event, DISABLE)
        control(victim.event, ENABLE)

    def in_child(function):
        if not (child := os.fork()):
            function()
            os._exit(0)
        os.waitpid(child, 0)

    def recycled_pid():
        thread = threading.Thread(target=open_victim)
        thread.start()
        thread.join()
        while (child := fork_as(opener)) < 0:
            time.sleep(0.01)
        if not child:
            become_nobody()
            attempt("recycled-pid")
            os._exit(0)
        os.waitpid(child, 0)

    def same_thread():
        open_victim()
        attempt("same-thread")

    def dropped_rights():
        open_victim()
        become_nobody()
        attempt("dropped-rights")

    def new_program():
        open_victim()
        # An exec unmaps the rings, so a child keeps them
        read, write = os.pipe()
        parent = os.getpid()
        if not os.fork():
            ring = map_ring(victim.event)
            aux = map_aux(victim.event, ring)
            os.write(write, b"x")
            while os.getppid() == parent:
                time.sleep(0.01)
            os._exit(0)
        os.read(read, 1)
        os.execv(sys.executable, [sys.executable, "-B", __file__, "new-program"])

    os.sched_setaffinity(0, {0})
    if sys.argv[1:]:
        sys.exit(attempt(sys.argv[1]))

    task = spin_on(1)
    for case in same_thread, recycled_pid, dropped_rights, new_program:
        in_child(case)
        time.sleep(0.1)
    task.kill()
"""


def test_only_the_same_thread_joins(python):
    assert python(JOIN, "--icount", "--cpus", 2).splitlines() == [
        "same-thread traces", "recycled-pid waits", "dropped-rights waits", "new-program waits"]


def test_a_per_thread_ring_gets_no_inherited_writer(python):
    error = python("""
        from raw_events import *
        become_nobody()
        inherited = open_event(make_attr("cs_etm", EXCLUDE_KERNEL | INHERIT), 0, -1)
        tracer = Tracer(0, -1)
        print(error_of(control, inherited, SET_OUTPUT, tracer.event.fileno()))
    """, "--icount", "--cpus", 2)
    assert int(error) == errno.EINVAL


@pytest.mark.parametrize("debug", [[], pytest.param(["--debug"], marks=pytest.mark.stress)])
def test_a_child_leaves_a_ring_with_its_parent(python, debug):
    """scripts/vm fails on the warning that the ring is freed with a writer still on it."""
    heads = python("""
        import os, struct, time
        from raw_events import *
        become_nobody()
        os.sched_setaffinity(0, {0})
        tracer = Tracer(0, 1)
        inherited = open_event(make_attr("cs_etm", EXCLUDE_KERNEL | INHERIT), 0, 1)
        control(inherited, SET_OUTPUT, tracer.event.fileno())
        child = spin_on(1)
        time.sleep(0.01)
        control(inherited, SET_OUTPUT, -1)
        print(*struct.unpack_from("Q", tracer.ring, AUX_HEAD_FIELD))
        tracer.aux.close()
        child.kill()
    """, "--icount", "--cpus", 2, *debug)
    assert int(heads) > 0


def test_a_ring_is_not_opened_by_another_pmu(python):
    """SPE's ring is reached through a third event. Using it would crash the kernel."""
    written = python("""
        import struct
        from raw_events import *
        become_nobody()
        spe = open_event(make_attr("arm_spe_0", EXCLUDE_KERNEL | DISABLED, period=4096), 0, -1)
        ring = map_ring(spe)
        aux = map_aux(spe, ring)
        between = open_event(make_attr("software", EXCLUDE_KERNEL), 0, -1)
        etm = open_event(make_attr("cs_etm", EXCLUDE_KERNEL | DISABLED), 0, -1)
        control(between, SET_OUTPUT, spe.fileno())
        control(etm, SET_OUTPUT, between.fileno())
        control(etm, ENABLE)
        control(etm, DISABLE)
        print(*struct.unpack_from("Q", ring, AUX_HEAD_FIELD))
    """, "--icount", "--cpus", 2)
    assert int(written) == 0


def test_a_user_cannot_take_the_source_from_root(python):
    """Both trace the same task, and the core adds the user's pinned event first."""
    outcome = python("""
        import os
        from raw_events import *
        root = Tracer(0, -1)
        os.seteuid(NOBODY)
        user = Tracer(0, -1, DISABLED | PINNED)
        control(user.event, ENABLE)
        print(root.first_attempt(), any(flags & COLLISION for kind, flags in user.records()
                                        if kind == RECORD_AUX))
    """, "--icount", "--cpus", 2)
    assert outcome.split() == ["traces", "True"]
