"""What of a unit a function holds: everything, but for what it is proven not to miss."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import cached_property

from notation_core.builder.compiler.link import standard
from notation_core.builder.compiler.link.heap import Effect, Namespace
from notation_core.builder.compiler.link.keys import ExportKey, Key, ModuleKey
from notation_core.builder.compiler.link.known_packages import traits_of
from notation_core.builder.compiler.link.marking import Marker, Marks
from notation_core.builder.compiler.link.parts import PIECES, Part, Role
from notation_core.builder.compiler.link.plan_slice import PlanSlice, can_stub
from notation_core.builder.compiler.link.source import Source
from notation_core.builder.compiler.link.trace import END
from notation_core.builder.compiler.link.uses import Read, Use
from notation_core.builder.compiler.parse.access import callee_of, member_name, root_of
from notation_core.builder.compiler.parse.directives import Directive
from notation_core.builder.compiler.parse.imports import Request
from notation_core.builder.compiler.parse.syntax import VARIABLES
from notation_core.builder.compiler.provider import is_sdk_infra
from notation_core.builder.resolution import Builtin, LocalFile, Package, Sdk, TypesOnly
from notation_core.shared.diagnostics import Diagnostic, Site

_EXCUSABLE = (Role.DECLARATION, Role.UPDATE, *PIECES)
_NEVER_OPTIONAL = (Role.FIXED, Role.GRANT, Role.JUMP, Role.MODULE, Role.SETTINGS)

Span = tuple[Site, Site]


class FunctionSlices:
    def __init__(self, plan: PlanSlice) -> None:
        self.plan, self.link, self.trace = plan, plan.link, plan.trace
        link = self.link
        self.cut = {part for part in link.parts if part.role in (Role.GRANT, Role.SETTINGS)}
        self.cut.update(p for p, said in link.directed.items() if said is Directive.PLAN_ONLY)
        self.settings = set(filter(self._feeds_settings, plan.certain.live))

    def _feeds_settings(self, part: Part) -> bool:
        if part.role not in _EXCUSABLE or part in self.link.declaring:
            return False
        if part.statement in self.link.directed:
            return False
        if part.role is not Role.DECLARATION:
            return True
        bindings = (binding for each in part.walk() for binding in each.bindings)
        return not self.plan.certain.needed.isdisjoint(bindings)

    @cached_property
    def all_handlers(self) -> list[ExportKey]:
        exports = self.link.declared_exports
        return [ExportKey(path, name) for path in exports for name in exports[path]]

    @cached_property
    def together(self) -> Marker:
        """What is left if every handler of the unit went into one function."""
        return self.marked(self.all_handlers, self._optional(self.settings))

    def under_test(self) -> Marker:
        """What is left for tests, which may use whatever the unit's roots export."""
        return self.marked((), self._optional(self.settings), self.link.unit.roots)

    @cached_property
    def _optional_for_one(self) -> set[Part]:
        # What any handler uses is more than a setting, so its effects stay in every function.
        return self._optional(self.settings - self.together.marks.live)

    def of(self, handlers: Iterable[ExportKey]) -> Marker:
        return self.marked(handlers, self._optional_for_one)

    def least(self, handlers: Iterable[ExportKey]) -> Marks:
        """Less than `of`: it lacks all that the function keeps without ever using."""
        loud = self.trace.having(Effect.LOUD, self.cut)
        idle = {p for p in self.link.parts if p.role in _EXCUSABLE and p not in loud}
        bodies = {part for part in self.link.parts if part.role is Role.BODY}
        return self.marked(handlers, self._optional_for_one | idle | bodies).marks

    def marked(
        self, exports: Iterable[ExportKey], optional: set[Part], namespaces: Iterable[str] = ()
    ) -> Marker:
        link, machine = self.link, self.link.machine
        marker = Marker(self.trace, optional, self.cut, at_plan=False)
        marker.need(map(ModuleKey, link.unit.roots))
        for export in exports:
            origin = link.origins.of_export(export.path, export.name)
            marker.need(origin.trail)
            if origin.binding:
                frame = link.world.modules.frames[origin.path]
                marker.exposure.add_export(frame.variable(origin.binding))
        for path in namespaces:
            marker.need(link.origins.everything(path, with_infra=False)[0])
            marker.exposure.add(Namespace(path))
        # Any package, and Lambda itself, can see these.
        for shared in (machine.globals, machine.variables, machine.patches, machine.prototypes):
            marker.exposure.add(shared)
        marker.need_cell(machine.files, END)
        marker.run()
        marker.run_with_doubts()
        return marker

    def _optional(self, excused: set[Part]) -> set[Part]:
        """An excused part may leave with its own reading and logging. No other part may."""
        stop = excused | self.cut
        loud = self.trace.having(Effect.LOUD, stop)
        throwing = self.trace.having(Effect.THROWS, stop)
        can_go: set[Part] = set()
        for part in reversed(self.link.parts):
            if part.role in _NEVER_OPTIONAL or part in self.link.directed:
                continue
            if part.role is Role.CONTAINER:
                goes = self._container_can_go(part, can_go, loud)
            elif part.role is Role.BODY:
                goes = part in self._stubbable
            elif part.role is Role.IMPORT:
                goes = self._import_can_go(part)
            else:
                goes = part in excused or (part not in loud and self._is_spare(part, throwing))
            if goes and self.link.directed.get(part.statement) is None:
                can_go.add(part)
        return {part for part in can_go if not part.escapes}

    def _is_spare(self, part: Part, throwing: set[Part]) -> bool:
        """Whether a quiet part is worth the proof that nothing reads what it writes."""
        if part.role in (Role.ARGUMENT, Role.HANDLER, Role.PARAMETER):
            return True
        if part in self.link.declaring:
            # Shared code that declares as it loads is a mistake, which must stay to be reported.
            source = self.trace.source_of(part)
            return part.role is not Role.EFFECT or bool(part.owner) or not self._unmarked(source)
        if part in throwing:
            return False
        if part in self.plan.marks.live:
            return True
        if part.role is Role.PROPERTY:
            return part in self._touching_infra or bool(
                part.bindings and part.statement in self.link.declaring
            )
        return part.role is Role.DECLARATION and part.is_pure

    @cached_property
    def _touching_infra(self) -> set[Part]:
        found = self.trace.having(Effect.PLAN_ONLY)
        for part in self.link.parts:
            if part.role is Role.GRANT or any(use.rewrite or use.problem for use in part.uses):
                holder: Part | None = part
                while holder and holder not in found and holder.role is not Role.BODY:
                    found.add(holder)
                    holder = holder.parent
        return found

    def _container_can_go(self, container: Part, can_go: set[Part], loud: set[Part]) -> bool:
        members = [each for each in container.members if each.role is not Role.JUMP]
        if not can_go.issuperset(members):
            return False
        if (container.node.get("declaration") or container.node).kind in VARIABLES:
            return True
        if not members:
            return container.escapes and container not in loud
        # Its condition only feeds settings too, if the plan is what it is there for.
        if container in self.plan.certain.live:
            return True
        return container not in loud and container.node.kind == "statement_block"

    def _import_can_go(self, part: Part) -> bool:
        """Loading a package may have effects, so it stays unless only settings use it."""
        source = self.trace.source_of(part)
        request = source.module.interface.statements[part.node]
        assert request
        target = source.edges[request]
        if isinstance(target, (Builtin, Sdk, TypesOnly)):
            return True
        if request.is_bare or request.is_type_only:
            return False
        if isinstance(target, Package) and not traits_of(target.name).keeps_state:
            return True
        return not self.plan.certain.needed.isdisjoint(_keys_of(source, request))

    @cached_property
    def _stubbable(self) -> set[Part]:
        """Bodies that must not be in a function that cannot call them."""
        found = set()
        for function in self.link.world.foreign.handler_bodies:
            assert function.code
            node, frame = function.code
            found.add(self.link.outlines[frame.module.path].bodies[node])
        for part in self.link.parts:
            if any(map(calls_infra, part.uses)):
                holder: Part | None = part
                while holder and holder.role is not Role.BODY:
                    holder = holder.parent
                if (holder and holder.node.kind == "method_definition") or (
                    holder and holder.parent and holder.parent.role is Role.PROPERTY
                ):
                    found.add(holder)
        return set(filter(can_stub, found))

    def problems(
        self, marker: Marker, allow_late_declarations: bool = False
    ) -> Iterator[Diagnostic]:
        """What is wrong with the code that is left."""
        for part in filter(marker.marks.live.__contains__, self.link.parts):
            for use in part.uses:
                if use.problem and not (allow_late_declarations and use.rewrite):
                    yield use.problem
        for part, binding in marker.missed.items():
            message = (
                f"a function needs {binding.name}, but this statement is marked to run only at plan"
            )
            yield Diagnostic(message, self.link.site_of(part), "remove the comment above it")
        yield from self._misuses(marker)
        yield from self._doubts(marker)

    def package_calls_left_out(self) -> Iterator[Span]:
        """Calls that leave with the settings, on the belief that they set no variable."""
        machine = self.link.machine
        for place in (*machine.hidden.writes, *machine.overrides.writes):
            part = self.trace.part_of(place)
            if part is None or self.together.has_run(place) or self.together.is_cut(part):
                continue
            module = place.frame.module
            yield module.site(place.node.start), module.site(place.node.end)

    def unmarked_infra(self, marks: Marks) -> Iterator[tuple[Source, Request]]:
        """Imports of infra with no attribute, which shared code may have for settings alone."""
        for path, source in self.link.unit.sources.items():
            for request in self._unmarked(source):
                is_loaded = request.is_bare and ModuleKey(path) in marks.needed
                if is_loaded or not marks.needed.isdisjoint(_keys_of(source, request)):
                    yield source, request

    def _unmarked(self, source: Source) -> list[Request]:
        found = []
        for request, target in source.edges.items():
            is_local = isinstance(target, LocalFile) and target.path in self.link.origins.infra
            if not request.attribute and (is_local or is_sdk_infra(target)):
                found.append(request)
        return found

    def _misuses(self, marker: Marker) -> Iterator[Diagnostic]:
        machine = self.link.machine
        misuses = dict(marker.exposure.misuses)
        for place in machine.effects[Effect.PLAN_ONLY]:
            if marker.has_run(place) and not place.frame.is_synthetic:
                module, node = place.frame.module, place.node
                is_member = node.get("object") is not None
                name = member_name(module.syntax, node) if is_member else module.syntax.of(node)
                misuses[module, root_of(node)] = name or "a member"
        for (module, node), name in misuses.items():
            yield Diagnostic(
                f"runtime code cannot use {name} on the result of lambda()",
                module.site(node.start),
                "export the value from an infra module, and import it from there",
            )
        for place in machine.effects[Effect.CALLS_INFRA]:
            module, call = place.frame.module, place.node
            if not marker.has_run(place) or call in self.link.findings.facts[module].lambdas:
                continue
            # A call by the imported name is a read, which evaluation judges.
            callee = root_of(callee_of(call)).binding if call.get("function") else None
            if callee is None or callee.kind != "import":
                yield Diagnostic(
                    "this calls infra, which a function cannot do",
                    module.site(call.start),
                    "use the result only in the settings of lambda(), or make the call in infra",
                )

    def _doubts(self, marker: Marker) -> Iterator[Diagnostic]:
        """Settings that stay only for what a package might do, and that would do I/O there."""
        doubtful = (marker.marks.live - marker.certain) & self.settings
        if not doubtful:
            return
        packages = self.link.world.foreign.packages.values()
        calls = (
            place for each in packages if each.traits.keeps_state for place in each.state.writes
        )
        doubtful &= self.trace.leading_to(calls, self.cut, at_plan=False)
        for part in doubtful & self.trace.having(Effect.OUTSIDE, self.cut):
            yield Diagnostic(
                "this is for settings and uses a file or the network, but it also calls a package "
                "that the function uses, and the build cannot tell whether the function needs that",
                self.link.site_of(part),
                f"write {Directive.PLAN_ONLY.comment} above the statement if it does not, and "
                f"{Directive.BOTH.comment} if it does",
            )


def _keys_of(source: Source, request: Request) -> list[Key]:
    """Any of these shows that a name is taken through the request."""
    keys: list[Key] = [request, *request.bindings]
    if request.form == "export":
        exports = source.module.interface.exports.items()
        keys += [
            ExportKey(source.path, name)
            for name, each in exports
            if request.holder.holds(each.node)
        ]
    return keys


def calls_infra(use: Use) -> bool:
    value = use.rewrite.value if use.rewrite else None
    if isinstance(value, Read):
        return value.called and (not value.path or value.path[-1] not in standard.DATA_METHODS)
    return value is not None
