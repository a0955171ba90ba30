# SPDX-License-Identifier: GPL-2.0
"""The documents that the series adds or changes build with upstream's tools."""

import os
from pathlib import Path

import pytest
from helpers.commands import checked
from tooling import linux
from tooling.git import git

pytestmark = [pytest.mark.stress, pytest.mark.release]

# Debian's Sphinx, even if another Python comes first in PATH
ENVIRONMENT = {**os.environ, "PATH": f"/usr/bin:{os.environ['PATH']}", "MAKEFLAGS": ""}


def changed(*patterns):
    return [Path(name) for name in git(linux.source(stock=False), "diff", "--name-only", "base",
                                       "--", *patterns).split()]


def test_sphinx(tmp_path):
    pages = changed("Documentation/*.rst")
    folders = sorted({page.parts[1] for page in pages})
    result = checked(["make", "-C", linux.source(stock=False), f"O={tmp_path}",
                      f"SPHINXDIRS={' '.join(folders)}", "htmldocs"], 0, env=ENVIRONMENT)
    for page in pages:
        assert (tmp_path / "Documentation/output" / Path(*page.parts[1:]).with_suffix(".html")
                ).exists()
    # Each folder is built by itself, and so cannot follow a link to a page in another.
    elsewhere = tuple(f"unknown document: '/{Path(*page.parts[1:]).with_suffix('')}'"
                      for page in pages)
    ours = changed("Documentation/ABI", "Documentation/*coresight-*.rst", "*/perf_*.rst")
    assert not [line for line in result.stderr.splitlines() if not line.endswith(elsewhere)
                and any(added.name in line for added in ours)]


def test_asciidoc(tmp_path):
    manuals = [tmp_path / f"{path.stem}.1" for path in changed("tools/perf/Documentation/perf-*")]
    result = checked(["make", "-C", linux.source(stock=False) / "tools/perf/Documentation",
                      f"OUTPUT={tmp_path}/", *manuals], 0, env=ENVIRONMENT)
    assert manuals and all(manual.stat().st_size for manual in manuals)
    assert "WARNING" not in result.stderr, result.stderr
