# SPDX-License-Identifier: GPL-2.0
"""The race of a tracepoint's static call, which the Arm boards' kernel does not have."""

import pytest
from helpers import modules
from helpers.pc import PC

pytestmark = pytest.mark.stress


def test_a_new_probe_never_gets_the_data_of_the_last(vm, tmp_path, stock):
    modules.build_module(tmp_path, "late_caller", kernel=modules.pc_kernel(stock=bool(stock)))
    assert vm("insmod late_caller.ko; cat /sys/module/late_caller/parameters/got_old_data",
              *PC, "--icount", *stock, share=tmp_path).stdout == ("Y\n" if stock else "N\n")
