"""What importing a module does, and what each imported name may be."""

from __future__ import annotations

from typing import TYPE_CHECKING

from notation_core.builder.compiler.link.builtins import node_module
from notation_core.builder.compiler.link.heap import (
    NOTHING,
    Atom,
    Foreign,
    Frame,
    Infra,
    Kind,
    Namespace,
    Obj,
    Place,
    Region,
    Timing,
    Values,
    join,
)
from notation_core.builder.compiler.link.known_packages import PURE, UNKNOWN, traits_of
from notation_core.builder.compiler.link.origins import Origin
from notation_core.builder.compiler.link.statements import hoisted_first
from notation_core.builder.compiler.parse.imports import Request
from notation_core.builder.compiler.parse.scopes import Binding
from notation_core.builder.compiler.parse.syntax import Node
from notation_core.builder.compiler.provider import AWS
from notation_core.builder.resolution import Builtin, LocalFile, Package, Resolution, Sdk, TypesOnly

if TYPE_CHECKING:
    from notation_core.builder.compiler.link.world import World


class Loading:
    def __init__(self, world: World) -> None:
        self.world, self.machine, self.unit = world, world.machine, world.unit
        self.frames: dict[str, Frame] = {}
        self._lazy: dict[Node, Request] = {}
        # The top-level statement that ran last, which is the one to blame for a lost track.
        self.current: Place | None = None
        for path, source in self.unit.sources.items():
            frame = self.frames[path] = Frame(source.module, None, None)
            frame.is_module, frame.origin = True, source.module
            self.machine.frames.append(frame)
            self._lazy.update({each.holder: each for each in source.edges if not each.is_static})

    def load(self, path: str) -> None:
        frame, source = self.frames[path], self.unit.sources[path]
        root = Place(frame, source.module.syntax.root)
        if source.module.interface.is_commonjs:
            self.machine.add(frame.this, self.commonjs_name(root, "exports"))
        for request, target in source.edges.items():
            if request.is_static:
                self._run_import(Place(frame, request.holder), request, target)
        written = source.module.interface.statements
        for statement in hoisted_first(root.node.children):
            if statement not in written:
                self._start(Place(frame, statement))

    def _start(self, statement: Place) -> None:
        def run() -> None:
            self.current = statement
            self.world.statements.run(statement.frame, [statement.node])

        self.machine.start(run)

    def _run_import(self, at: Place, request: Request, target: Resolution) -> None:
        if isinstance(target, LocalFile):
            if target.path in self.frames and target.path not in self.unit.timed:
                timing = Timing.LATER if request.form == "dynamic" else Timing.NOW
                self.machine.link(at, self.frames[target.path], timing)
        elif not isinstance(target, (Builtin, Sdk, TypesOnly)):
            [package] = self._outside(at, target)
            assert isinstance(package, Foreign)
            is_bare = (
                request.is_bare
                or request.is_type_only
                or request.holder.parent.kind == "expression_statement"
            )
            self.world.foreign.load(at, package.region, is_bare)

    def _outside(self, at: Place, target: Resolution) -> Values:
        """A module that is not the app's own, as a whole."""
        foreign = self.world.foreign
        if isinstance(target, Builtin):
            return (node_module(target.specifier),)
        if isinstance(target, Sdk):
            if target.specifier not in AWS.runtime_modules:
                return (Infra(),)
            return (Foreign(foreign.package(at, _name_of(target), PURE), ""),)
        traits = traits_of(target.name) if isinstance(target, Package) else UNKNOWN
        return (Foreign(foreign.package(at, _name_of(target), traits), ""),)

    def region_of(self, target: Resolution) -> Region | None:
        """None if loading has not touched it."""
        return (
            None
            if isinstance(target, Builtin)
            else self.world.foreign.packages.get(_name_of(target))
        )

    def load_lazily(self, at: Place) -> Values | None:
        """What `import()` or `require()` gives. None if `at` is neither."""
        request = self._lazy.get(at.node)
        if request is None:
            return None
        target = self.unit.sources[at.frame.module.path].edges[request]
        self._run_import(at, request, target)
        values = self.whole(at, target, is_required=request.form == "require")
        if request.form == "require":
            return values
        return (self.machine.make(at, Kind.PROMISE, values),)

    def whole(self, at: Place, target: Resolution, is_required: bool) -> Values:
        if not isinstance(target, LocalFile):
            return self._outside(at, target)
        if target.path not in self.frames:
            return (Infra(),)
        if is_required and self.frames[target.path].module.is_opaque:
            return self._opaque_exports(at, target.path)
        return (Namespace(target.path),)

    def module_object(self, path: str) -> Obj:
        machine, frame = self.machine, self.frames[path]
        at = Place(frame, frame.module.syntax.root)
        module = machine.make(at, Kind.PLAIN, tag="module")
        kind = Kind.PLAIN if frame.module.interface.is_commonjs else Kind.DATA
        machine.add(module.slot("exports"), (machine.make(at, kind, tag="exports"),))
        return module

    def commonjs_name(self, at: Place, name: str) -> Values:
        path = at.frame.module.path
        return (self.module_object(path),) if name == "module" else self._opaque_exports(at, path)

    def _opaque_exports(self, at: Place, path: str) -> Values:
        return self.world.members.get(at, (self.module_object(path),), "exports")

    def imported(self, at: Place, binding: Binding) -> Values:
        return self.of_origin(at, self.world.origins.of_binding(at.frame.module.path, binding))

    def member(self, at: Place, path: str, name: str | None) -> Values:
        """A member of the module's namespace, or any of them."""
        origins = self.world.origins
        if name is not None:
            return self.of_origin(at, origins.of_export(path, name))
        found = [self.of_origin(at, origins.of_export(path, each)) for each in origins.names(path)]
        for target in origins.unlisted(path):
            whole = self.whole(at, target, is_required=True)
            found += [whole, self.world.members.get(at, whole, None)]
        return join(NOTHING, *found)

    def of_origin(self, at: Place, origin: Origin) -> Values:
        if origin.kind == "foreign":
            return join(NOTHING, *[self._foreign(at, each, origin.name) for each in origin.targets])
        if origin.kind == "local" and origin.binding:
            return self.machine.read(at, self.frames[origin.path].variable(origin.binding))
        if origin.kind == "local":
            return (Namespace(origin.path),)
        if origin.kind == "sdk" and origin.path in AWS.runtime_modules:
            return self._outside(at, Sdk(origin.path))
        if origin.kind in ("infra", "sdk") and origin.is_namespace:
            return (
                Infra(has_lambda=self.world.origins.member(origin, AWS.function_factory).is_lambda),
            )
        if origin.is_lambda:
            return (Atom.LAMBDA,)
        if origin.kind in ("infra", "runtime", "sdk"):
            self.machine.depend(at, self.machine.infra)
            return (Infra(),)
        return NOTHING

    def _foreign(self, at: Place, target: Resolution, name: str | None) -> Values:
        """An import from a package, or from the app's own CommonJS or JSON."""
        whole = self.whole(at, target, is_required=name is not None)
        if name is None:
            return whole
        members = self.world.members.get(at, whole, name)
        if isinstance(target, LocalFile):
            self.world.members.get(at, whole, "__esModule")
        return join(whole, members) if name == "default" else members

    def jsx_factory(self, at: Place) -> tuple[Values, Values]:
        """What an element calls, and what stands for a fragment."""
        source = self.unit.sources[at.frame.module.path]
        if source.jsx.runtime:
            return self._foreign(at, source.jsx.runtime, "jsx"), NOTHING
        factory, fragment = (self._dotted(at, name) for name in source.jsx.dotted_names)
        return factory, fragment

    def _dotted(self, at: Place, name: str) -> Values:
        first, *members = name.split(".")
        binding = at.frame.module.names.module.get(first)
        if binding:
            values = self.world.expressions.binding(at, binding)
        else:
            values = self.world.builtins.global_named(at, first)
        for member in members:
            values = self.world.members.get(at, values, member)
        return values


def _name_of(target: Resolution) -> str:
    if isinstance(target, Package):
        return target.name
    return target.specifier if isinstance(target, Sdk) else "one of the app's externals"
