# SPDX-License-Identifier: GPL-2.0
"""Workers give the outcome of a serial run. These run on this machine, in user space only."""

import os
import re

import pytest
from helpers.commands import checked
from helpers.open_log import opens
from helpers.target_process import target

EVENTS = "{task-clock:u,faults:u},cs:u"
TOOLS = {
    "record": ["record", "-N", "-B", "--no-bpf-event", "-o", "/dev/null"],
    "stat": ["stat", "-o", "/dev/null"],
}


@pytest.fixture(scope="module")
def pid():
    with target(40) as pid:
        yield pid


@pytest.fixture
def perf(build, tmp_path):
    def run(workers, *arguments, binary="perf", prefix=(), status=0):
        config = tmp_path / "config"
        config.write_text(f"[core]\nevent-workers = {workers}\n")
        return checked([*prefix, build / "bin" / binary, *arguments], status,
                       env={**os.environ, "PERF_CONFIG": str(config)})
    return run


@pytest.mark.parametrize("tool", TOOLS)
def test_the_log_is_that_of_stock(perf, pid, tool):
    def log(workers, binary):
        return opens(perf(workers, *TOOLS[tool], "-vv", "-e", EVENTS, "-p", pid, "--", "true",
                          binary=binary).stderr)

    stock = log(1, "perf-stock")
    assert len(stock) > 120 and log(1, "perf") == stock and log(4, "perf") == stock


def test_each_id_has_the_same_event_cpu_and_thread(perf, pid, tmp_path):
    def index(workers):
        data = tmp_path / f"{workers}.data"
        perf(workers, "record", "-N", "-o", data, "-e", EVENTS, "-p", pid, "--", "true")
        dump = perf(1, "report", "-D", "-i", data).stdout
        places = dict(re.findall(r"id: (\d+) +(idx: \d+ +cpu: \d+ +tid: \d+)", dump))
        header = perf(1, "report", "--header-only", "-i", data).stdout
        return [[places[number] for number in ids.split(", ")]
                for ids in re.findall(r"id = { (.*?) }", header)]

    assert len(index(1)) == 3 and index(4) == index(1)


def workers_seen(perf, tmp_path, workers, pid, *prefix):
    """How many threads perf starts, and the CPUs that it or they ask for."""
    trace = tmp_path / "strace"
    perf(workers, *TOOLS["stat"], "-e", EVENTS, "-p", pid, "--", "true",
         prefix=[*prefix, "strace", "-f", "-o", trace, "-e", "clone,clone3,sched_setaffinity"])
    text = trace.read_text()
    return text.count("CLONE_THREAD"), set(re.findall(r"sched_setaffinity.*\[([\d ]*\d)", text))


def test_when_there_are_workers(perf, pid, tmp_path):
    assert workers_seen(perf, tmp_path, 0, pid)[0] == 0
    with target(500) as large:
        assert workers_seen(perf, tmp_path, 0, large)[0] > 0
        assert workers_seen(perf, tmp_path, 1, large)[0] == 0


def test_workers_keep_to_the_affinity(perf, pid, tmp_path):
    cpu = str(max(os.sched_getaffinity(0)))
    threads, cpus = workers_seen(perf, tmp_path, 4, pid, "taskset", "-c", cpu)
    assert threads > 0 and cpus == {cpu}


def test_without_threads_it_goes_on(perf, pid, tmp_path):
    no_threads = ["strace", "-o", tmp_path / "strace", "-e", "inject=clone3:error=EAGAIN"]
    stderr = perf(4, *TOOLS["stat"], "-vv", "-e", EVENTS, "-p", pid, "--", "true",
                  prefix=no_threads).stderr
    assert "INJECTED" in (tmp_path / "strace").read_text()
    assert len(re.findall(r"flags \S+ = \d+", stderr)) == 3 * 40


def test_a_low_hard_limit_is_named_first(perf, pid):
    # Root could raise it.
    without_capabilities = ["setpriv", "--bounding-set=-sys_resource"] * (os.getuid() == 0)
    stderr = perf(0, *TOOLS["stat"], "-e", EVENTS, "-p", pid, "--", "true", status=None,
                  prefix=["prlimit", "--nofile=50:60", *without_capabilities]).stderr
    found = re.match(r"These events need up to (\d+) file descriptors, but the hard limit is 60",
                     stderr)
    assert found and 120 < int(found[1]) < 150, stderr


@pytest.mark.parametrize("value", ["-1", "many"])
def test_a_bad_setting_is_refused(perf, value):
    result = perf(value, "stat", "true", status=None)
    assert result.returncode and "core.event-workers" in result.stderr


@pytest.mark.parametrize("binary", ["perf", *(pytest.param(f"perf-{name}", marks=pytest.mark.stress)
                                              for name in ("address", "thread"))])
def test_with_threads_coming_and_going(perf, binary):
    with target(200, churning=2) as pid:
        # No group: the kernel refuses a member whose leader's thread has just forked or exited.
        outputs = [perf(4, *TOOLS["record"], "-e", "task-clock:u,faults:u,cs:u", "-p", pid, "--",
                        "true", binary=binary, prefix=["setarch", "-R"]).stderr for _ in range(10)]
    assert any("Ignored open failure" in output for output in outputs)
    assert not any("Sanitizer" in output or "Failure" in output for output in outputs), outputs
