# SPDX-License-Identifier: GPL-2.0
"""A group goes on the base with only those that its cover letter names, builds and passes."""

import dataclasses
import os

import pytest
from helpers.commands import ROOT, checked
from helpers.host_suites import SUITES, check_suite
from tooling import compiler, linux, paths, perf, steps
from tooling.git import SETTINGS, git
from tooling.ports import PORTS
from tooling.stored import LINUX
from tooling.tree import clone

pytestmark = [pytest.mark.stress, pytest.mark.release]

TOP = paths.BUILD / "alone"
TREE = TOP / "linux"

# etr-stream and cpus-and-sinks start the series, so make each has built those.
NEEDS = {"spe": [], "event-open": [], "dormant": ["etr-stream", "cpus-and-sinks"]}


@pytest.mark.parametrize("group", NEEDS)
def test_without_the_others(group):
    clone(linux.source(stock=False), TREE)
    git(TREE, "fetch", "--no-tags", linux.source(stock=False), "base")
    git(TREE, "checkout", "--force", "--detach", "FETCH_HEAD")
    for name in (*NEEDS[group], group):
        checked(["make", "-C", ROOT, "apply", f"LINUX={TREE}", f"GROUP={name}"], 0,
                env={**os.environ, **SETTINGS})

    cover = " ".join(LINUX.cover_letter(group).read_text().split())
    for name in NEEDS[group]:
        assert LINUX.cover_letter(name).read_text().partition("\n")[0] in cover

    port = dataclasses.replace(PORTS["arm64-modules"], top=TOP)
    port.configure()
    port.make("Compiling", "KCFLAGS=-Werror",
              *port.objects_of(git(TREE, "diff", "--name-only", "FETCH_HEAD").split()))

    objects = TOP / "obj/perf-host"
    objects.mkdir(parents=True, exist_ok=True)
    steps.run(f"Building perf with {group}",
              [*perf.make_command(TREE, objects, perf.host_options()), compiler.JOBS],
              env=compiler.environment(TOP))
    if group in SUITES:
        check_suite(objects / "perf", group)
