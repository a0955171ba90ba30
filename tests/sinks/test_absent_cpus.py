# SPDX-License-Identifier: GPL-2.0
"""CPUs that have no ETM, are offline at the start, or have yet to boot."""

import pytest
from helpers.guest import LOOP

CALLS = 1000
TERMS = ["stream=0", "stream"]
MODES = {"default": "", "per-thread": "--per-thread"}


def arrives_on(cpu):
    return (f"sh -c 'echo 1 >/sys/devices/system/cpu/cpu{cpu}/online; "
            f"exec taskset -c {cpu} {LOOP} {CALLS}'")


@pytest.fixture(scope="module")
def partial(record):
    return record(f"""
        taskset -p 1 $$
        for term in {" ".join(TERMS)}; do
            record all-$term -e cs_etm/$term/u -a --synth=no -- {LOOP} {CALLS}
            for mode in "" --per-thread; do
                record no-etm$mode-$term -e cs_etm/$term/u $mode -- \
                    taskset -c 3 taskset -c 1 {LOOP} {CALLS}
                set_online 0 2
                record offline$mode-$term -e cs_etm/$term/u $mode -- {arrives_on(2)}
                # Stock perf decodes sh and taskset against the last program's maps.
                set_online 0 2
                record for-stock$mode-$term -e cs_etm/$term/u $mode \
                    --filter 'filter callloop_thread @ /usr/bin/perf' -- {arrives_on(2)}
            done
            if perf record -o /tmp/refused -e cs_etm/$term/u -C 2,3 true 2>all-$term.out; then
                exit 1
            fi
        done

        group="-e cs_etm/aux-action=start-paused/u -e faults/aux-action=resume,period=1/u"
        record group-all $group -a --synth=no -- {LOOP} {CALLS}
        set_online 0 1 2
        record group-task $group -- {arrives_on(2)}
    """, "--icount", "--board", "partial")


@pytest.mark.parametrize("term", TERMS)
@pytest.mark.parametrize("name", ["all", "no-etm", "no-etm--per-thread"])
def test_a_cpu_with_no_etm_is_left_out(partial, name, term):
    recording = partial[f"{name}-{term}"]
    assert "Leaving out CPU 3, where the kernel had found no ETM" in recording.log
    gaps, calls = recording.gaps()
    assert calls == CALLS
    # With -a there is one whenever any task happens to run there.
    assert {gap.cpu for gap in gaps} | ({3} if name == "all" else set()) == {3}


@pytest.mark.parametrize("term", TERMS)
def test_naming_it_is_an_error(partial, term):
    assert "Cannot trace CPU 3, where the kernel had found no ETM" in partial[f"all-{term}"].output


@pytest.mark.parametrize("term", TERMS)
@pytest.mark.parametrize("mode", MODES.values(), ids=MODES)
def test_a_cpu_that_was_offline_is_traced(partial, mode, term):
    recording = partial[f"offline{mode}-{term}"]
    assert recording.calls() == ([CALLS], False)
    assert partial[f"for-stock{mode}-{term}"].calls(stock=True) == ([CALLS], False)


@pytest.mark.parametrize("name", ["group-all", "group-task"])
def test_the_rest_of_the_group_follows(partial, name):
    assert "Failure to open" not in partial[name].log
    assert partial[name].calls()[0] == [CALLS]


@pytest.mark.stress
def test_a_stock_recording_of_such_a_cpu_decodes(record):
    recording = record(f"""
        set_online 0 2
        RECORDER=perf-stock record late -e cs_etm//u --per-thread -- {arrives_on(2)}
    """, "--icount", "--stock")["late"]
    assert recording.calls() == ([CALLS], False)
    assert recording.script(stock=True, status=None).returncode


def test_a_cpu_that_boots_during_the_run_is_a_gap(record):
    runs = [(cpu, term, mode) for cpu, (term, mode) in enumerate(
        ((term, mode) for term in TERMS for mode in MODES.values()), start=2)]
    recordings = record("".join(f"""
        record cpu{cpu} -e cs_etm/{term}/u {mode} -- \
            sh -c 'echo 1 >/sys/devices/system/cpu/cpu{cpu}/online
                   exec taskset -c {cpu} taskset -c 0 {LOOP} {CALLS}'
    """ for cpu, term, mode in runs), "--icount", "--cpus", 6, "--append", "maxcpus=2")
    for cpu, _, _ in runs:
        gaps, calls = recordings[f"cpu{cpu}"].gaps()
        assert calls == CALLS
        assert {(gap.cpu, gap.cause) for gap in gaps} == {(cpu, "No trace from this CPU")}
        assert f"omits the time spent on CPU {cpu}" in recordings[f"cpu{cpu}"].log
