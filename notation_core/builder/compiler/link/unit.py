"""What one link sees: some modules, all that they import, and a summary of the infra beyond."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property

from notation_core.builder.compiler.link.origins import InfraModule, Origins
from notation_core.builder.compiler.link.program import Program, reach
from notation_core.builder.compiler.link.source import Source
from notation_core.builder.resolution import Sdk


@dataclass(frozen=True)
class InfraSummary:
    """All that linking needs to know of an app's infra. Few edits change it."""

    described: tuple[InfraModule, ...]
    # Shared code that infra imports, and that of it which imports infra or the SDK in its turn.
    shared: frozenset[str] = frozenset()
    pinned: frozenset[str] = frozenset()
    # The names in the app's `env`.
    variables: frozenset[str] = frozenset()

    @cached_property
    def modules(self) -> dict[str, InfraModule]:
        return {module.path: module for module in self.described}


def summarise_infra(program: Program) -> InfraSummary:
    origins = Origins(program.sources)
    paths = sorted(program.infra.intersection(program.sources))
    modules = tuple(origins.summary(path, program.key_of(path)) for path in paths)
    shared = frozenset(program.infra_side) - program.infra
    declaring = list(program.infra)
    for path in shared:
        if any(isinstance(target, Sdk) for target in program.sources[path].edges.values()):
            declaring.append(path)
    pinned = shared & program.with_importers(declaring, among=shared)
    return InfraSummary(modules, shared, pinned, frozenset(program.layout.variables))


@dataclass(frozen=True)
class Unit:
    """Equal to the one from before an edit unless that edit can change what it compiles to."""

    roots: tuple[str, ...]
    # In the order in which Node loads them, and then those that only `import()` or `require` reach.
    members: tuple[Source, ...]
    loaded: frozenset[str]
    # The part of the app's summary that this unit can see.
    infra: InfraSummary

    @cached_property
    def sources(self) -> dict[str, Source]:
        return {source.path: source for source in self.members}

    def imports(self, path: str) -> list[str]:
        return [to for _, to in self.sources[path].plain_edges if to in self.sources]

    def with_importers(self, paths: Iterable[str]) -> set[str]:
        """`paths`, and each module that loads one of them as it loads itself."""
        return set(reach(paths, lambda path: self._static_importers.get(path, ())))

    @cached_property
    def _static_importers(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for source in self.members:
            for request, target in source.plain_edges:
                if request.is_static:
                    found.setdefault(target, []).append(source.path)
        return found

    @cached_property
    def timed(self) -> frozenset[str]:
        """The modules that load at their place in the order. `require` may load one sooner."""
        edges = (edge for source in self.members for edge in source.plain_edges)
        required = [to for request, to in edges if request.form == "require" and to in self.sources]
        return self.loaded.difference(reach(required, self.imports)).union(self.roots)


def imports_within_unit(
    source: Source, infra: InfraSummary, static_only: bool = False
) -> list[str]:
    return [
        target
        for request, target in source.plain_edges
        if target not in infra.modules and (request.is_static or not static_only)
    ]


def make_unit(roots: tuple[str, ...], sources: Mapping[str, Source], infra: InfraSummary) -> Unit:
    loaded = reach(roots, lambda path: imports_within_unit(sources[path], infra, static_only=True))
    everything = reach(roots, lambda path: imports_within_unit(sources[path], infra))
    paths = dict.fromkeys([*loaded, *everything])
    members = tuple(sources[path] for path in paths)
    beyond = {to for source in members for _, to in source.local_edges if to in infra.modules}
    visible = InfraSummary(
        tuple(infra.modules[path] for path in sorted(beyond)),
        infra.shared.intersection(paths),
        infra.pinned.intersection(paths),
        infra.variables,
    )
    return Unit(roots, members, frozenset(loaded), visible)
