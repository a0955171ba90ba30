# SPDX-License-Identifier: GPL-2.0
"""Events of all CPUs are opened by workers across evsels, with the outcome of a serial run."""

import re

import pytest
from helpers.guest import CGROUPS
from helpers.open_log import opens

TOO_MANY = "{" + ",".join(["cycles"] * 12) + "}:W"
CASES = {
    "plain": "stat -e '{cycles,cs},faults,duration_time,migrations'",
    "cgroups": "stat -e '{cs,faults},cpu-clock' --for-each-cgroup a,b,c",
    "unsupported": "stat -e cs,software/config=99/,faults,migrations",
    "weak": f"stat -e 'cs,{TOO_MANY},faults'",
    "record": f"record -N -B --synth=no --no-bpf-event -e 'cs,cycles:P,{TOO_MANY},faults'",
    "few-descriptors": "stat --skip-offline-cpus -e " + ",".join(["cs"] * 20),
}


@pytest.fixture(scope="module")
def folder(vm, tmp_path_factory):
    share = tmp_path_factory.mktemp("system-wide")
    vm(CGROUPS + """
        mkdir /sys/fs/cgroup/{a,b,c}
        tracing=/sys/kernel/tracing
        echo 1 >$tracing/events/syscalls/sys_enter_perf_event_open/enable
        echo 1 >$tracing/options/record-tgid
        run() {
            local name=$1 tool=$2
            shift 2
            for workers in 1 4; do
                perf config core.event-workers=$workers
                echo >$tracing/trace
                [ $name = few-descriptors ] && limit=60 || limit=1000
                prlimit --nofile=$limit setpriv --bounding-set=-sys_resource \
                    perf $tool -vv -a -o /tmp/out "$@" true 2>/tmp/log || echo failed >>/tmp/log
                cp /tmp/log $name.$workers.log
                cp $tracing/trace $name.$workers.calls
            done
        }
    """ + "".join(f"run {name} {command}\n" for name, command in CASES.items()),
        "--icount", share=share)
    return share


@pytest.mark.parametrize("name", CASES)
def test_the_log_is_that_of_a_serial_run(folder, name):
    serial, parallel = ((folder / f"{name}.{workers}.log").read_text() for workers in (1, 4))
    assert len(opens(serial)) > 12 and opens(parallel) == opens(serial)
    assert serial.endswith("failed\n") == parallel.endswith("failed\n") == \
        (name == "few-descriptors")


@pytest.mark.parametrize("name", ["plain", "cgroups", "unsupported", "record"])
def test_workers_make_the_calls(folder, name):
    callers = re.findall(r"-(\d+) +\( *(\d+)\).*sys_perf_event_open",
                         (folder / f"{name}.4.calls").read_text())
    assert sum(tid != pid for tid, pid in callers) >= 12


def test_the_counts_are_those_of_a_serial_run(vm):
    serial, parallel = vm(CGROUPS + """
        cd /sys/fs/cgroup; mkdir a b c
        work='for name in a b b; do echo 0 >$name/cgroup.procs; cd .; done'
        for workers in 1 4; do
            perf config core.event-workers=$workers
            perf stat -a -x, -e syscalls:sys_enter_chdir,cs --for-each-cgroup a,b,c -- \
                sh -c "$work" 2>&1 | grep chdir | cut -d, -f1,4 | xargs
        done
    """, "--icount").stdout.splitlines()
    assert serial == parallel == "1,a 2,b <not counted>,c"
