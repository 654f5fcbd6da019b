"""What the analysis found, as facts about each module's calls and functions."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from notation_core.builder.compiler.link.heap import (
    Atom,
    Builtin,
    Effect,
    Frame,
    Infra,
    Kind,
    Method,
    Obj,
    Value,
)
from notation_core.builder.compiler.link.world import World
from notation_core.builder.compiler.parse.module import Module
from notation_core.builder.compiler.parse.scopes import owner_of
from notation_core.builder.compiler.parse.syntax import CALLS, Node
from notation_core.builder.compiler.parse.updates import is_loop_body
from notation_core.builder.compiler.provider import AWS


@dataclass
class Facts:
    # Calls that are always of `lambda`, whether or not anything reaches them.
    lambdas: set[Node] = field(default_factory=set)
    # Those of them that call a helper of infra, whose result is then used as `lambda`'s is.
    like_lambda: set[Node] = field(default_factory=set)
    # Calls that are always of `handle.apiRequest` or the like, and always of `grant`.
    makers: set[Node] = field(default_factory=set)
    grants: set[Node] = field(default_factory=set)
    # Calls that reach infra or `handle` while the modules load.
    declaring: set[Node] = field(default_factory=set)
    # The functions that such calls pass through, and the functions around those.
    helpers: set[Node] = field(default_factory=set)
    # Calls that always go to helpers, and calls that always go to JavaScript's own functions.
    of_helpers: set[Node] = field(default_factory=set)
    of_builtins: set[Node] = field(default_factory=set)


class Findings:
    def __init__(self, world: World) -> None:
        self.world = world
        self.facts: dict[Module, Facts] = defaultdict(Facts)
        modules = [world.modules.frames[path] for path in world.unit.sources]
        # The frames that may run while the unit loads, and those that may declare something then.
        self.loading = called_from(
            each for each in modules if each.module.path in world.unit.loaded
        )
        self.declaring = self._find_declaring()
        helpers = {node for facts in self.facts.values() for node in facts.helpers}
        for frame in modules:
            self._sort_calls(frame.module, helpers)
            self._find_lambdas_by_name(frame.module)
            self._find_loop_bodies(frame.module)

    def _find_declaring(self) -> set[Frame]:
        frames: set[Frame] = set()
        pending = list(self.world.machine.effects[Effect.DECLARES])
        while pending:
            frame, node = pending.pop()
            if frame not in self.loading:
                continue
            if not frame.is_synthetic:
                self.facts[frame.module].declaring.add(node)
            if frame in frames:
                continue
            frames.add(frame)
            pending += frame.callers
            function = frame.function
            while function:
                self.facts[frame.module].helpers.add(function)
                function = owner_of(function)
        return frames

    def _sort_calls(self, module: Module, helpers: set[Node]) -> None:
        machine, facts = self.world.machine, self.facts[module]
        for call in (call for calls in module.names.calls.values() for call in calls):
            callees = list(machine.callees.get(call, ()))
            if not callees or call.kind not in CALLS:
                continue
            is_infra = all(isinstance(each, Infra) for each in callees)
            if callees == [Atom.LAMBDA]:
                facts.lambdas.add(call)
            elif is_infra and call in machine.like_lambda:
                facts.lambdas.add(call)
                facts.like_lambda.add(call)
            elif callees == [Atom.MAKER]:
                facts.makers.add(call)
            elif all(map(_is_grant, callees)):
                facts.grants.add(call)
            elif all(isinstance(each, (Builtin, Method)) for each in callees):
                facts.of_builtins.add(call)
            elif _are_helpers(callees, helpers):
                facts.of_helpers.add(call)

    def _find_lambdas_by_name(self, module: Module) -> None:
        origins = self.world.origins
        for binding in module.interface.imports:
            imported = origins.of_binding(module.path, binding)
            if not (imported.is_lambda or imported.is_namespace):
                continue
            for chain in map(module.chain, binding.references):
                origin, names = imported, chain.names
                while names and origin.is_namespace:
                    origin, names = origins.member(origin, names[0]), names[1:]
                if chain.call and origin.is_lambda and not names:
                    self.facts[module].lambdas.add(chain.call)

    def _find_loop_bodies(self, module: Module) -> None:
        """The callback of an inline `forEach` is divided into statements, as a loop's body is."""
        facts = self.facts[module]
        for function in module.names.functions:
            if is_loop_body(module.syntax, function) and function in self.world.calls.entered:
                owner = owner_of(function)
                if owner is None or owner in facts.helpers:
                    facts.helpers.add(function)


def called_from(frames: Iterable[Frame]) -> set[Frame]:
    pending = list(frames)
    found = set(pending)
    while pending:
        for _, callee in pending.pop().calls:
            if callee not in found:
                found.add(callee)
                pending.append(callee)
    return found


def _is_grant(callee: Value) -> bool:
    return isinstance(callee, Infra) and callee.member in AWS.grant_methods


def _are_helpers(callees: list[Value], helpers: set[Node]) -> bool:
    """A class counts through its constructors, which are among the callees too."""
    functions = [
        each for each in callees if not (isinstance(each, Obj) and each.kind is Kind.CLASS)
    ]
    return bool(functions) and all(
        isinstance(each, Obj) and each.code is not None and each.code.node in helpers
        for each in functions
    )
