# SPDX-License-Identifier: GPL-2.0
"""make demo, as a user runs it."""

import json
import re
from xml.etree import ElementTree

from helpers.commands import ROOT, checked


def demo(*arguments, status=0):
    return checked(["make", "-C", ROOT, "demo", *arguments], status)


def test_streaming_keeps_more_and_the_report_has_symbols(build):
    stdout = demo().stdout
    plain, stream = (int(count.replace(",", ""))
                     for count in re.findall(r"([\d,]+) instructions", stdout))
    assert stream > 3 * plain > 0
    before_stream, _, after_stream = stdout.partition("cs_etm/stream/u")
    assert "AUX data lost" in before_stream
    assert "AUX data" not in after_stream and "CS ETM" not in after_stream
    assert re.search(r"objdump +libopcodes\S* +\[\.\] [a-z]", stdout)

    events = json.loads((build / "demo/calls.json").read_text())["traceEvents"]
    assert "disassemble_section" in {event.get("name") for event in events}
    shares = dict(title.text.rpartition(": ")[::2] for title in
                  ElementTree.parse(build / "demo/flame-graph.svg").iterfind(".//{*}title"))
    assert float(shares["main"].rstrip("%")) > 95


def test_the_command_is_passed_as_typed(build):
    demo("""CMD=x='a  "b"'; echo "$x" $(echo c) '$(error d)' | tr c C""")
    assert (build / "demo/stream.out").read_text() == 'a  "b" C $(error d)\n'


def test_a_command_that_fails_is_explained(build):
    stderr = demo("CMD=no-such-program", status=2).stderr
    assert "no-such-program: not found" in stderr and "build/guest/usr/bin" in stderr
