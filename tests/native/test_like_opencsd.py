# SPDX-License-Identifier: GPL-2.0
"""The native decoder gives what OpenCSD gives, and leaves to it what it does not know."""

import pytest
from helpers import corpus, decoders
from helpers.snapshots import Snapshot
from tooling import opencsd

SPECIAL = "Q, source address, transaction, reset or instrumentation packets"
# The snapshots that have a buffer which must fall back
FALLING_BACK = {
    "002-ack_test_scr": SPECIAL, "ete-ite-instr": SPECIAL, "q_elem": SPECIAL, "src_addr": SPECIAL,
    "tme_simple": SPECIAL, "tme_tcancel": SPECIAL, "tme_test": SPECIAL, "ete_ip": "AArch32 code",
    "ete_spec_1": "speculation", "ete_spec_2": "speculation", "ete_spec_3": "speculation"}
ETMV4 = ["a55-test-tpiu", "a57_single_step", "init-short-addr", "juno-ret-stck", "juno-uname-001",
         "juno-uname-002", "juno_r1_1", "test-file-mem-offsets",
         pytest.param("bugfix-exact-match", marks=pytest.mark.stress)]


@pytest.fixture(scope="module")
def recordings(build, tmp_path_factory):
    return corpus.unpack(tmp_path_factory.mktemp("corpus"))


@pytest.mark.parametrize("name", [name for name in corpus.NAMES if "spe" not in name])
def test_the_corpus(recordings, name):
    assert decoders.compare(recordings[name])


@pytest.mark.parametrize("name", ETMV4)
def test_etmv4_snapshots(build, tmp_path, name):
    assert decoders.compare(Snapshot(f"snapshots/{name}").recording(tmp_path / "perf.data"))


def test_ete_snapshots(build, tmp_path):
    native, fell_back, lines = decoders.config(tmp_path, decoder="native"), {}, 0
    for path in sorted((opencsd.source() / "decoder/tests/snapshots-ete").glob("*/snapshot.ini")):
        name = path.parent.name
        for index in Snapshot(f"snapshots-ete/{name}").used_buffers:
            recording = Snapshot(f"snapshots-ete/{name}", index).recording(tmp_path / "perf.data")
            said = recording.script("-v", "--itrace=i1000i").stderr
            reason = said.partition("Using OpenCSD for CPU 0, since its trace has ")[2]
            if reason:
                fell_back[name] = reason.splitlines()[0]
                refusal = recording.script("--itrace=i1000i", config=native, status=None)
                assert refusal.returncode and fell_back[name] in refusal.stderr
            lines += decoders.compare(recording, "auto" if reason else "native").count("\n")
    assert fell_back == FALLING_BACK and lines > 100_000


@pytest.mark.parametrize("keys, message", [
    ({"decoder": "fast"}, "must be auto, native or opencsd, not 'fast'"),
    ({"threads": -1}, "core.decode-threads must be from 0 to 64")])
def test_a_bad_value_is_an_error(recordings, tmp_path, keys, message):
    for tool in "script", "report":
        result = recordings["v2-default"].perf(tool, config=decoders.config(tmp_path, **keys),
                                               status=None)
        assert result.returncode and message in result.stderr and "step" not in result.stdout
