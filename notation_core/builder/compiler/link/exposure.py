"""What code can reach that runs in ways that the analysis has not followed, as a handler does.

Such code may read all of each value that it names, and call every function in that.
"""

from __future__ import annotations

import re
from bisect import bisect_left
from functools import cached_property
from typing import TYPE_CHECKING, Union

from notation_core.builder.compiler.link import standard
from notation_core.builder.compiler.link.heap import (
    Accessor,
    Bound,
    Cell,
    Code,
    Foreign,
    Frame,
    Kind,
    Namespace,
    Obj,
    Place,
    Region,
    Settle,
    Value,
    Wrapped,
)
from notation_core.builder.compiler.link.origins import Origin
from notation_core.builder.compiler.link.parts import Role
from notation_core.builder.compiler.link.trace import END
from notation_core.builder.compiler.parse.access import Chain, destructured
from notation_core.builder.compiler.parse.module import Module
from notation_core.builder.compiler.parse.scopes import Binding, owner_of
from notation_core.builder.compiler.parse.syntax import NAMESPACES, Node
from notation_core.builder.compiler.provider import AWS
from notation_core.builder.resolution import LocalFile, Resolution

if TYPE_CHECKING:
    from notation_core.builder.compiler.link.marking import Marker

_Exposed = Union[Value, Region, Code]
_NAMES_A_CONSTRUCTOR = re.compile(rb"constructor(?!\()")


