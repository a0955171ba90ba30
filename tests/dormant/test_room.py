# SPDX-License-Identifier: GPL-2.0
"""perf covers offline CPUs only where that costs nothing that stock would have given."""

import re

import pytest
from helpers.guest import NOBODY

PERF_EVENT_OPEN = 241
LEFT_OUT = "Leaving out the offline CPU(s) 2-3"
GROUP = "{" + ",".join(["instructions"] * 6) + "}"


@pytest.fixture(scope="module")
def outputs(vm):
    stdout = vm(f"""
        cd /tmp
        for cpu in 2 3; do echo 0 >/sys/devices/system/cpu/cpu$cpu/online; done
        read -r pid < <({NOBODY} python3 -c 'if True:
            import os, signal, threading
            for _ in range(29):
                threading.Thread(target=signal.pause).start()
            print(os.getpid(), flush=True)')
        attach="{NOBODY} perf record -vv -N -B -o user.data -e cpu-clock,faults -p $pid true"
        record="perf record -vv -N -B -o root.data --synth=no -a -e cpu-clock"
        run() {{ echo "==== $1"; (eval "$2") 2>&1 || true; }}

        run roomy "ulimit -n 1000; $attach"
        run tight "ulimit -n 220; $attach; perf evlist -f -i user.data"
        memory=$(awk '/MemAvailable/ {{ print $2 }}' /proc/meminfo)
        for ((size = 1; 16 * size < memory; size *= 2)); do :; done
        run large "$record -m $((2 * size))K true"
        perfmon="{NOBODY} --inh-caps=+perfmon --ambient-caps=+perfmon"
        run perfmon "ulimit -l 1500; $perfmon perf record -o /dev/null --synth=no -a -m 256 true"
        run option "$record --skip-offline-cpus true"
        printf '[core]\\nskip-offline-cpus = true\\n' >config
        run key "PERF_CONFIG=config $record true"

        mkfifo control ack
        run disabled "perf stat -x, -a -I 100 -e cpu-clock,cs --control fifo:control,ack -- \
            sh -c 'sleep 0.15; echo disable cpu-clock >control; read line <ack; sleep 0.5'"
    """, "--icount").stdout
    return dict(part.split("\n", 1) for part in stdout.split("==== ")[1:])


def cpus_opened(output):
    return {int(cpu) for cpu in re.findall(r"sys_perf_event_open: pid \S+ +cpu (\d+)", output)}


def test_they_are_covered_if_there_is_room(outputs):
    assert cpus_opened(outputs["roomy"]) == {0, 1, 2, 3} and LEFT_OUT not in outputs["roomy"]


def test_no_event_is_dropped_for_want_of_descriptors(outputs):
    assert re.search(re.escape(LEFT_OUT) + ".*descriptors", outputs["tight"])
    assert re.search(r"(?m)^cpu-clock:u\w*\nfaults:u\w*$", outputs["tight"])


def test_large_buffers_are_not_doubled(outputs):
    assert re.search(re.escape(LEFT_OUT) + ".*memory", outputs["large"])
    assert "Captured and wrote" in outputs["large"]


def test_locked_memory_is_not_doubled(outputs):
    assert re.search(re.escape(LEFT_OUT) + ".*may lock", outputs["perfmon"])
    assert "Captured and wrote" in outputs["perfmon"]


@pytest.mark.parametrize("way", ["option", "key"])
def test_it_can_be_turned_off(outputs, way):
    assert cpus_opened(outputs[way]) == {0, 1} and LEFT_OUT not in outputs[way]


def test_an_event_that_was_disabled_is_not_counted(outputs):
    values = [line.split(",")[1] for line in outputs["disabled"].splitlines()
              if ",cpu-clock," in line]
    assert float(values[0]) > 0 and values[-3:-1] == ["<not counted>"] * 2


def test_the_offline_cpus_never_take_the_last_descriptor(vm):
    vm("""
        for cpu in 2 3; do echo 0 >/sys/devices/system/cpu/cpu$cpu/online; done
        for limit in 12 13 14 15 16; do
            (ulimit -Sn $limit; perf record -N -B -o /tmp/data --synth=no -a -e cs_etm//u true)
        done""", "--icount")


def test_the_probe_does_not_grow_with_the_events(vm):
    opens = int(vm(f"""
        for cpu in 1 2 3; do echo 0 >/sys/devices/system/cpu/cpu$cpu/online; done
        perf stat -x, -e raw_syscalls:sys_enter --filter id=={PERF_EVENT_OPEN} -- \
            perf stat -o /dev/null -a -e '{GROUP}' true 2>&1 | cut -d, -f1""", "--icount").stdout)
    assert 4 * 6 <= opens < 2 * 4 * 6
