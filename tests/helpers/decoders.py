# SPDX-License-Identifier: GPL-2.0
"""Compare what the native decoder and OpenCSD make of a recording."""

import hashlib
import itertools

ALL_TIME = "0,9999999999"


def config(folder, **keys):
    """config(folder, decoder="native", threads=1): a file for PERF_CONFIG."""
    lines = {"decoder": "[cs-etm]\ndecoder = {}\n", "threads": "[core]\ndecode-threads = {}\n"}
    path = folder / "-".join(["config", *map(str, keys.values())])
    path.write_text("".join(lines[key].format(value) for key, value in keys.items()))
    return path


def assert_same(ours, reference):
    """pytest would take minutes to explain a difference between two long texts."""
    if ours == reference:
        return
    pairs = itertools.zip_longest(ours.splitlines(), reference.splitlines())
    for number, (line, expected) in enumerate(pairs, 1):
        assert line == expected, f"line {number}:\n{line}\n{expected}"


def compare_scripts(recording, *options, ours="native"):
    """Returns the output, which is the same from both."""
    outputs = [recording.script(*options, "--ns",
                                config=config(recording.path.parent, decoder=decoder)).stdout
               for decoder in (ours, "opencsd")]
    assert_same(*outputs)
    return outputs[0]


def compare_injected(recording, ours="native"):
    digests, injected = [], recording.path.with_suffix(".injected")
    for decoder in ours, "opencsd":
        recording.perf("inject", "--itrace=i100il16", "--strip", "-o", injected,
                       config=config(recording.path.parent, decoder=decoder))
        digests.append(hashlib.sha256(injected.read_bytes()).hexdigest())
    assert digests[0] == digests[1]


def compare(recording, ours="native"):
    """Every sample, and then the ways to decode in which the native decoder skips ranges."""
    whole = compare_scripts(recording, "--itrace=i1ibe", "-F", "-dso,-sym,-symoff", ours=ours)
    compare_scripts(recording, "--itrace=i37ie", ours=ours)
    compare_scripts(recording, "--itrace=i211icge", ours=ours)
    compare_injected(recording, ours)
    return whole


def report(recording, *options, tool="report", **keywords):
    """Without the tip at the end, which is chosen at random."""
    return recording.perf(tool, "--stdio", *options, **keywords).stdout.partition("# (")[0]


def compare_reports(recording, *options):
    """Returns the report. With a range of time that has all samples, they are not summed."""
    summed = report(recording, *options)
    single = report(recording, *options, "--time", ALL_TIME)
    assert_same(summed, single.replace(f" (time slices: {ALL_TIME})", ""))
    return summed
