"""Follows a name through imports, aliases and barrels to where it comes from."""

from __future__ import annotations

from collections import deque
from collections.abc import Hashable
from typing import Literal, NamedTuple

from notation_core.compiler.link.program import Program
from notation_core.compiler.parse.imports import Imported, Request
from notation_core.compiler.parse.scopes import Binding
from notation_core.compiler.provider import CUSTOM, sdk_exports
from notation_core.resolution import LocalFile, Sdk, TypesOnly

# Something that code can need: a module (its path), a Binding, an export (a path and a name), a
# member of a binding (the two together) or an `export *` (its Request).
Key = Hashable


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

    @property
    def is_namespace(self) -> bool:
        return self.name is None and self.kind in ("local", "infra", "runtime", "sdk")


class Origins:
    def __init__(self, program: Program) -> None:
        self.program = program
        self._exports: dict[tuple[str, str | None], Origin] = {}
        self._starred: dict[str, tuple[dict[str, Request], list[Key]]] = {}

    def of_binding(self, path: str, binding: Binding) -> Origin:
        imported = self.program.sources[path].module.interface.imports.get(binding)
        if imported is None:
            return Origin("local", path, binding.name, binding, trail=(binding,))
        origin = self.of_import(path, imported)
        return origin._replace(trail=(binding, *origin.trail))

    def of_import(self, path: str, imported: Imported) -> Origin:
        step = self._step(path, imported)
        return self.of_export(step, imported.name) if isinstance(step, str) else step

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
        return sorted({*self.program.sources[path].module.interface.exports, *self._stars(path)[0]})

    def everything(self, path: str, with_infra: bool = True) -> tuple[list[Key], bool]:
        """What a namespace needs if it is used whole, and whether any of that is infra."""
        keys: list[Key] = []
        crosses, pending, seen = False, [path], {path}
        while pending:
            path = pending.pop()
            keys += [path, *self._stars(path)[1]]
            for origin in (self.of_export(path, name) for name in self.names(path)):
                crosses |= origin.crosses
                if origin.kind not in ("missing", "type") and (with_infra or not origin.crosses):
                    keys += [*origin.trail, (origin.binding, None)]
                if origin.kind == "local" and origin.is_namespace and origin.path not in seen:
                    seen.add(origin.path)
                    pending.append(origin.path)
        return keys, crosses

    def _follow(self, path: str, name: str | None) -> Origin:
        trail: list[Key] = []
        visited = set()
        while (path, name) not in visited:
            visited.add((path, name))
            module = self.program.sources[path].module
            trail.append(path)
            if module.is_opaque or name is None:
                return Origin("foreign" if module.is_opaque else "local", path, trail=tuple(trail))
            export = module.interface.exports.get(name)
            starred, unknown = ({}, []) if export else self._stars(path)
            if export:
                trail.append((path, name))
                value = export.value
            elif name in starred:
                trail.append(starred[name])
                value = Imported(starred[name], name)
            elif name in module.syntax.type_names:
                return Origin("type", path, name)
            elif unknown and name != "default":
                return Origin("foreign", trail=(*trail, *unknown))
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
        target = self.program.sources[path].edges.get(request)
        crosses = request.attribute == "infra"
        if isinstance(target, Sdk):
            namespace = Origin("sdk", target.specifier, crosses=crosses)
            return namespace if name is None else _sdk_member(namespace, name)
        if not isinstance(target, LocalFile):
            return Origin("type" if target is None or isinstance(target, TypesOnly) else "foreign")
        if crosses:
            return self._across(Origin("infra", target.path, name, crosses=True))
        if request.attribute == "runtime":
            return self._across(Origin("runtime", target.path, name))
        return target.path

    def _across(self, origin: Origin) -> Origin:
        """Looks over the boundary only to see whether the name exists, or is the SDK's."""
        inner = self.of_export(origin.path, origin.name)
        if inner.kind in ("missing", "type") or (inner.kind == "sdk" and origin.crosses):
            return inner._replace(crosses=origin.crosses, trail=origin.trail)
        return origin

    def _stars(self, path: str) -> tuple[dict[str, Request], list[Key]]:
        """The `export *` that leads soonest to each name, and the way to those of unknown names."""
        if path in self._starred:
            return self._starred[path]
        found: dict[str, Request] = {}
        unknown: list[Key] = []
        pending: deque[tuple[str, tuple[Request, ...]]] = deque([(path, ())])
        seen = {path}
        while pending:
            holder, way = pending.popleft()
            source = self.program.sources[holder]
            for star in source.module.interface.stars:
                target, onward = source.edges[star], (*way, star)
                names: list[str] = []
                if isinstance(target, Sdk) and target.specifier in sdk_exports():
                    names = sorted(sdk_exports()[target.specifier])
                elif not isinstance(target, LocalFile):
                    unknown += [] if isinstance(target, TypesOnly) else [holder, *onward]
                elif (module := self.program.sources[target.path].module).is_opaque:
                    unknown += [holder, target.path, *onward]
                elif target.path not in seen:
                    seen.add(target.path)
                    pending.append((target.path, onward))
                    names = list(module.interface.exports)
                for name in names:
                    if name != "default":
                        found.setdefault(name, onward[0])
        self._starred[path] = found, unknown
        return found, unknown


def _sdk_member(namespace: Origin, name: str) -> Origin:
    known = sdk_exports().get(namespace.path)
    exists = namespace.path == CUSTOM or known is None or name in known
    return namespace._replace(kind="sdk" if exists else "missing", name=name)
