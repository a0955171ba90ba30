# SPDX-License-Identifier: GPL-2.0
"""Recordings of programs/tour.c that every later perf must decode, and what they decode to.

python3 -m helpers.corpus record VERSION [CHECKOUT]    add files, from that checkout's build
python3 -m helpers.corpus expect                       write what this perf makes of them all
"""

import collections
import hashlib
import lzma
import os
import shutil
import sys
import tempfile
from pathlib import Path

from . import perf_data
from .commands import ROOT, checked
from .recording import Recording

FOLDER = ROOT / "tests/decoder/corpus"
NAMES = sorted(path.name.removesuffix(".data.xz") for path in FOLDER.glob("*.data.xz"))
STEPS = 701

PRELUDE = "record() { perf record -q -N --no-bpf-event -o $1.data ${@:2} -- /share/tour; }\n"
BOOTS = {
    (): """
        record default -e cs_etm//u
        record stream -e cs_etm/stream_period=100/u
        record per-thread -e cs_etm//u --per-thread
        record untimed -e cs_etm/timestamp=0/u
        record broadcast -e cs_etm/branch_broadcast/u
        record snapshot -e cs_etm//u -Se
        record compressed -e cs_etm//u -z
        record spe -e arm_spe/period=256/u
        perf record -q --no-bpf-event -o - -e cs_etm/stream/u -- /share/tour | cat >pipe.data
        [ $VERSION = 1 ] || record monotonic -e cs_etm//u -k mono
        [ $VERSION -lt 3 ] || record lossless -e cs_etm//u --lossless
    """,
    ("--machine", "coresight-trf=off", "--el1"): "record no-trf -e cs_etm//u",
    ("--machine", "coresight-overflow=1500"): "record overflow -e cs_etm//u",
    # The last CPU has no ETM, and the recording has a PERF_RECORD_HOTPLUG.
    ("--board", "partial"): """
        taskset -c 3 perf record -q -N --no-bpf-event -o untraced-cpu.data -e cs_etm//u \
            -- /share/tour
        taskset -c 0 perf record -q -N --no-bpf-event -o hotplug.data -C 1,2 --synth=no \
            --hotplug-events -e cs_etm/stream/u -- sh -c '
                echo 0 >/sys/devices/system/cpu/cpu2/online; taskset -c 1 /share/tour'
    """,
}


def unpack(folder):
    """The recordings by name. Their programs are in the folder's share/."""
    shutil.copytree(FOLDER / "share", folder / "share")
    for name in NAMES:
        (folder / f"{name}.data").write_bytes(
            lzma.decompress((FOLDER / f"{name}.data.xz").read_bytes()))
    return {name: Recording(folder / f"{name}.data", symfs=folder) for name in NAMES}


def describe(recording):
    """How often each branch and error comes, and a digest of every sample with its time."""
    brief = recording.script("--itrace=be" if "spe" not in recording.path.name else "--itrace=i1i",
                             "-F", "comm,flags,ip,sym,symoff,addr").stdout
    counts = collections.Counter(" ".join(line.partition(" code ")[2].split() or line.split())
                                 for line in brief.splitlines())
    whole = recording.script("--itrace=i1ibeg", "--ns").stdout
    return "".join([*(f"{count:6} {line}\n" for line, count in sorted(counts.items())),
                    f"sha256 {hashlib.sha256(whole.encode()).hexdigest()}\n"])


def record(version, checkout=ROOT):
    for options, script in BOOTS.items():
        with tempfile.TemporaryDirectory() as share:
            shutil.copytree(FOLDER / "share", share, dirs_exist_ok=True)
            checked([Path(checkout, "scripts/vm"), "--icount", *options, "--share", share, "--",
                     "bash", "-ec", f"VERSION={version}\n{PRELUDE}{script}"], 0,
                    env={**os.environ, "VM_NO_BUILD": "1"})
            for path in Path(share).glob("*.data"):
                (FOLDER / f"v{version}-{path.name}.xz").write_bytes(
                    lzma.compress(perf_data.without_vdso(path.read_bytes())))


def expect():
    with tempfile.TemporaryDirectory() as folder:
        for name, recording in unpack(Path(folder)).items():
            (FOLDER / f"{name}.txt").write_text(describe(recording))


if __name__ == "__main__":
    {"record": record, "expect": expect}[sys.argv[1]](*sys.argv[2:])