class Exposure:
    def __init__(self, marker: Marker) -> None:
        self.marker, self.trace, self.world = marker, marker.trace, marker.trace.world
        self.time = END
        # Where such code takes more than `handle` from the result of `lambda()`, and what it takes.
        self.misuses: dict[tuple[Module, Node], str] = {}
        self._seen: set[_Exposed] = set()
        self._cells: set[Cell] = set()
        self._pending: list[_Exposed] = []

    @property
    def has_work(self) -> bool:
        return bool(self._pending)

    def add(self, exposed: _Exposed) -> None:
        if exposed not in self._seen:
            self._seen.add(exposed)
            self._pending.append(exposed)

    def add_export(self, cell: Cell) -> None:
        """What the dispatcher imports. It calls a handler, and does nothing with a function."""
        self.marker.need_cell(cell, self.time)
        for value in cell.values:
            if not isinstance(value, Obj) or value.kind not in (Kind.DECLARED, Kind.FROM_INFRA):
                self.add(value)

    def add_cell(self, cell: Cell) -> None:
        if cell not in self._cells:
            self._cells.add(cell)
            self.marker.need_cell(cell, self.time)
            for value in cell.values:
                self.add(value)

    def step(self) -> None:
        exposed = self._pending.pop()
        if isinstance(exposed, Obj):
            self._open_object(exposed)
        elif isinstance(exposed, Code):
            self._open_code(exposed)
        elif isinstance(exposed, Region):
            self.marker.run_frame(exposed.looks, self.time)
        elif isinstance(exposed, Foreign):
            self.add(exposed.region)
        elif isinstance(exposed, Namespace):
            origins = self.world.origins
            for name in origins.names(exposed.path):
                self.add_origin(origins.of_export(exposed.path, name))
            for target in origins.unlisted(exposed.path):
                self._add_target(target)
        elif isinstance(exposed, Bound):
            for cell in (exposed.target, exposed.this, exposed.rest, *exposed.arguments):
                self.add_cell(cell)
        elif isinstance(exposed, Accessor):
            self.add(exposed.function)
        elif isinstance(exposed, Wrapped):
            self.add(exposed.body)
        elif isinstance(exposed, Settle):
            self.add(exposed.promise)

    def _open_object(self, target: Obj) -> None:
        self.marker.need_cell(target.whole, self.time)
        for cell in (target.computed, target.items, target.prototype):
            self.add_cell(cell)
        for name, cell in target.slots.items():
            if name != "constructor" or name in target.names or self._constructors_are_named:
                self.add_cell(cell)
        if target.code:
            self.add(target.code)
        if target.holder:
            self.add_cell(target.holder.prototype)
        if target.kind is Kind.GENERATOR and target.home:
            self.marker.run_frame(target.home, self.time)
            self.add_cell(target.home.this)
            for cell in (*target.home.arguments, target.home.rest):
                self.add_cell(cell)
            if target.home.callee:
                self.add(target.home.callee)
        if target.kind is Kind.HANDLER and target.home and target.node:
            for body in self.world.foreign.bodies_made_with(Place(target.home, target.node)):
                self.add(body)

    @cached_property
    def _constructors_are_named(self) -> bool:
        texts = (source.module.syntax.text for source in self.world.unit.members)
        return any(map(_NAMES_A_CONSTRUCTOR.search, texts))

    def _open_code(self, code: Code) -> None:
        node, frame = code
        module, outline = frame.module, self.trace.outlines[frame.module.path]
        names = module.names
        for function in _within(names.functions, node):
            if function in outline.bodies:
                self.marker.want_whole(outline.bodies[function])
        for name in _within(names.references, node):
            assert name.binding
            if not _is_declared_in(name.binding, node) and not self._is_cut(module, name):
                self._add_name(frame, name.binding, module.chain(name))
        for receiver in _within(names.receivers, node):
            if _takes_receiver_from_outside(receiver, node):
                self._add_chain(module, [frame.with_this().this], module.chain(receiver))
                if method := frame.with_this().callee:
                    self.add(method)
        for name in _within(names.globals, node):
            self._add_global(frame, module.syntax.of(name), name)
        for request, target in outline.source.edges.items():
            if not request.is_static and node.holds(request.holder):
                self._add_target(target)
        if _within(names.jsx, node):
            self._add_jsx(frame)

    def _is_cut(self, module: Module, name: Node) -> bool:
        around = self.trace.outlines[module.path].around(name.start, name.end)
        cuts = (part for part in around if part.role in (Role.GRANT, Role.SETTINGS))
        return any(part.is_certain and part in self.marker.cut for part in cuts)

    def _add_name(self, frame: Frame, binding: Binding, chain: Chain) -> None:
        if binding.kind != "import":
            self._add_chain(frame.module, [frame.variable(binding)], chain)
            return
        origins = self.world.origins
        origin = origins.of_binding(frame.module.path, binding)
        while origin.is_namespace and chain.names:
            origin = origins.member(origin, chain.names[0])
            chain = Chain(chain.names[1:], chain.nodes[1:], chain.call)
        if origin.kind == "local" and origin.binding:
            cell = self.world.modules.frames[origin.path].variable(origin.binding)
            self._add_chain(frame.module, [cell], chain)
        else:
            self.add_origin(origin)

    def add_origin(self, origin: Origin) -> None:
        if origin.kind == "local" and origin.binding:
            self.add_cell(self.world.modules.frames[origin.path].variable(origin.binding))
        elif origin.kind == "local":
            self.add(Namespace(origin.path))
        for target in origin.targets:
            self._add_target(target)

    def _add_target(self, target: Resolution) -> None:
        modules = self.world.modules
        if not isinstance(target, LocalFile):
            if region := modules.region_of(target):
                self.add(region)
        elif target.path in modules.frames and modules.frames[target.path].module.is_opaque:
            self.add(modules.module_object(target.path))
        elif target.path in modules.frames:
            self.add(Namespace(target.path))

    def _add_global(self, frame: Frame, name: str, node: Node) -> None:
        """The true globals are always exposed. These names only look like them."""
        if name in ("exports", "module") and frame.module.interface.is_commonjs:
            self.add(self.world.modules.module_object(frame.module.path))
        elif name == "arguments":
            owner = frame.with_this()
            for cell in (*owner.arguments, owner.rest):
                self.add_cell(cell)
        while frame.module.names.has_namespaces and node.kind != "program":
            node = node.parent
            if node.kind in NAMESPACES:
                first = next(each for each in node["name"].walk() if each.binding)
                assert first.binding
                self.add_cell(frame.variable(first.binding))

    def _add_jsx(self, frame: Frame) -> None:
        jsx = self.world.unit.sources[frame.module.path].jsx
        if jsx.runtime:
            self._add_target(jsx.runtime)
        for name in jsx.factories:
            if binding := frame.module.names.module.get(name):
                self._add_name(frame, binding, Chain((), (binding.declarations[0],), None))

    def _add_chain(self, module: Module, cells: list[Cell], chain: Chain) -> None:
        entries = destructured(module.syntax, chain)
        names = [name for _, name in entries or () if name is not None]
        if not entries or len(names) < len(entries):
            self._add_members(module, cells, chain)
            return
        for name in names:
            self._add_members(module, cells, Chain((*chain.names, name), chain.nodes, None))

    def _add_members(self, module: Module, cells: list[Cell], chain: Chain) -> None:
        """`config.page.size` needs those members, and exposes only what it ends at."""
        for at, name in enumerate(chain.names):
            is_method = chain.call is not None and at == len(chain.names) - 1
            following: dict[Cell, None] = {}
            for cell in cells:
                self.marker.need_cell(cell, self.time)
                for holder in cell.values:
                    if _is_misused(holder, name, self.trace.machine.like_lambda):
                        self.misuses[module, chain.nodes[0]] = name
                    members = _plain_members(holder, name)
                    if members is None or (is_method and not all(map(_ignores_this, members))):
                        self.add(holder)
                    following.update(dict.fromkeys(members or ()))
            cells = list(following)
        for cell in cells:
            self.add_cell(cell)


