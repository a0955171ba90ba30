# SPDX-License-Identifier: GPL-2.0
"""Fuzz the CoreSight and SPE readers under ASan and UBSan. See programs/fuzz_readers.c."""

import collections
import os
import re
import struct

import pytest
from helpers import corpus, perf_data
from helpers.commands import checked

pytestmark = pytest.mark.stress

# Half for each kind of seed. To libFuzzer, 0 is for ever.
SECONDS = max(1, int(os.environ.get("FUZZ_SECONDS", 600)) // 2)
NR_ITRACE_OPTIONS = 7
TRCCONFIGR_CID, TRCCONFIGR_TS, TRCCONFIGR_RS = 1 << 6, 1 << 11, 1 << 12
# The trace ID, TRCIDR0, 1, 2 and 8, and TRCAUTHSTATUS of the board's ETM
REGISTERS = 0x10, 0x28000ea1, 0x4100f420, 0x20001088, 0, 0x8c
ETE_DEVARCH = 0x47705a13


def first_packets(data, nr_frames=32):
    """The start of a recording's trace, out of its frames. It must have just one source."""
    record = next(record for record in perf_data.records(data) if record.trace_size)
    frames = data[record.offset + record.size:][:16 * nr_frames]
    return bytes(byte if at % 2 else byte | low_bits >> at // 2 & 1
                 for *frame, low_bits in struct.iter_unpack("16B", frames)
                 for at, byte in enumerate(frame) if at % 2 or not byte & 1)


def raw_pipes(trace):
    """They have what the recordings lack: ETE, a return stack, and trace with no frames."""
    for config in TRCCONFIGR_TS, TRCCONFIGR_CID | TRCCONFIGR_RS:
        for unit in ((perf_data.ETMV4, config, *REGISTERS, 0),
                     (perf_data.ETE, config, *REGISTERS, ETE_DEVARCH, 0)):
            pipe = perf_data.Pipe([unit])
            pipe.map(0x400000, b"/share/tour", 0, 0x1000)
            pipe.trace(trace, raw=True)
            # Each size is decoded with other options.
            for rounds in range(NR_ITRACE_OPTIONS):
                yield pipe.data + rounds * struct.pack("<IHH", perf_data.ROUND, 0, 8)


def abridged(data, trace_size=512, of_each_kind=8):
    """A recording with no features, few records, and just the start of each ring's trace."""
    found, seen, kept = list(perf_data.records(data)), collections.Counter(), bytearray()
    for record in found:
        piece = bytearray(data[record.offset:][:record.size + min(record.trace_size, trace_size)])
        if record.kind == perf_data.AUXTRACE:
            struct.pack_into("<Q", piece, 8, len(piece) - record.size)
        elif record.kind == perf_data.AUX:
            offset, size = struct.unpack_from("<QQ", piece, 8)
            if offset >= trace_size:
                continue
            struct.pack_into("<Q", piece, 16, min(size, trace_size - offset))
        seen[record.kind] += 1
        if seen[record.kind] <= of_each_kind and record.kind != perf_data.TEXT_POKE:
            kept += piece

    header = bytearray(data[:found[0].offset])
    if header != perf_data.PIPE_HEADER:
        # The size of the data, an unused section, and the bitmap of features
        struct.pack_into("<Q48x", header, 48, len(kept))
    return header + kept


def as_pipe(data):
    """The file must have no features."""
    entry_size, start, size, data_offset = struct.unpack_from("<4Q", data, 16)
    pipe = perf_data.PIPE_HEADER
    for end in range(start + entry_size, start + size + 1, entry_size):
        ids, ids_size = struct.unpack_from("<QQ", data, end - 16)
        body = data[end - entry_size:end - 16] + data[ids:ids + ids_size]
        pipe += struct.pack("<IHH", perf_data.ATTR, 0, 8 + len(body)) + body
    return pipe + data[data_offset:]


def short_seeds(recordings):
    """These run many times as fast as whole recordings."""
    return [*raw_pipes(first_packets(recordings["v2-per-thread"])),
            *map(abridged, recordings.values()), as_pipe(abridged(recordings["v2-spe"]))]


@pytest.mark.parametrize("kind", ["short", "whole"])
def test_the_fuzzer_finds_nothing(build, tmp_path, kind):
    """To see a finding again: FUZZ_SYMFS=tests/decoder/corpus build/bin/perf-fuzzer FILE"""
    seeds = {name: recording.path.read_bytes()
             for name, recording in corpus.unpack(tmp_path).items()}
    if kind == "short":
        seeds = dict(enumerate(short_seeds(seeds)))
    inputs = tmp_path / "inputs"
    inputs.mkdir()
    for name, seed in seeds.items():
        (inputs / str(name)).write_bytes(seed)

    log = checked(
        [build / "bin/perf-fuzzer", inputs, "-seed=1", f"-max_total_time={SECONDS}", "-timeout=60",
         "-malloc_limit_mb=256", "-rss_limit_mb=2048", "-close_fd_mask=1",
         "-detect_leaks=0", "-entropic_scale_per_exec_time=1", f"-artifact_prefix={tmp_path}/"],
        0, timeout=SECONDS + 300, env={**os.environ, "FUZZ_SYMFS": str(tmp_path)}).stderr

    first, last = (int(re.search(rf"{stage} +cov: (\d+)", log)[1]) for stage in ("INITED", "DONE"))
    assert last > first
