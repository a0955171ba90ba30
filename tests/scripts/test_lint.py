# SPDX-License-Identifier: GPL-2.0
"""make lint, one check at a time."""

import pytest
from helpers.commands import ROOT, checked
from tooling.checks import CHECKS


@pytest.mark.parametrize("check", CHECKS)
def test_lint(check):
    assert checked([ROOT / "scripts/lint", check], 0).stdout == f"{check}: ok\n"
