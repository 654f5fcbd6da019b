"""What each name in a module needs, and what it becomes if it reaches across the boundary."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple, Union

from notation_core.builder.compiler.link.boundary import missing_export
from notation_core.builder.compiler.link.facts import Facts
from notation_core.builder.compiler.link.keys import Key
from notation_core.builder.compiler.link.origins import Origin, Origins
from notation_core.builder.compiler.link.source import Source
from notation_core.builder.compiler.parse.access import (
    Chain,
    arguments_of,
    destructured,
    literal,
    wrapped,
)
from notation_core.builder.compiler.parse.scopes import Binding
from notation_core.builder.compiler.parse.syntax import Node
from notation_core.builder.resolution import LocalFile
from notation_core.shared.diagnostics import Diagnostic
from notation_core.shared.messages.assembling import DEPLOYMENT_KEY


class Read(NamedTuple):
    key: str
    # May go on past the output, as in `url.length`. Only evaluation knows where that ends.
    path: tuple[str, ...]
    # Whether the last member is called. The code then reads the one before it.
    called: bool

    @property
    def fetched(self) -> tuple[str, ...]:
        return self.path[:-1] if self.called else self.path


RUNTIME_HALF = "the runtime half of lambda()"
Replacement = Union[Read, str]


class Rewrite(NamedTuple):
    node: Node
    value: Replacement | None
    # When `node` is destructured it becomes an object, and this value one member of that.
    member: str | None = None


class Use(NamedTuple):
    offset: int
    needs: tuple[Key, ...]
    rewrite: Rewrite | None = None
    # What is wrong if this use is left in a function.
    problem: Diagnostic | None = None
    # Whether that is a name which its module lacks. Such a use is wrong in infra too.
    is_missing: bool = False


def find_uses(origins: Origins, source: Source, facts: Facts) -> list[Use]:
    """In source order. A function's own locals are left out, unless it is a helper."""
    module, finder = source.module, _Finder(origins, source, facts)
    uses: list[Use] = []
    for name in module.names.references:
        assert name.binding
        if name.binding.owner is None or name.binding.owner in facts.helpers:
            uses += finder.of_name(name, name.binding)
    for request, target in source.edges.items():
        if not request.is_static:
            local = target.path if isinstance(target, LocalFile) else ""
            keys, crosses = origins.everything(local) if local in origins.sources else ([], False)
            problem = finder.whole_namespace(request.node) if crosses else None
            uses.append(Use(request.node.start, (request, *keys), None, problem))
    factories = [module.names.module.get(name) for name in source.jsx.factories]
    for tag in module.names.jsx:
        uses.append(Use(tag.start, (source.jsx,)))
        for factory in filter(None, factories):
            origin = origins.of_binding(source.path, factory)
            uses.append(finder.of_path(tag, origin, Chain((), (tag,), None)))
    for name in module.names.globals:
        if untraceable := finder.untraceable(name):
            uses.append(Use(name.start, (), None, untraceable))
    return sorted(uses, key=lambda use: use.offset)


