# SPDX-License-Identifier: GPL-2.0
"""One program gives one instruction stream, however it is recorded."""

import re

import pytest

PRELUDE = """
echo 0 >/proc/sys/kernel/randomize_va_space
DEVICES=/sys/bus/coresight/devices
trace() { record $1 -e $2 "${@:3}" -- gzip -c /etc/passwd; }
"""

LEVELS = """
trace user cs_etm//u --per-thread
record kernel -e cs_etm//k --per-thread -- true
record both -e cs_etm// -- true
"""

VHE = LEVELS + """
trace broadcast cs_etm/branch_broadcast/u --per-thread
(taskset -pc 3 $BASHPID; trace etf cs_etm/@tmc_etf1/u --per-thread)

echo flat >$DEVICES/tmc_etr0/buf_mode_preferred
trace flat cs_etm//u --per-thread
record flat-wrap -e cs_etm//u --per-thread -m,64K -- gzip -c /usr/bin/gzip
echo tmc-sg >$DEVICES/tmc_etr0/buf_mode_preferred
record sg-wrap -e cs_etm//u --per-thread -m,64K -- gzip -c /usr/bin/gzip
(taskset -pc 0 $BASHPID
 record etf-wrap -e cs_etm/@tmc_etf0/u --per-thread -- gzip -c /usr/bin/gzip)

registers() { cat $DEVICES/etm3/mgmt/{trcconfig,trcoslsr} >/share/$1; }
(taskset -pc 3 $BASHPID; record context -e cs_etm/contextid/u --per-thread -- true)
registers before
echo 0 >/sys/devices/system/cpu/cpu3/online
echo 1 >/sys/devices/system/cpu/cpu3/online
registers after
(taskset -pc 3 $BASHPID; trace hotplug cs_etm//u --per-thread)
"""

# Unpatched perf drops the last frame of a timestamped block unless another follows.
FLUSH_FRAME = ("--machine", "coresight-flush-frame=on")


@pytest.fixture(scope="module")
def vhe(boot):
    return boot(PRELUDE + VHE)


@pytest.fixture(scope="module")
def el1(boot):
    return boot(PRELUDE + LEVELS, "--el1")


@pytest.fixture(scope="module")
def no_trf(boot):
    return boot(PRELUDE + LEVELS, "--machine", "coresight-trf=off",
                expected_warning="Virtual timestamps are not enabled")


@pytest.fixture(scope="module")
def icount(boot):
    return boot(PRELUDE + "trace user cs_etm//u --per-thread; trace timed cs_etm//u",
                "--icount", "--board", "sockets", *FLUSH_FRAME)


@pytest.fixture(scope="module")
def reference(vhe):
    """gzip's own instructions, through the scatter-gather ETR."""
    addresses = vhe.recording("user").addresses_in("gzip")
    assert len(addresses) > 10_000
    return addresses


@pytest.mark.parametrize("machine, name", [
    ("vhe", "flat"), ("vhe", "etf"), ("vhe", "broadcast"), ("vhe", "hotplug"),
    ("el1", "user"), ("no_trf", "user"), ("icount", "user"), ("icount", "timed")])
def test_same_instructions(request, reference, machine, name):
    assert request.getfixturevalue(machine).recording(name).addresses_in("gzip") == reference


@pytest.mark.parametrize("machine, kernel", [("vhe", 2), ("el1", 1), ("no_trf", 2)])
def test_exception_level_filter(request, each_kernel, machine, kernel):
    share = request.getfixturevalue(machine)
    # Without FEAT_TRF, the ETM gives the context where it enters an excluded level, and no more.
    entered = {0, kernel} if machine == "no_trf" else set()
    assert share.recording("user").levels() == {0} | entered
    assert share.recording("kernel").levels() == {kernel} | entered
    branches = share.recording("user").script("--itrace=b", "-F", "ip").stdout.split()
    assert branches and all(int(address, 16) < 1 << 48 for address in branches)
    assert share.recording("both").levels() == {0, kernel}


@pytest.mark.parametrize("machine, field", [("vhe", "VMID"), ("el1", "CID")])
def test_context_packets_name_the_thread(request, each_kernel, host_perf, machine, field):
    recording = request.getfixturevalue(machine).recording("both")
    events = host_perf("script", "-i", recording.path, "--no-itrace", "--show-task-events",
                       stock=True).stdout
    pid = int(re.search(r"PERF_RECORD_COMM exec: true:(\d+)", events)[1])
    assert {int(value, 16) for packet in recording.packets
            for value in re.findall(rf"{field}=(\w+)", packet.text)} == {pid}


@pytest.mark.parametrize("machine, present", [("vhe", True), ("no_trf", False)])
def test_trf_gives_timestamps_a_known_source(request, each_kernel, host_perf, machine, present):
    path = request.getfixturevalue(machine).recording("user").path
    dump = host_perf("script", "-i", path, "--dump-raw-trace", stock=True).stdout
    assert (re.search(r"TS_SOURCE\s+(\S+)", dump)[1] == "1") == present


def test_timestamps_advance(icount):
    times = [int(packet.text.split("= ")[1], 16)
             for packet in icount.recording("timed").packets if packet.kind == "TIMESTAMP"]
    assert len(set(times)) > 100
    assert times == sorted(times)


def test_branch_broadcast_adds_addresses(vhe):
    assert (vhe.recording("broadcast").count("ADDR_S_IS0")
            > 2 * vhe.recording("user").count("ADDR_S_IS0"))


@pytest.mark.parametrize("name", ["flat-wrap", "sg-wrap", "etf-wrap"])
def test_periodic_sync_makes_a_wrapped_buffer_decodable(vhe, name):
    recording = vhe.recording(name, expected_warning="AUX data lost")
    syncs = [packet.index for packet in recording.packets if packet.kind == "ASYNC"]
    # Linux asks for one every 4 KiB, to which the formatter adds its share.
    assert sum(4096 < b - a < 4600 for a, b in zip(syncs, syncs[1:])) >= 10
    assert recording.count("NOT_SYNC")
    assert len(recording.addresses()) > 100_000


def test_etm_loses_its_state_with_its_cpu(vhe):
    config, os_lock = (int(word, 16) for word in vhe.text("before").split())
    assert config and os_lock == 0x8
    assert [int(word, 16) for word in vhe.text("after").split()] == [0, 0xa]


def test_overflow_loses_a_little_and_recovers(boot, vhe, reference):
    assert vhe.recording("user").count("OVERFLOW") == 0

    recording = boot(PRELUDE + "trace user cs_etm//u --per-thread",
                     "--machine", "coresight-overflow=1000").recording("user")
    kinds = [packet.kind for packet in recording.packets]
    assert kinds.count("OVERFLOW") > 10
    assert {b for a, b in zip(kinds, kinds[1:]) if a == "OVERFLOW"} == {"ASYNC"}

    decoded, remaining = recording.addresses_in("gzip"), iter(reference)
    assert 0.9 * len(reference) < len(decoded) < len(reference)
    assert all(address in remaining for address in decoded)
