# SPDX-License-Identifier: GPL-2.0
"""The perf test suite for the native decoder, also under ASan."""

import pytest
from helpers.host_suites import check_suite


@pytest.mark.parametrize("perf", ["perf", pytest.param("perf-address", marks=pytest.mark.stress)])
def test_suite(build, perf):
    check_suite(build / "bin" / perf, "native")
