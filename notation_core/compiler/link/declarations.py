"""What the interpreter found, as facts about each module's calls."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from notation_core.compiler.link.interpreter import Interpreter, is_maker_call
from notation_core.compiler.link.origins import Origins
from notation_core.compiler.link.values import Atom, Call, Closure, Record, Run
from notation_core.compiler.parse.access import callee_of, property_name
from notation_core.compiler.parse.module import Module
from notation_core.compiler.parse.scopes import Binding, owner_of
from notation_core.compiler.parse.syntax import FUNCTIONS, Node
from notation_core.compiler.parse.updates import is_only_update


@dataclass
class Facts:
    # Calls that are always of `lambda`, whether or not anything reaches them.
    lambdas: set[Node] = field(default_factory=set)
    # Calls that are always of `handle.apiRequest` or the like.
    makers: set[Node] = field(default_factory=set)
    # Calls that reach a factory or a maker while the modules load, and those that reach a maker.
    declaring: set[Node] = field(default_factory=set)
    making: set[Node] = field(default_factory=set)
    # Declaring calls that do nothing else.
    plain: set[Node] = field(default_factory=set)
    # The functions that such calls pass through, and the functions around those.
    helpers: set[Node] = field(default_factory=set)
    # The helpers that a call always goes to.
    callees: dict[Node, list[tuple[Module, Node]]] = field(default_factory=dict)
    # Exported bindings that may be a handler or a function.
    derived: set[Binding] = field(default_factory=set)


def find_declarations(origins: Origins, paths: Iterable[str]) -> dict[str, Facts]:
    """Loads the modules at `paths`. The result has empty facts for any module that it is asked."""
    interpreter = Interpreter(origins)
    facts: dict[str, Facts] = defaultdict(Facts)
    calls: dict[tuple[Module, Node], list[Call]] = {}
    seen: set[Run] = set()
    for path in paths:
        module = origins.program.sources[path].module
        _collect(module, interpreter.load(module), seen, calls, facts)
        _find_static(interpreter, module, facts[path])
    for (module, node), runs in calls.items():
        own = facts[module.path]
        if any(run.declares for run in runs):
            own.declaring.add(node)
        if any(run.makes_handler for run in runs):
            own.making.add(node)
        if all(map(is_maker_call, runs)):
            own.makers.add(node)
        if node in own.declaring and all(map(_is_plain, runs)):
            own.plain.add(node)
        if node in own.declaring or any(_reaches_helper(run, facts) for run in runs):
            _find_callees(interpreter, module, node, runs, facts)
    return facts


def _collect(
    module: Module,
    top: Run,
    seen: set[Run],
    calls: dict[tuple[Module, Node], list[Call]],
    facts: dict[str, Facts],
) -> None:
    pending = [(module, top)]
    while pending:
        module, run = pending.pop()
        if run.frame:
            module, function = run.frame.module, run.frame.function
            while function and run.declares:
                facts[module.path].helpers.add(function)
                function = owner_of(function)
        elif isinstance(run, Call) and run.node:
            calls.setdefault((module, run.node), []).append(run)
        pending += [(module, inner) for inner in run.inner if inner not in seen]
        seen.update(run.inner)


def _find_static(interpreter: Interpreter, module: Module, facts: Facts) -> None:
    for binding, imported in module.interface.imports.items():
        for reference in binding.references if imported.request.attribute == "infra" else ():
            call = module.chain(reference).call
            if call and interpreter.without_context(module, callee_of(call)) == {Atom.LAMBDA}:
                facts.lambdas.add(call)
    for export in module.interface.exports.values():
        if isinstance(export.value, Binding) and export.value.kind != "import":
            values = interpreter.without_context(module, export.value.declarations[0])
            if values & {Atom.DECLARED, Atom.HANDLER}:
                facts.derived.add(export.value)


def _reaches_helper(call: Call, facts: dict[str, Facts]) -> bool:
    frames = (run.frame for run in call.inner if run.frame)
    return any(frame.function in facts[frame.module.path].helpers for frame in frames)


def _find_callees(
    interpreter: Interpreter, module: Module, call: Node, runs: list[Call], facts: dict[str, Facts]
) -> None:
    """A callee that comes from a parameter is left alone: a handler may pass another one."""
    static = interpreter.without_context(module, callee_of(call))
    if static == {Atom.LAMBDA} and all(run.callees == static for run in runs):
        facts[module.path].lambdas.add(call)
    found = {_function_of(each) for each in static}
    infra = interpreter.origins.program.infra
    if found and all(each and each[0].path in infra for each in found):
        # Infra's helper cannot go into a bundle, where it is `lambda` by another name.
        is_lambda = call in facts[module.path].plain and all(run.result for run in runs)
        facts[module.path].lambdas.update([call] if is_lambda else [])
        return
    if any({_function_of(each) for each in run.callees} != found for run in runs):
        return
    helpers = [each for each in found if each and each[1] in facts[each[0].path].helpers]
    if helpers and len(helpers) == len(found):
        helpers.sort(key=lambda each: (each[0].path, each[1].start))
        facts[module.path].callees[call] = helpers


def _function_of(value: object) -> tuple[Module, Node] | None:
    if isinstance(value, Closure):
        return value.frame.module, value.node
    if isinstance(value, Record) and value.node.kind != "object":
        for entry in value.node["body"].children:
            if property_name(value.frame.module.syntax, entry) == "constructor":
                return value.frame.module, entry
    return None


def _is_plain(call: Call) -> bool:
    """Whether the call gives at most the function, and its helpers only prepare the settings."""
    if call.makes_handler or call.result - {Atom.DECLARED}:
        return False
    pending: list[Run] = [call]
    seen = set()
    while pending:
        run = pending.pop()
        if run.frame and run.frame.function and _has_effects(run, run.frame.function):
            return False
        pending += [inner for inner in run.inner if inner.declares and inner not in seen]
        seen.update(run.inner)
    return True


def _has_effects(body: Run, function: Node) -> bool:
    assert body.frame
    module = body.frame.module
    declaring = {each.node for each in body.inner if isinstance(each, Call) and each.declares}
    statements = (n for n in function.walk(stop_at=FUNCTIONS) if n.kind == "expression_statement")
    expressions = (each.children[0] for each in statements if each.children[0] not in declaring)
    targets = (write.target.binding for write in module.writes if write.owner is function)
    return not all(is_only_update(module.syntax, each) for each in expressions) or any(
        target is None or not function.holds(target.declarations[0]) for target in targets
    )
