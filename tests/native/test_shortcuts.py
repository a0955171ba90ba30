# SPDX-License-Identifier: GPL-2.0
"""Sums, threads, seeking and quick modes give what the long way gives."""

import os
import pty
import re
import signal
import subprocess

import pytest
from helpers import board, decoders
from helpers.commands import BUILD, checked
from helpers.guest import LOOP
from helpers.recording import Recording

CALLS = 30_011
KEYS = ["pid", "tgid", "comm", "comm_nodigit", "dso", "dso_size", "symbol", "symbol_size", "symoff",
        "srcline", "srcfile", "cpu", "socket", "cgroup_id", "parallelism"]

SCRIPT = f"""
    record mixed -e cs_etm/stream_period=200/u --switch-events --sample-cpu -- \
        sh -c '/share/steps {CALLS} & /share/steps {CALLS}; wait; exec /share/steps {CALLS}'
    record steps -e cs_etm/stream_period=100/u -- /share/steps {CALLS}
    record long -e cs_etm/stream_period=500/u -- {LOOP} 1000000 2
    python3 /usr/libexec/perf-core/scripts/python/parallel-perf.py -q -n 3 -o /tmp/parts -- \
        perf script -i steps.data --ns --itrace=r -F time,ip,sym
    cat /tmp/parts/*/out.txt /tmp/parts/*/*/out.txt >steps.parts 2>/dev/null || true
"""


@pytest.fixture(scope="module")
def recordings(build, tmp_path_factory):
    share = tmp_path_factory.mktemp("shortcuts")
    board.install_programs(share, "steps.c")
    return board.record(share, SCRIPT, "--icount")


@pytest.mark.parametrize("key", KEYS)
def test_the_sums_under_each_key(recordings, key):
    itrace = "--itrace=b" if key.startswith("src") else "--itrace=i1ib"
    assert "# Samples: " in decoders.compare_reports(recordings["mixed"], itrace, "-n", "-s", key)


@pytest.mark.parametrize("options", [
    [], ["--itrace=i7i", "--show-total-period"], ["--itrace=cr", "-n"], ["--latency"],
    ["--hierarchy", "-n"], ["--symbols", "step", "-n"], ["--cpu", "0,1,2", "-n"],
    ["--itrace=i50us", "-n"], ["--no-children", "--showcpuutilization"]], ids=" ".join)
def test_the_sums_with_other_options(recordings, options):
    assert "# Samples: " in decoders.compare_reports(recordings["mixed"], *options)


def test_the_counts_are_exact(recordings):
    text = decoders.report(recordings["mixed"], "--itrace=i1i", "-F", "sample,symoff")
    assert re.search(rf"(?m)^ +{3 * CALLS} .* step\+0x0\b", text)


def test_annotate_has_exact_counts(recordings):
    text = decoders.report(recordings["mixed"], "--itrace=i1i", "-n", "-s", "step", "--objdump",
                           "aarch64-linux-gnu-objdump", tool="annotate")
    assert set(re.findall(r"(?m)^ +(\d+) +: +[0-9a-f]+:", text)) == {str(3 * CALLS)}


@pytest.mark.parametrize("arguments", [["report", "--stdio", "-q"], ["script", "--itrace=i1000ie"]])
def test_any_number_of_threads(recordings, tmp_path, arguments):
    one, *others = (recordings["long"].perf(*arguments, config=decoders.config(tmp_path, threads=n))
                    for n in (1, 2, 7))
    assert "callloop" in one.stdout
    for other in others:
        decoders.assert_same(other.stdout, one.stdout)


@pytest.mark.stress
@pytest.mark.parametrize("perf", ["perf-thread", "perf-address"])
def test_the_sanitizers_are_quiet(recordings, tmp_path, perf):
    recording = recordings["long"]
    result = checked(["setarch", "-R", BUILD / "bin" / perf, "report", "--stdio", "-f", "-i",
                      recording.path, *recording.symfs], 0,
                     env={**os.environ, "PERF_CONFIG": str(decoders.config(tmp_path, threads=4))})
    assert "callloop" in result.stdout and "Sanitizer" not in result.stderr


@pytest.mark.parametrize("itrace", ["b", "i1ig"])
def test_a_range_of_time_is_a_part_of_the_whole(recordings, itrace):
    def samples(*options):
        text = recordings["mixed"].script(f"--itrace={itrace}", "--ns", "-F", "time,tid,ip",
                                          *options).stdout
        return re.findall(r"(\d+ +(\d+\.\d+):[^:]*?)(?=\s+\d+ +\d+\.\d+:|\s*\Z)", text)

    whole = samples()
    start, end = whole[len(whole) // 2][1], whole[len(whole) * 6 // 10][1]
    part = samples("--time", f"{start},{end}")
    assert part and part == [each for each in whole if float(start) <= float(each[1]) <= float(end)]


@pytest.mark.parametrize("itrace", ["e", "qbe", "qqbe", "qi1ie"])
def test_these_read_no_code(recordings, tmp_path, itrace):
    text = Recording(recordings["steps"].path, symfs=tmp_path).script(f"--itrace={itrace}").stdout
    assert "trace error" not in text and bool(text) == (itrace != "e")


def test_quick_modes_give_addresses_that_ran(recordings):
    def addresses(itrace):
        return recordings["steps"].script(f"--itrace={itrace}", "-F", "ip").stdout.split()

    whole, quick, quicker = addresses("i1i"), addresses("qi1i"), addresses("qqi1i")
    assert set(quicker) <= set(quick) <= set(whole)
    assert len(whole) > len(quick) > CALLS > 100 * len(quicker) > 0


def test_parallel_perf(recordings):
    parts = recordings["steps"].path.with_suffix(".parts").read_text()
    whole = recordings["steps"].script("--ns", "--itrace=r", "-F", "time,ip,sym").stdout
    assert parts.count(" step\n") >= CALLS
    decoders.assert_same(parts, whole)


def test_progress_and_ctrl_c(recordings):
    recording = recordings["long"]
    terminal, other_end = pty.openpty()
    # One by one, the samples take far longer than the second after which progress shows.
    perf = subprocess.Popen(
        ["setsid", "--ctty", BUILD / "bin/perf", "report", "--stdio", "-f", "-i", recording.path,
         *recording.symfs, "--itrace=i1i", "-s", "time"], stdin=other_end, stderr=other_end,
        stdout=subprocess.PIPE, text=True, env={**os.environ, "PERF_CONFIG": os.devnull})
    os.close(other_end)
    shown = b""
    while not re.search(rb"Decoding trace: \d+%, \d+ s left", shown):
        shown += os.read(terminal, 4096)
    perf.send_signal(signal.SIGINT)
    so_far = perf.communicate(timeout=60)[0]
    assert "Interrupted: this is a report of the trace so far" in os.read(terminal, 4096).decode()

    def count(text):
        return int(re.search(r"Event count \(approx.\): (\d+)", text)[1])

    assert 0 < count(so_far) < count(decoders.report(recording, "--itrace=i1i"))
