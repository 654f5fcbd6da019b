"""Follows a name through imports, aliases and barrels to where it comes from."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, NamedTuple

from notation_core.builder.compiler.link.keys import ExportKey, Key, ModuleKey
from notation_core.builder.compiler.link.source import Source
from notation_core.builder.compiler.parse.imports import Imported, Request
from notation_core.builder.compiler.parse.scopes import Binding
from notation_core.builder.compiler.provider import AWS, CUSTOM
from notation_core.builder.resolution import LocalFile, Resolution, Sdk, TypesOnly


class Origin(NamedTuple):
    """`name` is None for a whole module, which is a namespace."""

    kind: Literal["local", "infra", "runtime", "sdk", "foreign", "type", "missing"]
    # A module's path, or a specifier of the SDK.
    path: str = ""
    name: str | None = None
    binding: Binding | None = None
    # Whether a `type: "infra"` import lies on the way.
    crosses: bool = False
    # What must be kept on this side of the boundary for the name to arrive.
    trail: tuple[Key, ...] = ()
    # For a foreign name, each package, CommonJS module or JSON file that it may come from.
    targets: tuple[Resolution, ...] = ()

    @property
    def is_namespace(self) -> bool:
        return self.name is None and self.kind in ("local", "infra", "runtime", "sdk")

    @property
    def is_lambda(self) -> bool:
        is_its_module = self.kind == "sdk" and self.path == AWS.function_module
        return is_its_module and self.name == AWS.function_factory


@dataclass(frozen=True)
class InfraModule:
    """An infra module, as runtime code sees it."""

    path: str
    # What comes before the `#` in the keys of its outputs.
    key: str
    names: frozenset[str]
    # The exports that are the SDK's own.
    from_sdk: tuple[tuple[str, Origin], ...]
    # Whether it may export more, as it does after `export * from "a-package"`.
    has_unlisted: bool
    extension: str


@dataclass
class _Stars:
    # The `export *` that leads soonest to each name.
    by_name: dict[str, Request] = field(default_factory=dict)
    # The modules whose names are unknown, and the way to them.
    unlisted: list[Resolution] = field(default_factory=list)
    trail: list[Key] = field(default_factory=list)


class Origins:
    def __init__(self, sources: Mapping[str, Source], infra: Iterable[InfraModule] = ()) -> None:
        """An infra module is in one of the two."""
        self.sources = sources
        self.infra = {module.path: module for module in infra}
        self._exports: dict[tuple[str, str | None], Origin] = {}
        self._starred: dict[str, _Stars] = {}

    def of_binding(self, path: str, binding: Binding) -> Origin:
        imported = self.sources[path].module.interface.imports.get(binding)
        if imported is None:
            return Origin("local", path, binding.name, binding, trail=(binding,))
        step = self._step(path, imported)
        origin = self.of_export(step, imported.name) if isinstance(step, str) else step
        return origin._replace(trail=(binding, *origin.trail))

    def member(self, namespace: Origin, name: str) -> Origin:
        if namespace.kind == "local":
            inner = self.of_export(namespace.path, name)
            return inner._replace(trail=(*namespace.trail, *inner.trail))
        if namespace.kind == "sdk":
            return _sdk_member(namespace, name)
        return self._across(namespace._replace(name=name))

    def of_export(self, path: str, name: str | None) -> Origin:
        if (path, name) not in self._exports:
            self._exports[path, name] = Origin("missing", path, name)  # What a cycle comes to.
            self._exports[path, name] = self._follow(path, name)
        return self._exports[path, name]

    def names(self, path: str) -> list[str]:
        """What the module is known to export, following `export *`."""
        if path in self.infra:
            return sorted(self.infra[path].names)
        return sorted({*self.sources[path].module.interface.exports, *self._stars(path).by_name})

    def unlisted(self, path: str) -> list[Resolution]:
        """Where the module's other exports may come from."""
        if self.sources[path].module.is_opaque:
            return [LocalFile(path)]
        return self._stars(path).unlisted

    def summary(self, path: str, key: str) -> InfraModule:
        found = {name: self.of_export(path, name) for name in self.names(path)}
        names = frozenset(name for name in found if found[name].kind not in ("missing", "type"))
        from_sdk = tuple(
            (name, Origin("sdk", origin.path, origin.name))
            for name, origin in found.items()
            if origin.kind == "sdk"
        )
        has_unlisted, extension = bool(self.unlisted(path)), self.sources[path].extension
        return InfraModule(path, key, names, from_sdk, has_unlisted, extension)

    @cached_property
    def importers(self) -> dict[Binding, list[tuple[Source, Binding]]]:
        """For each exported binding, the imports that are other names for it."""
        found: dict[Binding, list[tuple[Source, Binding]]] = {}
        for path, source in self.sources.items():
            for imported in source.module.interface.imports:
                if binding := self.of_binding(path, imported).binding:
                    found.setdefault(binding, []).append((source, imported))
        return found

    def everything(self, path: str, with_infra: bool = True) -> tuple[list[Key], bool]:
        """What a namespace needs if it is used whole, and whether any of that is infra."""
        keys: list[Key] = []
        crosses, pending, seen = False, [path], {path}
        while pending:
            path = pending.pop()
            keys += [ModuleKey(path), *self._stars(path).trail]
            for origin in (self.of_export(path, name) for name in self.names(path)):
                crosses |= origin.crosses
                if origin.kind not in ("missing", "type") and (with_infra or not origin.crosses):
                    keys += origin.trail
                if origin.kind == "local" and origin.is_namespace and origin.path not in seen:
                    seen.add(origin.path)
                    pending.append(origin.path)
        return keys, crosses

    def _follow(self, path: str, name: str | None) -> Origin:
        trail: list[Key] = []
        visited = set()
        while (path, name) not in visited:
            visited.add((path, name))
            module = self.sources[path].module
            trail.append(ModuleKey(path))
            if module.is_opaque:
                return Origin("foreign", path, name, trail=tuple(trail), targets=(LocalFile(path),))
            if name is None:
                return Origin("local", path, trail=tuple(trail))
            value: Binding | Imported
            if name in module.interface.exports:
                trail.append(ExportKey(path, name))
                value = module.interface.exports[name].value
            elif name in (stars := self._stars(path)).by_name:
                trail.append(stars.by_name[name])
                value = Imported(stars.by_name[name], name)
            elif name in module.syntax.type_names:
                return Origin("type", path, name)
            elif stars.unlisted and name != "default":
                way, targets = (*trail, *stars.trail), tuple(stars.unlisted)
                return Origin("foreign", "", name, trail=way, targets=targets)
            else:
                break
            if isinstance(value, Binding):
                trail.append(value)
                if value not in module.interface.imports:
                    return Origin("local", path, name, value, trail=tuple(trail))
                value = module.interface.imports[value]
            step = self._step(path, value)
            if isinstance(step, Origin):
                return step._replace(trail=tuple(trail))
            path, name = step, value.name
        return Origin("missing", path, name)

    def _step(self, path: str, imported: Imported) -> Origin | str:
        """The end of the way, or the path of the next module on it."""
        request, name = imported
        target = self.sources[path].edges.get(request)
        crosses = request.attribute == "infra"
        if target is None or isinstance(target, TypesOnly):
            return Origin("type")
        if isinstance(target, Sdk):
            namespace = Origin("sdk", target.specifier, crosses=crosses)
            return namespace if name is None else _sdk_member(namespace, name)
        if not isinstance(target, LocalFile):
            return Origin("foreign", "", name, targets=(target,))
        if crosses or target.path in self.infra:
            return self._across(Origin("infra", target.path, name, crosses=crosses))
        if request.attribute == "runtime":
            return self._across(Origin("runtime", target.path, name))
        return target.path

    def _across(self, origin: Origin) -> Origin:
        """Looks over the boundary only to see whether the name exists, or is the SDK's."""
        if origin.path in self.infra:
            inner = _export_of_infra(self.infra[origin.path], origin.name)
        elif origin.path in self.sources:
            inner = self.of_export(origin.path, origin.name)
        else:
            return origin  # The attribute is wrong, which is reported at the import.
        if inner.kind in ("missing", "type") or (inner.kind == "sdk" and origin.kind == "infra"):
            return inner._replace(crosses=origin.crosses, trail=origin.trail)
        return origin

    def _stars(self, path: str) -> _Stars:
        if path in self._starred:
            return self._starred[path]
        found = self._starred[path] = _Stars()
        pending: deque[tuple[str, tuple[Request, ...]]] = deque([(path, ())])
        seen = {path}
        while pending:
            holder, way = pending.popleft()
            source = self.sources[holder]
            for star in source.module.interface.stars:
                target, onward = source.edges[star], (*way, star)
                names = self._listed_names(target)
                if names is None:
                    found.unlisted.append(target)
                    found.trail += [ModuleKey(holder), *onward]
                    if isinstance(target, LocalFile):
                        found.trail.append(ModuleKey(target.path))
                    continue
                if isinstance(target, LocalFile) and target.path in self.sources:
                    if target.path in seen:
                        continue
                    seen.add(target.path)
                    pending.append((target.path, onward))
                for name in names:
                    if name != "default":
                        found.by_name.setdefault(name, onward[0])
        return found

    def _listed_names(self, target: Resolution) -> list[str] | None:
        """None if they cannot be known."""
        if isinstance(target, TypesOnly):
            return []
        if isinstance(target, Sdk) and target.specifier in AWS.exports:
            return sorted(AWS.exports[target.specifier])
        if not isinstance(target, LocalFile):
            return None
        if target.path in self.infra:
            return self.names(target.path)
        if target.path not in self.sources:
            return []
        module = self.sources[target.path].module
        return None if module.is_opaque else list(module.interface.exports)


def _export_of_infra(module: InfraModule, name: str | None) -> Origin:
    for own, origin in module.from_sdk:
        if own == name:
            return origin
    exists = name is None or name in module.names or module.has_unlisted
    return Origin("infra" if exists else "missing", module.path, name)


def _sdk_member(namespace: Origin, name: str) -> Origin:
    known = AWS.exports.get(namespace.path)
    exists = namespace.path == CUSTOM or known is None or name in known
    return namespace._replace(kind="sdk" if exists else "missing", name=name)
