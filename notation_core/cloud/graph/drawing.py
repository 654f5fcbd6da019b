"""A graph as Mermaid text, and as a picture that needs no script or network."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from html import escape
from itertools import count
from statistics import fmean

from notation_core.cloud.graph.compile import Graph

_CHARACTER_WIDTH = 7.8
_BOX_HEIGHT, _ROW_HEIGHT, _COLUMN_GAP, _MARGIN = 44, 60, 70, 16
_STYLE = """
text { font: 13px ui-monospace, Menlo, Consolas, monospace; fill: #1b1f24 }
.type { font-size: 11px; fill: #4b535d }
.edge { fill: none; stroke: #8c959f; marker-end: url(#arrow) }
g:hover .edge { stroke: #1b1f24; stroke-width: 2 }
"""


def direct_needs(graph: Graph) -> dict[str, list[str]]:
    """Each resource's dependencies, without those that it also reaches through another."""
    reach: dict[str, set[str]] = {}
    direct = {}
    for id in graph.by_id:
        indirect = set().union(*(reach[other] for other in graph.needs[id]))
        direct[id] = [other for other in graph.needs[id] if other not in indirect]
        reach[id] = indirect.union(graph.needs[id])
    return direct


def mermaid(graph: Graph) -> str:
    def label(text: str) -> str:
        return re.sub(r"[^\w /.-]|_", lambda found: f"#{ord(found[0])};", text)

    nodes = {id: f"r{index}" for index, id in enumerate(sorted(graph.by_id))}
    groups: defaultdict[str, list[str]] = defaultdict(list)
    for id in nodes:
        groups[graph.by_id[id].group].append(id)
    lines = ["flowchart LR"]
    for index, (group, ids) in enumerate(groups.items()):
        lines.append(f'  subgraph g{index}["{label(group)}"]')
        for id in ids:
            lines.append(
                f'    {nodes[id]}["{label(id)}<br>{label(graph.by_id[id].resource.type)}"]'
            )
        lines.append("  end")
    for id, needed in direct_needs(graph).items():
        lines += (f"  {nodes[other]} --> {nodes[id]}" for other in needed)
    return "\n".join(lines) + "\n"


def svg(graph: Graph, title: str) -> str:
    """A column for each step of a first deploy, and a colour for each construct."""
    needs = direct_needs(graph)
    boxes = dict(_boxes(graph, needs))
    groups = sorted({item.group for item in graph.definitions})
    # The golden angle keeps neighbours far apart, however many there are.
    hues = {group: (210 + index * 137.5) % 360 for index, group in enumerate(groups)}
    width = max((x + w for x, _, w in boxes.values()), default=0) + _MARGIN
    height = max((y + _BOX_HEIGHT for _, y, _ in boxes.values()), default=0) + _MARGIN
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}">',
        f"<title>{escape(title)}</title><style>{_STYLE}</style>",
        '<marker id="arrow" refX="8" refY="4" markerWidth="8" markerHeight="8" orient="auto" '
        'markerUnits="userSpaceOnUse"><path d="M0 0 8 4 0 8z" fill="#57606a"/></marker>',
        '<rect width="100%" height="100%" fill="#fff"/>',
    ]
    for id, (x, y, w) in boxes.items():
        item, end = graph.by_id[id], y + _BOX_HEIGHT // 2
        parts.append(f"<g><title>{escape(f'{id}, part of {item.group}')}</title>")
        for left, top, size in (boxes[other] for other in needs[id]):
            start, bend = top + _BOX_HEIGHT // 2, x - _COLUMN_GAP // 2
            curve = f"H{x - _COLUMN_GAP} C{bend} {start} {bend} {end} {x} {end}"
            parts.append(f'<path class="edge" d="M{left + size} {start} {curve}"/>')
        hue = f"{hues[item.group]:.0f}"
        parts += (
            f'<rect x="{x}" y="{y}" width="{w}" height="{_BOX_HEIGHT}" rx="6" '
            f'fill="hsl({hue},70%,92%)" stroke="hsl({hue},45%,50%)"/>',
            f'<text x="{x + 10}" y="{y + 19}">{escape(id)}</text>',
            f'<text x="{x + 10}" y="{y + 35}" class="type">{escape(item.resource.type)}</text></g>',
        )
    return "\n".join([*parts, "</svg>\n"])


def _boxes(graph: Graph, needs: Mapping[str, list[str]]) -> Iterator[tuple[str, tuple[int, ...]]]:
    """Each resource's left edge, top edge and width."""
    depth: dict[str, int] = {}
    columns: defaultdict[int, list[str]] = defaultdict(list)
    for id in graph.by_id:
        depth[id] = max((depth[other] + 1 for other in needs[id]), default=0)
        columns[depth[id]].append(id)
    rows: dict[str, int] = {}
    left = _MARGIN
    last_use = {
        other: depth[id] for id in sorted(depth, key=depth.__getitem__) for other in needs[id]
    }
    for column, ids in sorted(columns.items()):
        # An edge on its way to a later column keeps its row free, or it would seem to end here.
        crossed = {row for id, row in rows.items() if last_use.get(id, 0) > column}
        longest = max(len(text) for id in ids for text in (id, graph.by_id[id].resource.type))
        width = round(longest * _CHARACTER_WIDTH) + 20
        row = -1
        for level, id in sorted((fmean([rows[o] for o in needs[id]] or [0]), id) for id in ids):
            row = rows[id] = next(r for r in count(max(row + 1, round(level))) if r not in crossed)
            yield id, (left, _MARGIN + row * _ROW_HEIGHT, width)
        left += width + _COLUMN_GAP
