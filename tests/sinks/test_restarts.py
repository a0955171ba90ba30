# SPDX-License-Identifier: GPL-2.0
"""A sink that is stopped and started again under one event, with no streaming."""

import re

import pytest
from helpers.guest import LOOP

# A pause at the start of each page fault and a resume at its end hide no user instruction.
EACH_FAULT = ("-e faults/aux-action=pause,period=1/u "
              "-e minor-faults/aux-action=resume,period=1/u")


@pytest.fixture(scope="module")
def recordings(record, stock):
    # The ETR is coherent, so only a bounce buffer makes the DMA API do its syncs.
    return record(f"""
        taskset -p 1 $$
        echo 0 >/proc/sys/kernel/randomize_va_space
        /bin/true
        record unpaused -e cs_etm//u --per-thread -- /bin/true
        for sink in tmc_etr0 tmc_etf0; do
            record $sink -e cs_etm/@$sink/u {EACH_FAULT} --per-thread -- /bin/true
        done

        for mode in tmc-sg flat; do
            echo $mode >$devices/tmc_etr0/buf_mode_preferred
            RECORDER="perf stat -e dma:dma_sync_single_for_* -a -- perf" \
                record $mode -e cs_etm//u -m,1M --per-thread -- {LOOP} 200 1 1
        done

        echo 1000 >/proc/sys/kernel/perf_event_max_sample_rate
        record throttled -e '{{cs_etm//u,cpu-clock/period=100000/u}}' --per-thread -- {LOOP} 500000
    """, "--icount", "--append", "swiotlb=force", *stock)


def instructions(recording):
    # Corrupt trace makes the decoder give up, with an error.
    lines = recording.script("--itrace=i1i", "-F", "event,ip,sym,symoff", status=None).stdout
    return [line.split()[-1] for line in lines.splitlines() if "instructions" in line]


@pytest.mark.parametrize("sink", ["tmc_etr0", "tmc_etf0"])
def test_capture_goes_on_after_a_pause(recordings, sink, stock):
    whole = instructions(recordings["unpaused"])
    sizes = [size for size, _ in recordings[sink].aux_records()]
    assert len(whole) > 100_000
    if stock:
        # The sink stays stopped, with only three frames from before the first pause.
        assert set(sizes) == {48} and instructions(recordings[sink]) == []
    else:
        assert len(sizes) > 20 and instructions(recordings[sink]) == whole


@pytest.mark.parametrize("mode", ["flat", "tmc-sg"])
def test_a_buffer_goes_back_to_the_device(recordings, mode, stock):
    to_cpu, to_device = (int(re.search(rf"(\d+) +dma:dma_sync_single_for_{owner}",
                                       recordings[mode].log)[1]) for owner in ("cpu", "device"))
    assert to_cpu > 100
    assert to_device < 5 if stock else to_device > 0.9 * to_cpu


def test_a_throttled_sibling(recordings, stock):
    recording = recordings["throttled"]
    assert "PERF_RECORD_THROTTLE" in recording.script("--no-itrace", "-D").stdout
    if stock:
        # Throttling stops the event without collecting its trace.
        assert recording.aux_records() == []
    else:
        assert recording.calls() == ([500000], False)
