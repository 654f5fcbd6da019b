"""Finds where a function's code reads the variables that the build is given."""

from __future__ import annotations

from collections.abc import Iterator

from notation_core.builder.compiler.link.linked import Link
from notation_core.builder.compiler.link.marking import Marks
from notation_core.builder.compiler.link.parts import Outline
from notation_core.builder.compiler.parse.access import Chain, literal, wrapped
from notation_core.builder.compiler.parse.module import Module
from notation_core.builder.compiler.parse.syntax import Node
from notation_core.shared.diagnostics import Site

_WORDS = (
    "property_identifier",
    "shorthand_property_identifier_pattern",
    "string",
    "template_string",
)


def mentions_variables(link: Link) -> bool:
    names = [name.encode() for name in link.unit.infra.variables]
    return any(name in each.module.syntax.text for each in link.unit.members for name in names)


def variables_read(link: Link, marks: Marks) -> dict[str, Site]:
    """If any code takes `process.env` whole, every mention of a variable's name counts."""
    found: dict[str, Site] = {}
    assigned: set[str] = set()
    is_taken_whole = False
    for outline in link.outlines.values():
        module = outline.source.module
        for chain in _chains_from_env(outline):
            if not _is_live(outline, chain.nodes[0], marks):
                continue
            if not chain.names:
                is_taken_whole = True
            elif _is_assigned(chain.nodes[1]):
                assigned.add(chain.names[0])
            else:
                found.setdefault(chain.names[0], module.site(chain.nodes[0].start))
    if is_taken_whole:
        for outline in link.outlines.values():
            module = outline.source.module
            for node, word in _words(module):
                if word in link.unit.infra.variables and _is_live(outline, node, marks):
                    found.setdefault(word, module.site(node.start))
    return {
        name: found[name] for name in sorted(link.unit.infra.variables - assigned) if name in found
    }


def _chains_from_env(outline: Outline) -> Iterator[Chain]:
    """Each use of `process.env`, with the members that are taken from it."""
    module = outline.source.module
    starts = [(name, module.syntax.of(name)) for name in module.names.globals]
    for binding, (request, name) in module.interface.imports.items():
        if request.specifier in ("process", "node:process"):
            word = "process" if name in (None, "default") else f"process.{name}"
            starts += [(reference, word) for reference in binding.references]
    for node, word in starts:
        if word not in ("global", "globalThis", "process", "process.env"):
            continue
        chain = module.chain(node)
        written = [] if word.startswith("global") else word.split(".")
        names = [*written, *chain.names]
        if names[:2] == ["process", "env"]:
            skipped = 2 - len(written)
            yield Chain(chain.names[skipped:], (node, *chain.nodes[skipped + 1 :]), None)
        elif names == ["process"]:
            yield Chain((), (node,), None)


def _words(module: Module) -> Iterator[tuple[Node, str]]:
    for node in module.syntax.root.walk():
        if node.kind in _WORDS:
            yield node, literal(module.syntax, node) or module.syntax.of(node)


def _is_live(outline: Outline, node: Node, marks: Marks) -> bool:
    return next(outline.around(node.start, node.end)) in marks.live


def _is_assigned(member: Node) -> bool:
    outer = wrapped(member)
    return outer.field == "left" and outer.parent.kind == "assignment_expression"