class _Finder:
    def __init__(self, origins: Origins, source: Source, facts: Facts) -> None:
        self.origins, self.source, self.facts = origins, source, facts

    def of_name(self, name: Node, binding: Binding) -> Iterator[Use]:
        module = self.source.module
        origin, chain = self.origins.of_binding(module.path, binding), module.chain(name)
        if origin.kind == "missing":
            return  # It is reported at the import.
        while origin.is_namespace and chain.names:
            origin = self.origins.member(origin, chain.names[0])
            chain = Chain(chain.names[1:], chain.nodes[1:], chain.call)
        entries = destructured(module.syntax, chain)
        if entries is None or not self._can_split(origin, chain, entries):
            yield self.of_path(name, origin, chain)
            return
        whole = chain.nodes[-1]
        yield Use(name.start, origin.trail, Rewrite(whole, None) if origin.crosses else None)
        for entry, key in entries:
            assert key is not None
            if origin.is_namespace:
                inner = self.origins.member(origin, key), Chain((), (whole,), None)
            else:
                inner = origin, Chain((*chain.names, key), (*chain.nodes, whole), None)
            use = self.of_path(entry, *inner)
            yield use._replace(rewrite=use.rewrite and use.rewrite._replace(member=key))

    def _can_split(
        self, origin: Origin, chain: Chain, entries: list[tuple[Node, str | None]]
    ) -> bool:
        if not origin.crosses and not origin.is_namespace:
            return False
        if origin.kind == "local" and self.origins.everything(origin.path)[1]:
            return False
        return all(key is not None for _, key in entries)

    def of_path(self, at: Node, origin: Origin, chain: Chain) -> Use:
        use = Use(at.start, origin.trail)
        if origin.kind == "missing":
            missing = missing_export(self.origins, self.source, at, origin)
            return use._replace(problem=missing, is_missing=True)
        if origin.is_namespace:
            is_local = origin.kind == "local"
            keys, crosses = self.origins.everything(origin.path) if is_local else ([], False)
            problem = self.whole_namespace(at) if crosses or origin.crosses else None
            return Use(at.start, (*origin.trail, *keys), None, problem)
        is_deployment = f"{origin.path}#{origin.name}" == DEPLOYMENT_KEY
        if origin.crosses and (origin.kind == "infra" or is_deployment):
            return self._read(use, at, origin, chain)
        if origin.crosses and origin.kind == "sdk":
            return self._provider(use, at, origin, chain)
        return use

    def _read(self, use: Use, at: Node, origin: Origin, chain: Chain) -> Use:
        if chain.call in self.facts.lambdas:
            return use._replace(rewrite=Rewrite(chain.nodes[-1], RUNTIME_HALF))
        if _is_written(wrapped(chain.nodes[-1])):
            advice = "copy the value to a variable, and change that"
            return use._replace(problem=self._error(at, "runtime code cannot change infra", advice))
        module = self.origins.infra.get(origin.path)
        key = f"{module.key if module else origin.path}#{origin.name}"
        read = Read(key, chain.names, chain.call is not None)
        return use._replace(rewrite=Rewrite(chain.nodes[len(read.fetched)], read))

    def _provider(self, use: Use, at: Node, origin: Origin, chain: Chain) -> Use:
        if not origin.is_lambda:
            message = f"{origin.name} is infra, so a function cannot run it or use what it gives"
            advice = "declare the resource in an infra module, and import it from there"
            return use._replace(problem=self._error(at, message, advice))
        use = use._replace(rewrite=Rewrite(chain.nodes[0], RUNTIME_HALF))
        if chain.call in self.facts.lambdas and chain.call not in self.facts.declaring:
            message = "this call to lambda() does not run while its module loads"
            advice = "declare a function at the top level, or in a helper that is called there"
            return use._replace(problem=self._error(at, message, advice))
        return use

    def untraceable(self, name: Node) -> Diagnostic | None:
        """For a direct `eval` whose code may name the module's own variables."""
        module = self.source.module
        if name.end - name.start != 4 or module.syntax.of(name) != "eval":
            return None
        chain = module.chain(name)
        if chain.call is None or chain.names or not arguments_of(chain.call):
            return None
        code = literal(module.syntax, arguments_of(chain.call)[0])
        if code is not None and module.names.module.keys().isdisjoint(re.findall(r"[\w$]+", code)):
            return None
        message = "the build cannot tell which of this module's names eval() uses"
        return self._error(name, message, "use new Function(...), and pass it what it needs")

    def whole_namespace(self, at: Node) -> Diagnostic:
        message = "a namespace of infra cannot be used as a value"
        return self._error(
            at, message, "name the export that the function needs, as in orders.queue"
        )

    def _error(self, at: Node, message: str, advice: str) -> Diagnostic:
        return Diagnostic(message, self.source.module.site(at.start), advice)


def _is_written(node: Node) -> bool:
    parent = node.parent
    if node.field == "left":
        return "assignment" in parent.kind or parent.kind == "for_in_statement"
    return parent.kind == "update_expression" or "delete" in parent.words
