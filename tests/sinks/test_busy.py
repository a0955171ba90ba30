# SPDX-License-Identifier: GPL-2.0
"""An event waits for hardware that is in use, and the user that has it is not disturbed."""

import itertools

import pytest
from helpers.guest import LOOP

CALLS = 3000
MODES = {"per-thread": "--per-thread", "default": "", "all": "-a --synth=no"}
TERMS = ["stream=0", "stream"]
OWNERS = ["sysfs", "task", "cpu_wide"]

# Each owner starts, and lets go when the traced command asks. The task sleeps over and over, which
# leaves the sink free for a moment.
SCRIPT = f"""
    taskset -p 1 $$
    mkfifo /tmp/{{ready,stop,stopped}}
    loop="{LOOP} {CALLS}"
    sysfs() {{
        echo 1 >$devices/tmc_etr0/enable_sink
        echo 1 >$devices/etm3/enable_source
        echo >/tmp/ready
        read -r </tmp/stop
        cat $devices/tmc_etr0/mgmt/ctl $devices/etm3/enable_source >"$1.state"
        echo 0 >$devices/etm3/enable_source
        echo 0 >$devices/tmc_etr0/enable_sink
    }}
    task() {{
        record "$@" -e cs_etm/stream/u -- taskset -c 3 sh -c \\
            "$loop 1 10 & echo >/tmp/ready; read line </tmp/stop; wait; exec $loop 1 10"
    }}
    cpu_wide() {{ task "$@" -C 3 --synth=no; }}
    contend() {{
        local owner=$1 name=$1-$2
        shift 2
        ($owner owner-$name; echo >/tmp/stopped) &
        read -r </tmp/ready
        record $name "$@" -- \\
            sh -c "echo >/tmp/stop; read line </tmp/stopped; sleep 0.1; exec $loop"
        wait
    }}
"""


@pytest.fixture(scope="module", params=OWNERS)
def contention(request, record):
    owner = request.param
    return owner, record(SCRIPT + "".join(
        f"contend {owner} {mode}-{term} -e cs_etm/{term}/u {options}\n"
        for mode, options in MODES.items() for term in TERMS), "--icount")


@pytest.mark.parametrize("term", TERMS)
@pytest.mark.parametrize("mode", MODES)
def test_tracing_starts_once_the_sink_is_free(contention, mode, term):
    owner, recordings = contention
    name = f"{owner}-{mode}-{term}"
    recording = recordings[name]

    gaps, calls = recording.gaps()
    assert calls == CALLS
    # A task need not meet another that is mostly asleep.
    if owner != "task" or mode == "all" or gaps:
        assert "was busy" in recording.log
        assert {(gap.calls_before, gap.cause) for gap in gaps} == {(0, "Trace hardware in use")}

    if owner == "sysfs":
        assert (recording.path.parent / f"owner-{name}.state").read_text() == "0x1\n1\n"
    elif owner == "cpu_wide" or mode == "all":
        assert recordings[f"owner-{name}"].calls() == ([CALLS] * 2, False)
    else:
        # Tasks take turns until they first collide, and then the newcomer stands back. The owner
        # may wake several times before that turn ends, and each time is flagged.
        slices = [bool(flags) for _, flags in recordings[f"owner-{name}"].aux_records()]
        assert [lost for lost, _ in itertools.groupby(slices)] in ([False], [False, True, False])


@pytest.mark.stress
def test_stock_does_not_wait(vm):
    result = vm("""
        perf record -o /dev/null -e cs_etm//u -- perf record -o /dev/null -a -e cs_etm//u true
    """, "--stock", "--icount", status=None)
    assert result.returncode and "busy" in result.stderr


@pytest.mark.stress
def test_no_report_from_lockdep_or_kasan(record):
    recordings = record(SCRIPT + """
        contend cpu_wide default -e cs_etm/stream/u
        contend task all -e cs_etm//u -a --synth=no""", "--debug", "--icount")
    for name in ("cpu_wide-default", "task-all"):
        assert "was busy" in recordings[name].log
        assert recordings[name].gaps()[1] == CALLS


def test_an_idle_etf_that_was_chosen_in_sysfs_is_still_a_link(record):
    recording = record(f"""
        echo 1 >$devices/tmc_etf0/enable_sink
        mkfifo /tmp/waiting /tmp/go
        start older -e cs_etm/@tmc_etr0/u -m,128K
        record newer -a --synth=no -e cs_etm/stream,@tmc_etr0/u -- sh -c '
            echo >/tmp/waiting; read line </tmp/go; sleep 0.1
            for cpu in 0 1 2 3; do taskset -c $cpu {LOOP} 1000; done' &
        read </tmp/waiting
        finish
        echo >/tmp/go
        wait""", "--icount")["newer"]
    assert "was busy" in recording.log and recording.calls()[0] == [1000] * 4
