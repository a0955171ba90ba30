# SPDX-License-Identifier: GPL-2.0
"""Trace is decoded against the code that ran, or there is an error in its place."""

import re
import shutil

import pytest
from helpers import board, decoders, perf_data
from helpers.commands import BUILD, checked
from helpers.modules import build_module
from helpers.recording import Recording

CALLS, JIT_CALLS = 5003, 3001
WAYS = ["exec", "dlopen", "remap"]
MODES = {"default": "-e cs_etm//u", "stream": "-e cs_etm/stream_period=500/u",
         "thread": "-e cs_etm//u --per-thread", "wide": "-e cs_etm/stream/u -a --synth=no",
         "monotonic": "-e cs_etm//u -k mono", "snapshot": "-e cs_etm//u -Se",
         "untimed": "-e cs_etm/timestamp=0/u"}
DOUBT = "Code was replaced at about this time"

REPLACE = "".join(f"""
    record {way}-{mode} {options} -- /share/old {way}
""" for way in WAYS for mode, options in MODES.items()) + "".join(f"""
    perf record -q -o - -e cs_etm//u -- /share/old {way} | cat >{way}-pipe.data
""" for way in WAYS)

OTHERS = """
    record jit-raw -e cs_etm//u -k mono -- /share/jit
    record jit-counter-raw -e cs_etm//u -- /share/jit counter
    record jit-both-raw -e cs_etm//u -k mono -- /share/jit counter
    for name in jit jit-counter jit-both; do perf inject --jit -i $name-raw.data -o $name.data; done

    record vdso -e cs_etm//u -- /share/steps 1009
    perf script -i vdso.data --itrace=b -F ip,sym,dso >vdso.in-place
    cp -a ~/.debug cache
    perf record -q -o - -e cs_etm/stream_period=200/u -m,256K -- \
        sh -c '/share/steps 300007; /share/old dlopen' | cat >rounds.data
    mkfifo /tmp/control /tmp/ack
    RECORDER="taskset -c 0 perf" record delayed -e cs_etm/timestamp=0/u -C 0 -D -1 \
        --control fifo:/tmp/control,/tmp/ack -- taskset -c 0 \
        perf test --record-ctl fifo:/tmp/control,/tmp/ack -w callloop 1009
    cp old.so new.so /tmp
    record rebuilt -e cs_etm//u -- /share/old rebuilt
    record modules -e cs_etm//k --kcore -m,16M -- /share/old modules
"""


@pytest.fixture(scope="module")
def programs(build, tmp_path_factory):
    share = tmp_path_factory.mktemp("programs")
    for age in ("old", "new"):
        board.compile_program("replaced.c", share / age, "-no-pie", f"-D{age.upper()}")
        board.compile_program("replaced.c", share / f"{age}.so", "-shared", "-fPIC", "-DPLUGIN",
                              f"-D{age.upper()}")
        build_module(share, f"{age}_module", "stepper", f"-D{age.upper()}")
    board.compile_program("steps.c", share / "steps")
    board.install_programs(share, "jit.c")
    return share


def record_with(programs, name, *arguments):
    return board.record(shutil.copytree(programs, programs.with_name(name)), *arguments, "--icount")


@pytest.fixture(scope="module")
def recordings(programs):
    return record_with(programs, "with-trf", REPLACE + OTHERS)


@pytest.fixture(scope="module")
def without_trf(programs):
    return record_with(programs, "without-trf", REPLACE, "--machine", "coresight-trf=off")


def steps(recording, **options):
    returns = recording.returns(**options)
    return returns["old_step"], returns["new_step"]


@pytest.mark.parametrize("mode", [*(mode for mode in MODES if mode != "untimed"), "pipe"])
@pytest.mark.parametrize("way", WAYS)
def test_replaced_code(recordings, way, mode):
    recording = recordings[f"{way}-{mode}"]
    assert steps(recording) == (CALLS, CALLS)
    assert mode == "wide" or recording.errors() == []


def test_an_exec_by_a_program_that_left_no_trace(recordings):
    assert recordings["delayed"].calls()[0] == [1009]


def test_the_last_rounds_of_a_pipe(recordings):
    # Whether the last trace has rounds after it is a matter of timing.
    whole = recordings["rounds"]
    data = bytearray(whole.path.read_bytes())
    rounds = [record for record in perf_data.records(data) if record.kind == perf_data.ROUND]
    for record in reversed(rounds[4:]):
        del data[record.offset:record.offset + record.size]
    whole.path.with_name("early-rounds").write_bytes(data)
    returns = Recording(whole.path.with_name("early-rounds"), symfs=whole.symfs[1]).returns()
    assert (returns["step"], returns["old_step"], returns["new_step"]) == (300007, CALLS, CALLS)
    assert len(rounds) > 4


@pytest.mark.parametrize("way", WAYS)
def test_stock_decodes_the_old_code_as_the_new(recordings, way):
    assert steps(recordings[f"{way}-default"], stock=True, status=None)[0] == 0


@pytest.mark.parametrize("mode", ["stream", "wide"])
@pytest.mark.parametrize("way", WAYS)
def test_without_trf_a_stream_has_enough_records_to_date_it(without_trf, way, mode):
    assert steps(without_trf[f"{way}-{mode}"]) == (CALLS, CALLS)