def _within(nodes: list[Node], outer: Node) -> list[Node]:
    """`nodes` are in source order."""
    starts = _Starts(nodes)
    found = nodes[bisect_left(starts, outer.start) : bisect_left(starts, outer.end)]
    return [node for node in found if node.end <= outer.end]


class _Starts:
    """Python 3.9's bisect takes no key."""

    def __init__(self, nodes: list[Node]) -> None:
        self._nodes = nodes

    def __len__(self) -> int:
        return len(self._nodes)

    def __getitem__(self, at: int) -> int:
        return self._nodes[at].start


def _is_declared_in(binding: Binding, code: Node) -> bool:
    return binding.owner is not None and code.holds(binding.owner)


def _takes_receiver_from_outside(receiver: Node, code: Node) -> bool:
    owner = owner_of(receiver)
    while owner and owner.kind == "arrow_function":
        owner = owner_of(owner)
    return owner is None or not code.holds(owner)


def _is_misused(holder: Value, name: str, like_lambda: set[Node]) -> bool:
    if not isinstance(holder, Obj) or name == "handle" or name in holder.names:
        return False
    if holder.kind is Kind.DECLARED:
        return name in AWS.function_members
    return holder.kind is Kind.FROM_INFRA and holder.node in like_lambda


def _plain_members(holder: Value, name: str) -> list[Cell] | None:
    """The cells that a member comes from. None if taking it may look at more of its object."""
    if not isinstance(holder, Obj) or name in standard.OBJECT_METHODS or name == "__proto__":
        return None
    cells: list[Cell] = []
    lineage = [holder]
    for each in lineage:
        if each.kind not in (Kind.PLAIN, Kind.DECLARED) or name == "constructor":
            return None
        cells += [each.slot(name), each.computed]
        if name in each.fixed:
            continue
        for parent in each.prototype.values:
            if not isinstance(parent, Obj):
                return None
            if parent not in lineage:
                lineage.append(parent)
    values = [value for cell in cells for value in cell.values]
    # A member that nothing has set may be a method that a handler adds later.
    if not values or any(isinstance(value, Accessor) for value in values):
        return None
    return cells


def _ignores_this(member: Cell) -> bool:
    for function in member.values:
        if not isinstance(function, Obj) or function.code is None:
            return False
        node, frame = function.code
        if not function.is_arrow and _within(frame.module.names.receivers, node):
            return False
    return True
