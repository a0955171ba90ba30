# SPDX-License-Identifier: GPL-2.0
"""A damaged or cut file gives an error and what came before it, and a pipe needs little memory."""

import random
import re
import resource
import struct
import subprocess

import pytest
from helpers import corpus, perf_data
from helpers.commands import BUILD
from helpers.recording import Recording

# The manual's bound is 64 MB and 200 times the file's size. perf itself maps about 60 MB.
ADDRESS_SPACE = 256 << 20
COPIES = 120


@pytest.fixture(scope="module")
def recordings(build, tmp_path_factory):
    return corpus.unpack(tmp_path_factory.mktemp("corpus"))


def script(recording, data, *arguments):
    path = recording.path.with_name("changed")
    path.write_bytes(data)
    return subprocess.run(
        [BUILD / "bin/perf", "script", "-f", "-i", path, *recording.symfs, *arguments],
        capture_output=True, text=True, errors="replace", timeout=60,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (ADDRESS_SPACE,) * 2))


def damage(data, rng):
    """Change a few bytes, mostly in the records that describe the trace."""
    found = list(perf_data.records(data))
    describing = [record for record in found if record.kind in (
        perf_data.AUX, perf_data.HW_ID, perf_data.AUXTRACE_INFO, perf_data.AUXTRACE,
        perf_data.TIME_CONV)]
    data = bytearray(data)
    for _ in range(rng.randint(1, 4)):
        record = rng.choice(rng.choice([found, describing, describing]))
        at = record.offset + rng.randrange(record.size + rng.choice([0, 0, record.trace_size]))
        data[at] = rng.choice([0, 0x7f, 0x80, 0xff, data[at] ^ 1 << rng.randrange(8)])
    return data


@pytest.mark.parametrize("name", ["v2-stream", "v1-per-thread", "v2-pipe", "v2-no-trf",
                                  "v2-snapshot", "v2-compressed", "v2-spe"])
def test_changed_bytes(recordings, name):
    data = recordings[name].path.read_bytes()
    for seed in range(COPIES):
        rng = random.Random(f"{name} {seed}")
        result = script(recordings[name], damage(data, rng),
                        rng.choice(["--itrace=i100iegl", "--itrace=ce", "-D"]))
        # That is also what perf says of a CPU map of an unknown kind.
        short_of_memory = re.search(r"(?m)^(?!.*CPU_MAP).*allocate memory", result.stderr)
        assert result.returncode >= 0 and not short_of_memory, seed


@pytest.mark.parametrize("name", ["v2-stream", "v2-pipe"])
def test_a_cut_file_gives_what_it_has(recordings, name):
    def samples(text):
        return [line for line in text.splitlines() if "error" not in line and "tr end" not in line]

    arguments = "--itrace=be", "-F", "flags,ip,addr"
    data = recordings[name].path.read_bytes()
    whole = set(samples(script(recordings[name], data, *arguments).stdout))
    last = [record for record in perf_data.records(data) if record.kind == perf_data.AUXTRACE][-1]
    result = script(recordings[name], data[:last.offset + last.size + last.trace_size // 2],
                    *arguments)
    offset = last.offset - (16 if "pipe" in name else 0)
    assert result.returncode > 0 and re.search(rf"{offset:#x} .* AUXTRACE", result.stderr)
    assert "Lost trace data" in result.stdout
    assert len(samples(result.stdout)) > 1000 and set(samples(result.stdout)) <= whole


def test_a_file_that_is_cut_among_its_features(recordings):
    recording, arguments = recordings["v2-stream"], ("--itrace=b", "-F", "tid,time,ip,sym,addr")
    result = script(recording, recording.path.read_bytes()[:-100], *arguments)
    assert result.returncode > 0 and "is cut short at offset" in result.stderr
    assert result.stdout.splitlines() == recording.script(*arguments).stdout.splitlines()


def test_an_unknown_opcode_is_an_error_and_the_library_is_silent(recordings, tmp_path):
    recording = corpus.unpack(tmp_path)["v2-default"]
    program = tmp_path / "share/tour2"
    address = int(re.search(r"(\w+) second_step", recording.script(
        "--itrace=i1i", "-F", "ip,sym").stdout)[1], 16)
    code = bytearray(program.read_bytes())
    struct.pack_into("<I", code, address - 0x400000, 0)
    program.write_bytes(code)
    assert set(recording.errors()) == {"Trace could not be decoded"}
    assert "OCSD" not in recording.script("--itrace=be").stdout


def long_pipe(recording, copies):
    """The recording, and then its trace and the records of that again and again, ever later."""
    data = recording.path.read_bytes()
    yield data
    found = [record for record in perf_data.records(data)
             if record.kind in (perf_data.AUX, perf_data.AUXTRACE, perf_data.ROUND)]
    for copy in range(1, copies):
        block = bytearray()
        for record in found:
            piece = bytearray(data[record.offset:record.offset + record.size + record.trace_size])
            # An AUX record ends with a time, a CPU and an identifier.
            for at, step in {perf_data.AUX: [(8, 1 << 20), (record.size - 24, 10**8)],
                             perf_data.AUXTRACE: [(16, 1 << 20)]}.get(record.kind, []):
                struct.pack_into("<Q", piece, at, struct.unpack_from("<Q", piece, at)[0] +
                                 copy * step)
            block += piece
        yield block


def test_a_pipe_is_decoded_as_it_comes(recordings, tmp_path):
    def peak_kib(pid):
        with open(f"/proc/{pid}/status") as status:
            return int(re.search(r"VmHWM:\s+(\d+)", status.read())[1])

    recording, peaks = recordings["v2-pipe"], []
    with (tmp_path / "out").open("w") as output, subprocess.Popen(
            [BUILD / "bin/perf", "script", "-i", "-", *recording.symfs, "--itrace=i10000i"],
            stdin=subprocess.PIPE, stdout=output, stderr=subprocess.DEVNULL) as perf:
        for count, block in enumerate(long_pipe(recording, 2001)):
            perf.stdin.write(block)
            if count in (200, 2000):
                peaks.append(peak_kib(perf.pid))
        assert (tmp_path / "out").stat().st_size > 0
    assert perf.returncode == 0 and peaks[1] - peaks[0] < 2048


def test_a_report_of_a_cut_file_is_shown_and_fails(recordings):
    whole = recordings["v2-stream"]
    cut = Recording(whole.path.with_name("cut"), symfs=whole.symfs[1])
    data = whole.path.read_bytes()
    cut.path.write_bytes(data[:list(perf_data.records(data))[-2].offset + 4])
    result = cut.perf("report", "--stdio", status=None)
    assert result.returncode and "first_step" in result.stdout and "cut short" in result.stderr
