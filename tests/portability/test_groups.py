# SPDX-License-Identifier: GPL-2.0
"""make apply on real trees: each group with only what it needs, and the series on 7.3.4."""

import os

import pytest
from helpers.commands import ROOT, checked
from helpers.host_suites import SUITES, check_suite
from tooling import compiler, each, linux, paths, perf, steps
from tooling.export import export
from tooling.git import SETTINGS, git
from tooling.groups import Groups
from tooling.stored import LINUX
from tooling.tree import Tree, clone

pytestmark = [pytest.mark.stress, pytest.mark.release]

# make each uses the same tree, so most objects are there already.
TREE = each.TREE


def start_from(source, revision):
    clone(linux.source(stock=False), TREE)
    git(TREE, "fetch", "--no-tags", source, revision)
    git(TREE, "checkout", "--force", "--detach", "FETCH_HEAD")


def apply(*settings):
    checked(["make", "-C", ROOT, "apply", f"LINUX={TREE}", *settings], 0,
            env={**os.environ, **SETTINGS})


def build():
    each.build_changes(git(TREE, "diff", "--name-only", "FETCH_HEAD").split(), set())


def check_suites(*features):
    objects = paths.BUILD / "each/obj/perf-host"
    objects.mkdir(parents=True, exist_ok=True)
    steps.run("Building perf for the host",
              [*perf.make_command(TREE, objects, perf.host_options()), compiler.JOBS],
              env=compiler.environment(each.TOP))
    for feature in features:
        check_suite(objects / "perf", feature)


@pytest.mark.parametrize("group", Groups(LINUX.read()).names)
def test_a_group_builds_with_only_what_it_needs(group):
    start_from(linux.source(stock=False), "base")
    apply(f"GROUP={group}")
    build()


@pytest.mark.parametrize("feature", ["spe", "event-open"])
def test_a_feature_passes_its_suite_alone(feature):
    start_from(linux.source(stock=False), "base")
    apply(f"GROUP={feature}")
    check_suites(feature)


def test_the_mails_make_the_series():
    start_from(linux.source(stock=False), "base")
    git(TREE, "am", "-3", *export())
    tree = Tree(LINUX)
    assert git(TREE, "rev-parse", "HEAD^{tree}") == \
        git(tree.path, "rev-parse", tree.stored_head() + "^{tree}")


def test_the_series_on_an_older_release():
    start_from(LINUX.pin().moved_to("7.3.4").imported(), "series")
    for feature in ("etr-stream", "cpus-and-sinks", "spe", "dormant", "event-open", ""):
        apply(f"GROUP={feature}")
    assert int(git(TREE, "rev-list", "--count", "FETCH_HEAD..")) == len(LINUX.read().patches)
    build()
    check_suites(*SUITES)
