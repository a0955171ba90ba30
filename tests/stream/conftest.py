# SPDX-License-Identifier: GPL-2.0
import pytest
from streaming import PRELUDE, Recording


@pytest.fixture(scope="session")
def record(vm, host_perf, tmp_path_factory):
    """record(script, vm option, ...): run a script, and return its recordings by name."""
    def run(script, *options):
        share = tmp_path_factory.mktemp("recordings")
        vm(PRELUDE + script, *options, share=share)
        return {path.stem: Recording(share, path.stem, host_perf) for path in share.glob("*.data")}
    return run
