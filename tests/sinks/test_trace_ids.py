# SPDX-License-Identifier: GPL-2.0
"""A thread that moves between two sinks, whose CPUs have the same trace ID.

The kernel gives each of the first 48 CPUs an ID of its own, and the board has 16 at most. So the
test renumbers one CPU in the recording, to what a larger machine would have given it.
"""

import struct

import pytest
from helpers.guest import LOOP

CALLS = 2000
PERF_RECORD_AUX_OUTPUT_HW_ID, PERF_RECORD_AUXTRACE = 21, 71
CPU0_ID, CPU3_ID = 0x10, 0x16


def renumber(path, old, new):
    data = bytearray(path.read_bytes())
    at, size = struct.unpack_from("<QQ", data, 40)
    end = at + size
    while at < end:
        kind, _, size = struct.unpack_from("<IHH", data, at)
        if kind == PERF_RECORD_AUX_OUTPUT_HW_ID and data[at + 8] == old:
            data[at + 8] = new
        trace_size = struct.unpack_from("<Q", data, at + 8)[0] * (kind == PERF_RECORD_AUXTRACE)
        at += size
        # In a formatter frame, an even byte with bit 0 set is an ID.
        for byte in range(at, at + trace_size, 2):
            if data[byte] == old << 1 | 1:
                data[byte] = new << 1 | 1
        at += trace_size
    path.write_bytes(data)


@pytest.fixture(scope="module")
def recordings(record):
    return record(f"""
        taskset -p 1 $$
        for term in timestamp=0 timestamp=1 stream; do
            record $term -e cs_etm/$term/u --per-thread -- taskset -c 3 {LOOP} {CALLS}
        done""", "--icount", "--board", "sockets")


@pytest.mark.parametrize("term", ["timestamp=0", "timestamp=1", "stream"])
def test_the_same_id_on_two_sinks(recordings, term):
    def decode():
        return recordings[term].script("--itrace=b", "-F", "cpu,ip").stdout

    before = decode()
    assert "[000]" in before and "[003]" in before
    assert recordings[term].calls() == ([CALLS], False)

    renumber(recordings[term].path, CPU3_ID, CPU0_ID)
    assert decode() == before
    assert "overlapping Trace IDs" in recordings[term].script(stock=True, status=None).stderr