@pytest.mark.parametrize("mode", MODES)
def test_an_exec_needs_no_time(recordings, without_trf, mode):
    for recording in (recordings["exec-untimed"], without_trf[f"exec-{mode}"]):
        assert steps(recording) == (CALLS, CALLS)


@pytest.mark.parametrize("mode", [*MODES, "pipe"])
@pytest.mark.parametrize("way", WAYS)
def test_with_vague_times_it_is_right_or_says_so(recordings, without_trf, way, mode):
    for recording in (recordings[f"{way}-untimed"], without_trf[f"{way}-{mode}"]):
        assert steps(recording) == (CALLS, CALLS) or DOUBT in recording.errors()


@pytest.mark.parametrize("name", ["jit", "jit-counter", "jit-both"])
def test_jit_code_that_is_rewritten_in_place(recordings, name):
    returns = recordings[name].returns()
    assert (returns["old_jit"], returns["new_jit"]) == (JIT_CALLS, JIT_CALLS)
    assert recordings[name].errors() == []


def test_jit_code_with_no_dump_is_an_error(recordings):
    assert set(recordings["jit-raw"].errors()) == {"No image of the code"}


def test_modules_that_come_and_go(recordings):
    recording = recordings["modules"]
    assert steps(recording) == (503 + 101, 503 + 101)
    callers = recording.script("--itrace=c", "-F", "ip,sym,dso").stdout
    assert len(re.findall(r" (stepper_init|init_module) \(\[old_module\]\)", callers)) >= 503
    assert steps(recording, stock=True, status=None) == (0, 0)


@pytest.mark.parametrize("machine", ["recordings", "without_trf"])
def test_both_decoders_agree(request, machine):
    for name, recording in request.getfixturevalue(machine).items():
        if name in ("modules", "rounds"):
            decoders.compare_scripts(recording, "--itrace=i101icre", "-F", "-dso,-sym,-symoff")
        else:
            decoders.compare_scripts(recording, "--itrace=i7ibe", "-F", "-dso,-sym,-symoff")
        decoders.compare_reports(recording, "--itrace=i1ib", "-F", "sample,comm,dso,sym")


def test_the_code_of_modules_is_for_root(python):
    assert python("""
        import ctypes, os, struct
        def try_open(*bits):
            attr = struct.pack("<IIQ24xQ", 1, 64, 9, sum(1 << bit for bit in bits)) + bytes(16)
            libc = ctypes.CDLL(None, use_errno=True)
            print("ok" if libc.syscall(241, attr, 0, -1, -1, 0) >= 0 else ctypes.get_errno())
        KSYMBOL, TEXT_POKE, MODULE_TEXT = 29, 33, 42
        try_open(KSYMBOL, TEXT_POKE, MODULE_TEXT)
        try_open(KSYMBOL, MODULE_TEXT)
        os.setuid(65534)
        try_open(KSYMBOL, TEXT_POKE)
        try_open(KSYMBOL, TEXT_POKE, MODULE_TEXT)
    """, setup="echo -1 >/proc/sys/kernel/perf_event_paranoid").split() == ["ok", "22", "ok", "13"]


def test_the_vdso_is_in_the_file(recordings):
    def in_vdso(text):
        return [line for line in text.splitlines() if "[vdso]" in line]

    recording = recordings["vdso"]
    expected = in_vdso(recording.path.with_suffix(".in-place").read_text())
    assert any("clock_gettime" in line for line in expected)
    assert in_vdso(recording.script("--itrace=b", "-F", "ip,sym,dso").stdout) == expected
    assert recording.errors() == []
    assert recording.returns(stock=True)["step"] > 0


def test_the_build_id_cache_is_enough(recordings):
    path = recordings["vdso"].path
    result = checked([BUILD / "bin/perf", "--buildid-dir", path.with_name("cache"), "script", "-f",
                      "-i", path, "--itrace=re", "-F", "flags,ip,sym"], 0)
    assert result.stdout.count(" step\n") >= 1009 and "trace error" not in result.stdout


def test_a_library_that_is_rebuilt_under_its_name(recordings, programs, tmp_path):
    perf = [BUILD / "bin/perf", "--buildid-dir", tmp_path]
    for name in "old.so", "new.so":
        checked([*perf, "buildid-cache", "--add", programs / name], 0)
    text = checked([*perf, "report", "-f", "-i", recordings["rebuilt"].path, "--stdio",
                    "--itrace=i1i", "-F", "sample,symoff"], 0).stdout
    assert re.findall(r"(\d+) .* (?:old|new)_step\+0x0\b", text) == [str(CALLS)] * 2


@pytest.mark.parametrize("stand_in, message", [(None, "No image of the code"),
                                               ("new", "Image has the wrong build ID")])
def test_a_file_that_is_not_what_ran(recordings, programs, tmp_path, stand_in, message):
    shutil.copy(programs / "new", tmp_path / "new")
    if stand_in:
        shutil.copy(programs / stand_in, tmp_path / "old")
    recording = Recording(recordings["exec-default"].path, symfs=board.guest_root(tmp_path))
    assert set(recording.errors()) == {message}
    assert steps(recording) == (0, CALLS)
    assert "/share/old" not in recording.script("--itrace=i1i", "-F", "ip,dso").stdout
