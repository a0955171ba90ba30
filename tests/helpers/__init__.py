# SPDX-License-Identifier: GPL-2.0
"""What the tests and the benchmarks share."""
