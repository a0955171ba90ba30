# SPDX-License-Identifier: GPL-2.0
"""Files of each released format decode whole, and as they did. These need no board."""

import pytest
from helpers import corpus

# The child is not followed, or the recording loses trace on purpose.
RUNS = {"per-thread": 1}
INCOMPLETE = {"overflow": "Trace unit overflow", "untraced-cpu": "No trace from this CPU"}


@pytest.fixture(scope="module")
def recordings(build, tmp_path_factory):
    return corpus.unpack(tmp_path_factory.mktemp("corpus"))


@pytest.mark.parametrize("name", corpus.NAMES)
def test_output_is_as_expected(recordings, name):
    assert corpus.describe(recordings[name]) == (corpus.FOLDER / f"{name}.txt").read_text()


@pytest.mark.parametrize("name", [name for name in corpus.NAMES if "spe" not in name])
def test_every_call_is_there(recordings, name):
    kind, returns = name.partition("-")[2], recordings[name].returns()
    if kind in INCOMPLETE:
        assert set(recordings[name].errors()) == {INCOMPLETE[kind]}
    else:
        assert (returns["first_step"], returns["second_step"]) == \
            (RUNS.get(kind, 2) * corpus.STEPS, corpus.STEPS)


@pytest.mark.parametrize("name", ["v2-default", "v2-per-thread", "v2-monotonic", "v3-lossless"])
def test_stock_reads_our_files(recordings, name):
    assert recordings[name].returns(stock=True, status=None)["second_step"] > 0
