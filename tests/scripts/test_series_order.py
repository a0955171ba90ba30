# SPDX-License-Identifier: GPL-2.0
"""The real series is arranged for posting, and its features apply as they always have."""

import re

import pytest
from tooling import backports, linux
from tooling.commits import commit_patches
from tooling.git import git
from tooling.groups import Groups
from tooling.stored import LINUX
from tooling.tree import Tree

SERIES = LINUX.read()
GROUPS = Groups(SERIES)
FIXES = [name for name in GROUPS.names if re.search("fix|tracing", name)]

RELEASED = ["etr-stream", "cpus-and-sinks", "spe", "dormant", "event-open", "decoder", "native",
            "socs", "lossless", "more-hotplug", "open-system-wide", "perf-alone", "calls"]

# What a group may change, by the start of its name
TREES = {
    "coresight": r"drivers/hwtracing/|include/linux/(coresight|cpuhotplug)|Documentation/.*coresi",
    "core-": r"kernel/(events|time)/|arch/x86/events/|include/(?!.*coresight)|tools/testing/|"
             r"Documentation/(?!.*coresight)",
    "(spe-driver|arm-pmu)": r"drivers/perf/|include/linux/cpuhotplug",
    "timer": r"drivers/clocksource/",
    "tracing": r"kernel/trace",
    "tools": r"tools/(perf|include|lib/(?!bpf))|MAINTAINERS",
    "libbpf": r"tools/lib/bpf/",
}


@pytest.fixture(scope="module")
def patches():
    return list(zip(SERIES.patches, SERIES.whole_diffs()))


def applied(patches, groups):
    """The git tree of the base with these groups on it, in this order."""
    tree = linux.source(stock=False)
    chosen = [item for group in groups for item in patches if item[0].group == group]
    return git(tree, "rev-parse", commit_patches(tree, "base", chosen) + "^{tree}").strip()


def place(words):
    [index] = [index for index, patch in enumerate(SERIES.patches) if words in patch.name]
    return index


def test_the_fix_for_tracing_the_kernel_can_go_alone():
    assert place("don-t-trace-the-kernel") == 0


def test_no_timer_programs_a_suspended_etr_at_any_point_in_the_series():
    assert place("while-devices-are-suspended") < place("stream-trace-to-the-aux-ring")


def test_waiting_for_a_busy_sink_comes_last_in_its_group():
    rest = [patch for patch in SERIES.patches[place("wait-for-a-source-or-sink"):]
            if patch.group == "coresight-sinks"]
    assert len(rest) == 4 and all("wait" in patch.name for patch in rest)


def test_each_group_is_for_one_tree(patches):
    for patch, diff in patches:
        [allowed] = [files for start, files in TREES.items() if re.match(start, patch.group)]
        for name in re.findall(r"^diff --git a/(\S+)", diff, re.M):
            assert re.match(allowed, name), patch.name


def test_no_patch_is_oversized(patches):
    assert not [patch.name for patch, diff in patches if diff.count("\n+") > 750]


def test_a_group_follows_what_it_needs():
    for index, group in enumerate(GROUPS.names):
        assert set(GROUPS.needs(group)) <= set(GROUPS.names[:index])


def test_the_fixes_come_first_and_apply_alone(patches):
    assert FIXES and GROUPS.names[:len(FIXES)] == FIXES
    for group in FIXES:
        assert not GROUPS.needs(group)
        applied(patches, [group])


@pytest.mark.parametrize("feature", ["spe", "dormant", "event-open"])
def test_it_applies_without_coresight(patches, feature):
    groups = GROUPS.with_needs(GROUPS.members(feature))
    changed = git(linux.source(stock=False), "diff", "--name-only", "base",
                  applied(patches, groups))
    assert changed and not re.search("coresight|cs-etm", changed)


def test_the_released_features_in_their_order_make_the_whole_series(patches):
    order = dict.fromkeys(group for feature in RELEASED for group in GROUPS.with_needs(
        GROUPS.selection(feature)))
    tree = Tree(LINUX)
    assert applied(patches, order) == \
        git(tree.path, "rev-parse", tree.stored_head() + "^{tree}").strip()


def test_each_backport_fits_its_patch(patches):
    files = list(LINUX.patch_dir.glob("7.3.4/*.diff"))
    adapted = backports.patches_for(SERIES, "7.3.4")
    assert files and sum(one != other for one, other in zip(patches, adapted)) == len(files)
