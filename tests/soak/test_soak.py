# SPDX-License-Identifier: GPL-2.0
"""All the features at once on the debug kernel. scripts/vm fails on any report, and on a hang."""

import collections
import re

import pytest
from helpers.board import install_programs
from helpers.guest import LOOP
from helpers.recording import Recording

pytestmark = [pytest.mark.stress, pytest.mark.release]

SECONDS = 15 * 60
CALLS, THREADS = 30000, 2

ALLOW_FAULTS = """
    mount -t debugfs none /sys/kernel/debug
    for fault in /sys/kernel/debug/fail{slab,_page_alloc}; do
        echo 0 | tee $fault/{verbose,ignore-gfp-wait} >/dev/null
    done
    echo 0 >/sys/kernel/debug/fail_page_alloc/min-order
"""

FIND_LEAKS = """
    sleep 6
    for scan in 1 2; do echo scan >/sys/kernel/debug/kmemleak; done
    cat /sys/kernel/debug/kmemleak >leaks
"""

SCRIPT = f"""
    devices=/sys/bus/coresight/devices
    # With -a, one job's trace has the other's loop too. The number of calls tells them apart.
    work="{LOOP} {CALLS} {THREADS} 3000" spe_work="{LOOP} {CALLS - 1} {THREADS} 3000"
    scopes=("" "-a --synth=no" --lossless --per-thread "--per-thread --lossless")

    # perf may be refused, as when a CPU leaves under it. Only what it finishes is kept.
    keep() {{
        local name=$1-$round.data
        shift
        perf record -q -N -B --no-bpf-event -o /tmp/$name "$@" && cp /tmp/$name .
        local status=$?
        rm -f /tmp/$name
        return $status
    }}
    stream() {{ keep stream -e cs_etm/stream/u -m,256K ${{scopes[round % 5]}} -- $work; }}
    spe() {{ keep spe -e arm_spe//u -m,256K ${{scopes[round % 3]}} -- $spe_work; }}
    counting() {{ perf stat -a -e '{{cycles,cs}},sched:sched_wak*' -o /dev/null -- sleep 2; }}
    hotplug() {{
        local online=/sys/devices/system/cpu/cpu$((1 + RANDOM % 2))/online
        echo 0 >$online && sleep 0.$RANDOM && echo 1 >$online && sleep $((RANDOM % 4))
    }}
    sysfs() {{
        sleep $((5 + RANDOM % 10))
        echo 1 >$devices/tmc_etr0/enable_sink
        echo 1 >$devices/etm0/enable_source
        local status=$?
        sleep 0.$RANDOM
        echo 0 | tee $devices/{{etm0/enable_source,tmc_etr0/enable_sink}} >/dev/null
        return $status
    }}
    killed() {{
        rm -f /tmp/started
        perf record -q -N -B --no-bpf-event -o /dev/null -m,128K -a --synth=no \
            -e cs_etm/stream/u -- sh -c ': >/tmp/started; sleep 3' &
        # Every other one dies while it is still setting up.
        while ((round % 2)) && [ ! -e /tmp/started ] && kill -0 $!; do sleep 0.5; done
        sleep $((RANDOM % 3)).$RANDOM
        kill -KILL $!
        wait $!
        (($? == 137)) && sleep 10
    }}
    failing() {{ python3 failing_opens.py; }}

    end=$((SECONDS + {SECONDS}))
    seed=0
    for job in stream spe counting hotplug sysfs killed failing; do
        seed=$((seed + 1))
        (
            set +e
            RANDOM=$seed
            for ((round = 0; SECONDS < end; round++)); do
                $job 2>>$job.log && echo "done: $job"
            done
            exit 0
        ) &
    done
    wait

    # Nothing is left holding the hardware.
    round=last
    keep alone -e cs_etm/stream/u -- {LOOP} {CALLS}
"""


@pytest.fixture
def run_without_leaks(vm, tmp_path):
    def run(script):
        install_programs(tmp_path, "failing_opens.py", "raw_events.py")
        stdout = vm(ALLOW_FAULTS + script + FIND_LEAKS, "--debug", "--cpus", 3, "--append",
                    "kmemleak=on", share=tmp_path, timeout=2 * SECONDS + 600).stdout
        assert (tmp_path / "leaks").read_text() == ""
        return stdout
    return run


def test_a_failed_allocation_gives_enomem(run_without_leaks):
    stdout = run_without_leaks("python3 failing_opens.py")
    assert re.findall(r"cs_etm \d\d+ (.*)", stdout) == ["ENOMEM"] * 2, stdout


def judge_stream(recording):
    """Every call is there, or else the file shows a gap: other jobs take the sink."""
    per_thread = int(recording.path.stem.partition("-")[2]) % 5 >= 3
    calls, _ = recording.calls()
    causes = {gap.cause for gap in recording.gaps()[0]}
    if "Trace could not be decoded" in causes or max(calls, default=0) > CALLS:
        return f"corrupt: {calls}, {causes}"
    if calls.count(CALLS) == (1 if per_thread else THREADS):
        return "whole"
    return "flagged" if causes else f"silent loss: {calls}"


def judge_spe(recording):
    result = recording.script("--itrace=i1i", "-F", "ip,sym")
    if "Bad packet" in recording.script("-D").stdout:
        return "corrupt"
    return "whole" if "callloop" in result.stdout else "no samples of the workload"


def test_all_features_at_once(run_without_leaks, tmp_path):
    stdout = run_without_leaks(SCRIPT)
    rounds = collections.Counter(re.findall(r"done: (\w+)", stdout))
    print(rounds)
    assert len(rounds) == 7, stdout
    faults = re.findall(r"failed allocations: (\w+) (\d+)", stdout)
    assert max(int(count) for name, count in faults if name == "cs_etm") > 10, faults

    for job, judge in (("stream", judge_stream), ("spe", judge_spe)):
        verdicts = {path.name: judge(Recording(path)) for path in tmp_path.glob(f"{job}-*.data")}
        print(job, collections.Counter(verdicts.values()))
        assert len(verdicts) == rounds[job]
        assert not {name: verdict for name, verdict in verdicts.items()
                    if verdict not in ("whole", "flagged")}
        assert "whole" in verdicts.values()
    assert Recording(tmp_path / "alone-last.data").calls() == ([CALLS], False)
