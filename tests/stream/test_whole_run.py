# SPDX-License-Identifier: GPL-2.0
"""cs_etm/stream/ keeps every call of a run that is 20 times the size of the AUX ring."""

import pytest

AUX_SIZE = 256 * 1024
CALLS = 1_400_000
LOOP = f"perf test -w callloop {CALLS}"
SMALL_RING = f"-m,{AUX_SIZE // 1024}K"
BOTH_MODES = f"""
    record per-thread -e cs_etm/stream/u {SMALL_RING} --per-thread -- {LOOP}
    record default -e cs_etm/stream/u {SMALL_RING} -- {LOOP}
"""
# Where perf has to compete for a CPU, it needs priority to keep so small a ring from filling.
PROMPT_READER = "--realtime 50"
ETR = "/sys/bus/coresight/devices/tmc_etr0"


def assert_whole(recording, calls=CALLS, threads=1):
    assert recording.path.stat().st_size >= 20 * AUX_SIZE
    assert recording.calls() == ([calls] * threads, False)
    assert recording.counter("swaps") > 20


@pytest.fixture(scope="module")
def clusters(record):
    # AXICTL keeps the last session's scatter-gather bit.
    return record(f"""{BOTH_MODES}
        (( ($(cat {ETR}/mgmt/axictl) & 0x80) == 0 ))
        record plain -e cs_etm//u {SMALL_RING} --per-thread -- {LOOP}
        record short -e cs_etm//u --per-thread -- true
        record fixed -e cs_etm/stream_period=500/u {SMALL_RING} -- {LOOP}
        record kernel-too -e cs_etm/stream/ {SMALL_RING} --per-thread -- {LOOP}
        echo tmc-sg >{ETR}/buf_mode_preferred
        record scatter-gather -e cs_etm/stream/u {SMALL_RING} -- {LOOP}
        (( $(cat {ETR}/mgmt/axictl) & 0x80 ))
    """, "--icount")


@pytest.mark.parametrize("name", ["per-thread", "default", "fixed", "scatter-gather"])
def test_one_thread(clusters, name):
    assert_whole(clusters[name])


def test_with_the_kernel_traced_too(clusters):
    assert clusters["kernel-too"].calls() == ([CALLS], False)


def test_without_the_term_nothing_streams(clusters):
    (calls,), flagged = clusters["plain"].calls()
    assert calls < CALLS / 2 and flagged
    assert clusters["plain"].counter("swaps") == 0


def test_stock_perf_reads_the_file_but_drops_record_tails(clusters):
    # Count instructions: whether a tail holds a call depends on where the frames end.
    stock, patched = (clusters["default"].script("--itrace=i20i", "-F", "tid", stock=stock)
                      .stdout.count("\n") for stock in (True, False))
    assert 0.99 * patched < stock < patched


def test_the_last_branch_is_reported(clusters):
    # A program's last branch is the system call that ends it.
    def last_branch(stock):
        return clusters["short"].script("--itrace=b", "-F", "ip,sym", stock=stock) \
            .stdout.splitlines()[-1]

    assert last_branch(stock=False).endswith("_exit")
    assert last_branch(stock=False) != last_branch(stock=True)


def test_soc600_sinks_at_el1(record):
    for recording in record(BOTH_MODES, "--icount", "--board", "sockets", "--el1").values():
        assert_whole(recording)


def test_a_thread_that_keeps_moving(record):
    recordings = record(f"""
        (while sleep 0.003; do
            taskset -p $((1 << RANDOM % 4)) $(pgrep -f '^perf test -w') >/dev/null 2>&1 || true
        done) &
        {BOTH_MODES.replace(SMALL_RING, f"{SMALL_RING} {PROMPT_READER}")}""", "--icount")
    for recording in recordings.values():
        assert_whole(recording)
        assert len(set(recording.script("--itrace=i10000i", "-F", "cpu").stdout.split())) > 1


def test_with_multi_threaded_emulation(record):
    # A ring that holds the whole run, since here the host can keep the guest's perf from running.
    recordings = record(BOTH_MODES.replace(SMALL_RING, "-m,8M"))
    assert [recording.calls() for recording in recordings.values()] == [([CALLS], False)] * 2
    assert all(recording.counter("swaps") for recording in recordings.values())
