# SPDX-License-Identifier: GPL-2.0
"""Draw stacks as a flame graph, in SVG."""

import collections
import dataclasses
import zlib
from typing import Iterable, Iterator
from xml.sax.saxutils import escape

WIDTH, ROW, LETTER, NARROWEST = 1000, 17, 7, 2


@dataclasses.dataclass
class Frame:
    weight: int = 0
    callees: dict[str, "Frame"] = dataclasses.field(
        default_factory=lambda: collections.defaultdict(Frame))


def _boxes(name: str, frame: Frame, left: float, depth: int,
           scale: float) -> Iterator[tuple[str, float, float, int]]:
    """The name, left edge, width and depth of each that is wide enough to see."""
    if frame.weight * scale >= NARROWEST:
        yield name, left, frame.weight * scale, depth
        for callee_name, callee in sorted(frame.callees.items()):
            yield from _boxes(callee_name, callee, left, depth + 1, scale)
            left += callee.weight * scale


def _draw_box(name: str, left: float, width: float, top: int) -> str:
    letters = int(width - 4) // LETTER
    label = name if len(name) <= letters else name[:letters - 1] + "…" if letters > 3 else ""
    return (f'<g><title>{escape(name)}: {width / WIDTH:.1%}</title>'
            f'<rect x="{left:.1f}" y="{top}" width="{width - 0.5:.1f}" height="{ROW - 1}" '
            f'fill="hsl({10 + zlib.crc32(name.encode()) % 40},90%,68%)"/>'
            f'<text x="{left + 2:.1f}" y="{top + ROW - 5}">{escape(label)}</text></g>\n')


def draw(title: str, stacks: Iterable[tuple[list[str], int]]) -> str:
    """Each stack has its outermost function first, and comes with its weight."""
    root = Frame()
    for stack, weight in stacks:
        frame = root
        frame.weight += weight
        for name in stack:
            frame = frame.callees[name]
            frame.weight += weight

    boxes = list(_boxes(title, root, 0, 0, WIDTH / max(root.weight, 1)))
    rows = 1 + max((depth for *_, depth in boxes), default=0)
    return (f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{rows * ROW}" '
            'font-family="monospace" font-size="11">\n' +
            "".join(_draw_box(name, left, width, (rows - 1 - depth) * ROW)
                    for name, left, width, depth in boxes) + "</svg>\n")
