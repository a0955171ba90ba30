# SPDX-License-Identifier: GPL-2.0
"""The decoded trace of gzip equals QEMU's own execution log, which owes nothing to the ETM."""

import collections
import concurrent.futures
import json
import re
import socket
import time

import pytest
from helpers.recording import Recording
from helpers.upstream_tests import STOCK_ERROR

# Below user space is the kernel's own code with the MMU off, as after a deep idle state.
USER_START, KERNEL_START = 1 << 32, 1 << 63

# Logging is far too slow to boot with, so the host turns it on once gzip is about to read its
# input, and off when gzip has gone. In between, gzip has CPU 1 to itself and must never sleep,
# because a context switch would leave kernel code out of the trace.
SCRIPT = """
mkfifo /tmp/input /tmp/never
exec 3<>/tmp/input 4<>/tmp/never
await() { until eval "$1"; do read -t 0.05 -u 4 || true; done; }
handshake() { : >$1; await "[ -e $1.done ]"; }
gzip_is() { read -a stat </proc/$gzip/stat; [ "${stat[1]}${stat[2]}" = "(gzip)$1" ]; }
gzip_reads() { read -a call </proc/$gzip/syscall; gzip_is S && [ $call = 63 ]; }

taskset -pc 0 $$
cat /usr/bin/gzip /usr/lib/aarch64-linux-gnu/libc.so.6 >/dev/null
chrt -f 1 taskset -c 1 perf-stock record -q -N -B -o perf.data --per-thread $OPTIONS \\
    -- gzip </tmp/input >/dev/null 3>&- &
perf=$!
await 'gzip=$(pgrep -x gzip)'
await gzip_reads
taskset -apc 0 $perf
kill -STOP $perf $gzip
await 'gzip_is T'
head -c 3000 /usr/share/common-licenses/GPL-2 >&3
exec 3>&-

handshake start
kill -CONT $gzip
await 'gzip_is Z'
handshake stop
kill -CONT $perf
wait -f $perf
"""

EXECUTED = re.compile(r"Trace 1: (\S+) \[\w+/(\w+)/")
CANCELLED = re.compile(r"Stopped execution of TB chain before (\S+) \[(\w+)\]")
EXCEPTION = re.compile(r"Taking exception \d+ \[(.*)\] on CPU 1$")


def monitor(path, *commands):
    with socket.socket(socket.AF_UNIX) as connection:
        connection.connect(str(path))
        with connection.makefile("rw") as stream:
            stream.readline()
            for request in [{"execute": "qmp_capabilities"}, *(
                    {"execute": "human-monitor-command", "arguments": {"command-line": command}}
                    for command in ("stop", *commands, "cont"))]:
                print(json.dumps(request), file=stream, flush=True)
                reply = next(reply for reply in map(json.loads, stream) if "event" not in reply)
                assert not reply["return"]


def run_logged(vm, share, perf_options, *vm_options):
    """Record gzip into share/perf.data while QEMU logs into share/exec.log."""
    with concurrent.futures.ThreadPoolExecutor() as pool:
        guest = pool.submit(vm, f"OPTIONS='{perf_options}'\n{SCRIPT}",
                            "--cpus", 2, *vm_options, "--qemu-arg=-qmp",
                            f"--qemu-arg=unix:{share}/qmp,server=on,wait=off",
                            share=share, timeout=200)
        for step, commands in [
                ("start", [f"logfile {share}/exec.log", "one-insn-per-tb on",
                           "log exec,nochain,int,guest_errors"]),
                ("stop", ["log guest_errors", "one-insn-per-tb off"])]:
            while not (share / step).exists():
                assert not guest.done(), guest.result()
                time.sleep(0.05)
            monitor(share / "qmp", *commands)
            (share / f"{step}.done").touch()
        guest.result()


def read_log(path):
    """Return what CPU 1 retired and the exceptions it took, over the span of its user code."""
    retired, exceptions, started = [], [], None
    with path.open() as log:
        for line in log:
            assert not line.startswith("coresight-") or STOCK_ERROR in line
            if found := EXECUTED.match(line):
                retired.append(int(found[2], 16))
                started = found.groups()
            elif (found := CANCELLED.match(line)) and found.groups() == started:
                retired.pop()
                started = None
            elif found := EXCEPTION.match(line):
                # The log shows an instruction as it starts, even if it then faults.
                if started and found[1] in ("Data Abort", "Undefined Instruction"):
                    retired.pop()
                exceptions.append((len(retired), found[1]))
                started = None

    user = [index for index, address in enumerate(retired) if USER_START <= address < KERNEL_START]
    return retired[user[0]:user[-1] + 1], collections.Counter(
        name for index, name in exceptions if user[0] < index <= user[-1])


@pytest.mark.parametrize("perf_options, vm_options", [
    ("-e cs_etm//u", ["--qemu-arg=-dfilter", f"--qemu-arg=0..{KERNEL_START - 1:#x}"]),
    # By the wall clock, a logged kernel would do nothing but handle ticks.
    ("-e cs_etm// --kcore", ["--qemu-arg=-icount", "--qemu-arg=shift=5"]),
], ids=["user", "user-and-kernel"])
@pytest.mark.parametrize("board, terms", [("clusters", ""), *(
    pytest.param(board, terms, marks=pytest.mark.stress) for board, terms in [
        ("clusters", "retstack,cycacc"), ("mobile", ""), ("catu", ""), ("armv9", ""),
        ("armv9", "retstack,cycacc")])])
def test_decode_equals_execution_log(vm, each_kernel, tmp_path_factory, board, terms, perf_options,
                                     vm_options):
    share = tmp_path_factory.mktemp("share")
    run_logged(vm, share, perf_options.replace("//", f"/{terms}/"), "--board", board, *each_kernel,
               *vm_options, *["--expect-errors"] * bool(each_kernel and board == "mobile"))
    executed, exceptions = read_log(share / "exec.log")
    (share / "exec.log").unlink()

    assert len(executed) > 200_000
    assert exceptions["SVC"] and exceptions["Data Abort"] and exceptions["IRQ"]
    assert (max(executed) >= KERNEL_START) == ("--kcore" in perf_options)
    print(len(executed), "instructions;", dict(exceptions))

    # By the wall clock gzip runs for so long that the scheduler lets others in, and stock perf
    # may drop the end of a time slice.
    decoded = Recording(share / "perf.data", stock="--kcore" in perf_options,
                        expected_warning="Virtual timestamps" * (board == "mobile")).addresses()

    # The stock kernel does not wait for the ETM to drain, which can cut off its last packets.
    if each_kernel and board == "mobile" and "--kcore" not in perf_options:
        ending = decoded[-200_000:]
        assert any(executed[:len(executed) - missing][-len(ending):] == ending
                   for missing in range(1000))
        return

    # The trace starts earlier than the log, but both end on the system call that exits.
    while decoded[-1] >= KERNEL_START:
        decoded.pop()
    assert len(decoded) > len(executed)
    for back, (ours, theirs) in enumerate(zip(reversed(decoded), reversed(executed))):
        assert ours == theirs, f"decoded {ours:#x}, executed {theirs:#x}, {back} from the end"
