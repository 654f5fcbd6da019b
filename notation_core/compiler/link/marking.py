"""Decides which parts an output holds.

A stripped copy and a bundle are mirror images. Each leaves out one kind of argument, handlers or
settings, and with it whatever only fed that. So one analysis serves both.
"""

from __future__ import annotations

from collections.abc import Callable, Container, Iterable, Mapping
from dataclasses import dataclass, field

from notation_core.compiler.link.origins import Key
from notation_core.compiler.link.outline import Outline, Part, Role


@dataclass
class Marks:
    # The role of the parts that this output leaves out.
    cut: Role
    live: set[Part] = field(default_factory=set)
    needed: set[Key] = field(default_factory=set)


def mark(
    outlines: Mapping[str, Outline],
    roots: Iterable[Key],
    cut: Role,
    optional: Container[Part],
    runs_imports: Callable[[str], bool],
) -> Marks:
    """A part is live if the part around it is, unless it is optional and nothing needs it."""
    marks = Marks(cut)
    waiting: dict[Key, list[Part]] = {}
    keys, parts = list(roots), list[Part]()
    while keys or parts:
        if keys:
            key = keys.pop()
            if key not in marks.needed:
                marks.needed.add(key)
                parts += waiting.pop(key, ())
                if isinstance(key, str) and key in outlines:
                    parts.append(outlines[key].parts[0])
                    edges = outlines[key].source.plain_edges if runs_imports(key) else ()
                    keys += [path for request, path in edges if request.is_static]
        elif (part := parts.pop()) not in marks.live:
            marks.live.add(part)
            for use in part.uses:
                # A use that is rewritten needs nothing of the way by which its name came.
                keys += () if use.rewrite and cut is Role.SETTINGS else use.needs
            for child in part.children:
                if child.role is cut:
                    continue
                if child not in optional or not marks.needed.isdisjoint(child.keys):
                    parts.append(child)
                else:
                    for key in child.keys:
                        waiting.setdefault(key, []).append(child)
    return marks


def feeding(outlines: Iterable[Outline], is_fed: Callable[[Part], bool]) -> set[Key]:
    """Everything that the parts chosen by `is_fed` depend on, however indirectly."""
    by_key: dict[Key, list[Part]] = {}
    pending: list[tuple[Part, bool]] = []
    for outline in outlines:
        for part in outline.parts:
            for key in part.keys:
                by_key.setdefault(key, []).append(part)
            if is_fed(part):
                pending.append((part, True))
    fed: set[Key] = set()
    seen = set(pending)
    while pending:
        part, with_members = pending.pop()
        # A container is fed by its condition alone, and a property only when it is asked for.
        following = [
            (child, True)
            for child in part.children
            if child.role is not Role.PROPERTY and (with_members or child.holder is not part)
        ]
        following += [(part.holder, False)] if part.holder else []
        for key in (key for use in part.uses for key in use.needs if key not in fed):
            fed.add(key)
            following += [(each, False) for each in by_key.get(key, ())]
        pending += [each for each in following if each not in seen]
        seen.update(following)
    return fed


def only_feeds(part: Part, fed: set[Key]) -> bool:
    """Whether the part may go when nothing but the cut arguments needs it."""
    if part.role in (Role.EFFECT, Role.MODULE, Role.SETTINGS, Role.HANDLER):
        return False
    return not fed.isdisjoint(part.keys) and fed.issuperset(part.writes)


def optional_parts(outline: Outline, can_go: Callable[[Part], bool]) -> set[Part]:
    """`can_go` judges all but containers, which can go if all of their statements can."""
    optional: set[Part] = set()
    for part in reversed(outline.parts):
        if part.role is Role.CONTAINER:
            members = [each for each in part.members if not _only_jumps(each)]
            own_writes = set(part.writes).difference(*(each.writes for each in members))
            writes_can_go = not own_writes or can_go(part)
            if members and optional.issuperset(members) and writes_can_go:
                optional.add(part)
        elif part.role not in (Role.MODULE, Role.JUMP) and can_go(part):
            optional.add(part)
    # What a `catch` does depends on every statement that is tried.
    for part in outline.parts:
        if part.node.kind == "try_statement" and part not in optional:
            optional.difference_update(statements_within(part))
    return optional


def statements_within(container: Part) -> list[Part]:
    found = list(container.members)
    for part in found:
        found += part.members
    return found


def _only_jumps(part: Part) -> bool:
    kinds = (Role.JUMP, Role.CONTAINER)
    return not part.writes and all(each.role in kinds for each in (part, *statements_within(part)))
