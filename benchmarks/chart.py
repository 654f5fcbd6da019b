"""Draws build times as horizontal bars, on a linear scale, in a self-contained SVG."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from xml.sax.saxutils import escape

WIDTH = 760
LABEL_WIDTH = 270
LONGEST_BAR = 400
ROW_HEIGHT = 30
HEADER_HEIGHT = 48


@dataclass(frozen=True)
class Bar:
    label: str
    seconds: float
    ours: bool


def duration(seconds: float) -> str:
    return f"{seconds:.{2 if seconds < 10 else 1}f} s"


def draw(title: str, bars: Sequence[Bar]) -> str:
    height = HEADER_HEIGHT + ROW_HEIGHT * len(bars) + 12
    scale = LONGEST_BAR / max(bar.seconds for bar in bars)
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}" '
        f'viewBox="0 0 {WIDTH} {height}" role="img" font-family="sans-serif" font-size="14" '
        'fill="#1f2328">',
        f"<title>{escape(title)}</title>",
        # A background of its own keeps the text legible on a dark page.
        f'<rect width="{WIDTH}" height="{height}" rx="6" fill="#ffffff"/>',
        f'<text x="16" y="29" font-size="16" font-weight="bold">{escape(title)}</text>',
    ]
    for row, bar in enumerate(bars):
        top = HEADER_HEIGHT + row * ROW_HEIGHT
        width = max(bar.seconds * scale, 1)
        colour = "#0969da" if bar.ours else "#8c959f"
        lines += [
            f'<text x="{LABEL_WIDTH - 10}" y="{top + 15}" text-anchor="end">'
            f"{escape(bar.label)}</text>",
            f'<rect x="{LABEL_WIDTH}" y="{top}" width="{width:.1f}" height="20" fill="{colour}"/>',
            f'<text x="{LABEL_WIDTH + width + 8:.1f}" y="{top + 15}">'
            f"{duration(bar.seconds)}</text>",
        ]
    return "\n".join([*lines, "</svg>", ""])
