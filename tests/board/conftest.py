# SPDX-License-Identifier: GPL-2.0
"""Fixtures that record with unpatched perf on each kernel, and decode on the host."""

import dataclasses
from pathlib import Path
from typing import Optional

import pytest
from helpers.recording import Recording


@dataclasses.dataclass
class Share:
    folder: Path
    expected_warning: Optional[str]

    def recording(self, name, expected_warning=None):
        return Recording(self.folder / f"{name}.data", stock=True,
                         expected_warning=expected_warning or self.expected_warning)

    def text(self, name):
        return (self.folder / name).read_text()


@pytest.fixture(scope="module")
def boot(vm, each_kernel, tmp_path_factory):
    """boot(script, option, ...): run a script, and return what it left in /share.

    In the script, `record NAME ARG...` runs perf record.
    """
    def run(script, *options, expected_warning=None):
        share = tmp_path_factory.mktemp("share")
        vm('record() { perf-stock record -q -N -B -o "/share/$1.data" "${@:2}" >/dev/null; }\n'
           + script, *each_kernel, *options, share=share)
        return Share(share, expected_warning)
    return run
