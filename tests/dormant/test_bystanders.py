# SPDX-License-Identifier: GPL-2.0
"""Drivers and programs that know nothing of dormant events come to no harm from them."""

import errno

from helpers import modules


def test_a_pmu_is_not_called_while_it_is_down(python, tmp_path):
    modules.build_module(tmp_path, "fragile_pmu")
    output = python("""
        import time
        from pathlib import Path
        from raw_events import *

        def cycle():
            before = int(calls.read_text())
            set_online(1, False)
            set_online(1, True)
            return int(calls.read_text()) - before

        def advances(event):
            before = count(event)
            time.sleep(0.02)
            return count(event) != before

        calls = Path("/sys/module/fragile_pmu/parameters/calls_while_down")
        survivor = open_event(make_attr("software", 0), -1, 1)
        disabled = open_event(make_attr("fragile", DISABLED), -1, 1)
        print("disabled", cycle(), "dead", cycle())

        leader = open_event(make_attr("fragile", 0), -1, 1)
        sibling = open_event(make_attr("software", 0), -1, 1, leader)
        print("sibling", advances(sibling))
        cycle()
        print("sibling", advances(sibling), "dead", cycle(), "survivor", advances(survivor))

        set_online(1, False)
        print(error_of(open_event, make_attr("software", ALLOW_DORMANT), -1, 1, leader))
        set_online(1, True)

        leader = open_event(make_attr("fragile", 0), -1, 1)
        orphan = open_event(make_attr("software", 0), -1, 1, leader)
        leader.close()
        print("orphan", cycle())
    """, "--icount", "--cpus", 2, setup=modules.FUNCTIONS + "insmod fragile_pmu.ko")
    assert output.splitlines() == ["disabled 0 dead 0", "sibling True",
                                   "sibling False dead 0 survivor True", str(errno.ENODEV),
                                   "orphan 0"]


def test_a_program_reopens_its_events_before_it_closes_the_old_ones(python):
    output = python("""
        import time
        from raw_events import *

        def open_pinned(number):
            return [open_event(make_attr("armv8_pmuv3", PINNED, config=0x11), -1, 1)
                    for _ in range(number)]

        def nr_counting(events):
            time.sleep(0.02)
            return sum(bool(count(event)) for event in events)

        nr_counters = nr_counting(open_pinned(40))
        spe = make_attr("arm_spe_0", 0, period=4096)
        old = open_pinned(nr_counters), open_event(spe, -1, 1), Tracer(-1, 1)
        control(old[2].event, ENABLE)
        print(error_of(open_event, spe, -1, 1))

        set_online(1, False)
        set_online(1, True)
        new = open_pinned(nr_counters)
        print(error_of(open_event, spe, -1, 1))
        print(Tracer(-1, 1).first_attempt())
        del old
        print(0 < nr_counting(new) == nr_counters)
    """, "--icount", "--cpus", 2)
    assert output.split() == [str(errno.EBUSY), "0", "traces", "True"]
