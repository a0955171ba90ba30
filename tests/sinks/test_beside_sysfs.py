# SPDX-License-Identifier: GPL-2.0
"""perf and a sysfs session that want the same TMC. Stock is left broken, so each test boots."""

from helpers.guest import LOOP, PRELUDE

SYSFS = """
sink() { echo $2 >$devices/$1/enable_sink; }
source() { echo $2 >$devices/$1/enable_source; }
"""


def test_reading_an_old_sysfs_buffer_does_not_hold_the_etr(record, stock):
    recording = record(f"""{SYSFS}
        sink tmc_etr0 1; source etm0 1; source etm0 0; sink tmc_etr0 0
        exec 5</dev/tmc_etr0
        record loop -e cs_etm//u --per-thread -- {LOOP} 1000 1 100
        cat $devices/tmc_etr0/mgmt/ctl >loop.out
    """, *stock)["loop"]
    assert recording.output == ("0x1\n" if stock else "0x0\n")
    calls, flagged = recording.calls()
    assert not flagged and (sum(calls) < 1000 if stock else calls == [1000]), calls


def test_a_refused_sysfs_session_leaves_no_buffer(vm, stock, tmp_path):
    stdout = vm(f"""{PRELUDE}{SYSFS}
        start etf -e cs_etm/@tmc_etf0/u -C 0 --synth=no
        sink tmc_etf0 1
        if source etm1 1; then exit 1; fi
        finish
        # Closing it would free the buffer a second time
        if exec 5</dev/tmc_etf0; then echo dangling; (trap '' TERM; exec sleep 999) &>/dev/null & fi
    """, *stock, share=tmp_path).stdout
    assert stdout == ("dangling\n" if stock else "")


def test_an_etf_is_not_a_link_and_a_sink(record, stock):
    recordings = record(f"""{SYSFS}
        start link-first -e cs_etm/@tmc_etr0/u -C 0 --synth=no
        sink tmc_etf0 1
        if source etm1 1; then source etm1 0; echo accepted >refusal; else echo busy >refusal; fi
        finish
        mv refusal link-first.out

        source etm0 1
        record sink-first -e cs_etm/@tmc_etr0/u -C 1 --synth=no -- taskset -c 1 {LOOP} 1000
    """, *stock)
    assert recordings["link-first"].output == ("accepted\n" if stock else "busy\n")
    assert recordings["sink-first"].calls() == ([], not stock)
