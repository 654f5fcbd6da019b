"""Runs a module's top level abstractly, to see which calls declare functions and make handlers.

It follows each call with its own arguments, so a general helper that declares a function for one
caller is still an ordinary effect for the next. Past its budget it knows nothing, which is safe:
the call is then kept in the bundle, and a `lambda()` that was never reached is reported.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator

from notation_core.compiler.link.origins import Origin, Origins
from notation_core.compiler.link.values import (
    NOTHING,
    Atom,
    Call,
    Closure,
    Frame,
    Record,
    Run,
    Values,
)
from notation_core.compiler.parse.access import (
    MEMBERS,
    arguments_of,
    callee_of,
    member_name,
    parameters_of,
    property_name,
    root_of,
    unwrap,
)
from notation_core.compiler.parse.module import Module
from notation_core.compiler.parse.scopes import Binding
from notation_core.compiler.parse.syntax import CALLS, CLASSES, FUNCTIONS, Node
from notation_core.compiler.provider import HANDLER_KINDS, LAMBDA, RUNTIME_CODE

_MAX_DEPTH = 96
_STEPS_PER_CALL = 50_000
_CALLABLE = (Atom.LAMBDA, Atom.OTHER_FACTORY, Atom.MAKER)
_TRANSFORMS = ("flatMap", "map", "then")
_PASSING_ON = {
    "array": None,
    "await_expression": None,
    "spread_element": None,
    "sequence_expression": None,
    "assignment_expression": ("right",),
    "ternary_expression": ("consequence", "alternative"),
}


def _union(sets: Iterable[Values]) -> Values:
    return NOTHING.union(*sets)


class Interpreter:
    def __init__(self, origins: Origins) -> None:
        self.origins = origins
        self._frames: dict[Hashable, Frame] = {}
        self._runs: dict[Hashable, Run] = {}
        self._running: set[Node] = set()
        self._depth = self._steps = 0

    def module_frame(self, module: Module) -> Frame:
        if module not in self._frames:
            self._frames[module] = Frame(module)
        return self._frames[module]

    def load(self, module: Module) -> Run:
        return self._execute(self.module_frame(module), None, Run())

    def without_context(self, module: Module, node: Node) -> Values:
        """What `node` is whoever called the function around it."""
        return self.value(node, self.module_frame(module))

    def value(self, node: Node, frame: Frame) -> Values:
        self._steps = self._steps + 1 if self._depth else 0
        if self._depth >= _MAX_DEPTH or self._steps >= _STEPS_PER_CALL:
            return NOTHING
        self._depth += 1
        found = self._evaluate(unwrap(node), frame)
        self._depth -= 1
        return found

    def _evaluate(self, node: Node, frame: Frame) -> Values:
        kind = node.kind
        if node.binding:
            return self._binding(node.binding, frame)
        if kind in CALLS:
            return self._call(node, frame).result
        if kind in MEMBERS:
            name = member_name(frame.module.syntax, node)
            return self._members(self.value(node["object"], frame), name)
        if kind in FUNCTIONS:
            this = frame.this if kind == "arrow_function" else NOTHING
            return frozenset({Closure(node, frame, this)})
        if kind == "object" or kind in CLASSES:
            return frozenset({Record(node, frame)})
        if kind == "this":
            return frame.this
        if kind in _PASSING_ON or (kind == "binary_expression" and node.words[0] in "&& || ??"):
            fields = _PASSING_ON.get(kind)
            parts = [each for each in node.children if not fields or each.field in fields]
            return _union([self.value(part, frame) for part in parts])
        return NOTHING

    def _binding(self, binding: Binding, frame: Frame) -> Values:
        home: Frame | None = frame
        while home and home.function is not binding.owner:
            home = home.parent
        if home is None:
            blank = Frame(frame.module, binding.owner, self.module_frame(frame.module))
            home = self._frames.setdefault(binding.owner, blank)
        if binding not in home.known:
            home.known[binding] = NOTHING  # What a cycle comes to.
            home.known[binding] = _union(list(self._sources(binding, home)))
        return home.known[binding]

    def _sources(self, binding: Binding, frame: Frame) -> Iterator[Values]:
        if binding.kind == "import":
            yield self.of_origin(self.origins.of_binding(frame.module.path, binding))
            return
        for name in binding.declarations:
            yield self._assigned(name, frame)
        for write in frame.module.writes_to.get(binding, ()):
            if write.mutates:
                yield _union([self.value(each, frame) for each in write.values])
            else:
                yield self._assigned(write.target, frame)

    def of_origin(self, origin: Origin) -> Values:
        if origin.is_namespace:
            return frozenset({origin._replace(trail=())})
        if origin.kind == "infra":
            # Of all that infra exports, only a helper can declare something for a runtime module.
            inner = self.of_origin(self.origins.of_export(origin.path, origin.name))
            return frozenset(each for each in inner if isinstance(each, Closure))
        if origin.kind == "sdk" and origin.path not in RUNTIME_CODE:
            is_lambda = (origin.path, origin.name) == LAMBDA
            return frozenset({Atom.LAMBDA if is_lambda else Atom.OTHER_FACTORY})
        if origin.binding is None:
            return NOTHING
        module = self.origins.program.sources[origin.path].module
        return self.without_context(module, origin.binding.declarations[0])

    def _assigned(self, target: Node, frame: Frame) -> Values:
        """The value that reaches a name in a declaration, a pattern or a parameter."""
        if target.kind == "export_statement":
            return self.value(target["value"], frame)
        if target.field == "name" and (target.parent.kind in FUNCTIONS | CLASSES):
            return self._evaluate(target.parent, frame)
        steps: list[Node] = []
        while target.parent.kind.endswith("pattern"):
            steps.append(target)
            target = target.parent
        holder = target.parent
        source = holder.get("value") or holder.get("right")
        found = self.value(source, frame) if source else NOTHING
        if frame.function and (holder is frame.function or holder.parent.parent is frame.function):
            parameters = parameters_of(frame.function)
            for at, parameter in enumerate(parameters):
                if parameter is target or parameter is holder:
                    last = None if target.kind == "rest_pattern" else at + 1
                    found |= _union(frame.arguments[at:last])
        for step in reversed(steps):
            if step.parent.kind == "object_pattern" and step.kind != "rest_pattern":
                found = self._members(found, property_name(frame.module.syntax, step))
            elif step.parent.kind.endswith("assignment_pattern"):
                found |= self.value(step.parent["right"], frame)
        return found

    def _members(self, holders: Values, name: str | None) -> Values:
        """`name` is None if it is computed."""
        name = None if name and name.isdigit() else name
        return _union([frozenset(self._member(holder, name)) for holder in holders])

    def _member(self, holder: Hashable, name: str | None) -> Iterator[Hashable]:
        if isinstance(holder, Origin):
            if name:
                yield from self.of_origin(self.origins.member(holder, name))
        elif isinstance(holder, Record):
            found = list(self._properties(holder, name, frozenset({holder})))
            yield from _union(found)
            if name is None or not found:
                yield holder
        elif holder is Atom.DECLARED and name == "handle":
            yield Atom.HANDLE
        elif holder is Atom.HANDLE and (name is None or name in HANDLER_KINDS):
            yield from (Atom.MAKER,) if name else (Atom.MAKER, holder)
        elif name is None or not (isinstance(holder, Closure) or holder in _CALLABLE):
            yield holder

    def _properties(self, record: Record, name: str | None, this: Values) -> Iterator[Values]:
        frame, is_class = record.frame, record.node.kind != "object"
        if record.node in self._running or self._depth >= _MAX_DEPTH:
            return
        for entry in (record.node["body"] if is_class else record.node).children:
            if is_class and ("static" in entry.words) != (record.arguments is None):
                continue
            own = property_name(frame.module.syntax, entry)
            if entry.kind == "spread_element":
                spread = self._inherited(record, entry.children[0], name, this)
                yield from filter(None, spread)
            elif is_class and own == "constructor":
                yield from self._set_by_constructor(entry, record, name, this)
            elif own == name or None in (own, name):
                yield self._property(entry, frame, this)
        for parent in _heritage(record.node):
            yield from self._inherited(record, parent, name, this)

    def _inherited(
        self, heir: Record, source: Node, name: str | None, this: Values
    ) -> list[Values]:
        self._running.add(heir.node)
        self._depth += 1
        found: list[Values] = []
        for each in self.value(source, heir.frame):
            if isinstance(each, Record):
                arguments = each.arguments if heir.node.kind == "object" else heir.arguments
                found += self._properties(Record(each.node, each.frame, arguments), name, this)
            else:
                found.append(frozenset(self._member(each, name)) - {each})
        self._depth -= 1
        self._running.discard(heir.node)
        return found

    def _property(self, entry: Node, frame: Frame, this: Values) -> Values:
        if entry.kind == "method_definition":
            method = Closure(entry, frame, this)
            return self._run(method, ()).result if "get" in entry.words else frozenset({method})
        if entry.kind == "public_field_definition" and "static" not in entry.words:
            return self._run(Closure(entry, frame, this), ()).result
        value = entry if entry.binding else entry.get("value")
        return self.value(value, frame) if value else NOTHING

    def _set_by_constructor(
        self, constructor: Node, record: Record, name: str | None, this: Values
    ) -> Iterator[Values]:
        module = record.frame.module
        frame = Frame(module, constructor, record.frame, record.arguments or (), this)
        frame = self._frames.setdefault((record, this), frame)
        for parameter in filter(is_parameter_property, parameters_of(constructor)):
            if name in (None, module.syntax.of(parameter["pattern"])):
                yield self.value(parameter["pattern"], frame)
        for write in module.writes:
            sets_member = write.owner is constructor and write.target.kind == "this"
            holder = write.target.parent
            if sets_member and write.values and holder.kind in MEMBERS:
                own = member_name(module.syntax, holder)
                yield from [self.value(write.values[0], frame)] if name in (None, own) else []

    def _call(self, node: Node, frame: Frame) -> Call:
        if node in frame.calls:
            return frame.calls[node]
        call = frame.calls[node] = Call(node=node)
        callee = callee_of(node)
        if callee.kind == "import":
            return call
        call.callees = self.value(callee, frame)
        is_new = node.kind == "new_expression"
        targets = [
            each
            for each in call.callees
            if each in _CALLABLE or isinstance(each, Closure) or (is_new and _is_class(each))
        ]
        if targets and all(each in _CALLABLE for each in targets):
            arguments: tuple[Values, ...] = ()
        else:
            arguments = tuple([self.value(each, frame) for each in arguments_of(node)])
        for target in targets:
            self._invoke(call, target, arguments)
        if not targets:
            self._invoke_unknown(call, callee, frame, arguments)
        return call

    def _invoke(self, call: Call, target: Hashable, arguments: tuple[Values, ...]) -> None:
        if isinstance(target, Closure):
            run = self._run(target, arguments)
            call.include(run)
            call.result |= run.result
        elif isinstance(target, Record):
            instance = frozenset({Record(target.node, target.frame, arguments)})
            call.result |= instance
            for initialiser in self._initialisers(target, instance):
                call.include(self._run(initialiser, arguments))
        else:
            call.declares = True
            call.makes_handler |= target is Atom.MAKER
            if target is not Atom.OTHER_FACTORY:
                call.result |= {Atom.DECLARED if target is Atom.LAMBDA else Atom.HANDLER}

    def _initialisers(self, cls: Record, instance: Values) -> Iterator[Closure]:
        lineage = [cls]
        for each in lineage:
            for entry in each.node["body"].children:
                is_field = entry.kind == "public_field_definition" and "static" not in entry.words
                if is_field or property_name(each.frame.module.syntax, entry) == "constructor":
                    yield Closure(entry, each.frame, instance)
            for parent in _union([self.value(node, each.frame) for node in _heritage(each.node)]):
                if isinstance(parent, Record) and _is_class(parent) and parent not in lineage:
                    lineage.append(parent)

    def _invoke_unknown(
        self, call: Call, callee: Node, frame: Frame, arguments: tuple[Values, ...]
    ) -> None:
        """A built-in or a package may call its callbacks, and return what it was given."""
        is_method = callee.kind in MEMBERS
        method = member_name(frame.module.syntax, callee) if is_method else None
        receiver = self.value(callee["object"], frame) if is_method else NOTHING
        given = _union(arguments)
        if root_of(callee).kind == "identifier" and root_of(callee).binding is None:
            receiver |= self._members(given, None) if method in ("entries", "values") else given
        called = receiver if method in ("apply", "call") else given
        passed = (receiver | given) - called
        for callback in called:
            if isinstance(callback, Closure) or callback in _CALLABLE:
                self._invoke(call, callback, (passed, passed))
        if method not in _TRANSFORMS:
            call.result |= receiver | (call.callees - {Atom.HANDLER})

    def _run(self, closure: Closure, arguments: tuple[Values, ...]) -> Run:
        function, key = closure.node, (closure, arguments)
        if key in self._runs or function in self._running or self._depth >= _MAX_DEPTH:
            return self._runs.get(key) or Run()
        frame = Frame(closure.frame.module, function, closure.frame, arguments, closure.this)
        self._running.add(function)
        self._depth += 1
        run = self._execute(frame, function, Run(frame=frame))
        run.result = _union([self.value(each, frame) for each in _returned(function)])
        self._depth -= 1
        self._running.discard(function)
        self._runs[key] = run
        return run

    def _execute(self, frame: Frame, function: Node | None, run: Run) -> Run:
        inert: list[Node] = []
        for node in frame.module.names.calls.get(function, ()):
            inert = [given for given in inert if given.end > node.start]
            if any(given.holds(node) for given in inert):
                continue
            self.value(node, frame)
            call = frame.calls.get(node)
            if call:
                run.include(call)
                if is_maker_call(call) and (given := node.get("arguments")):
                    inert.append(given)
        return run


def is_maker_call(call: Call) -> bool:
    return call.callees - {Atom.HANDLE} == {Atom.MAKER}


def is_parameter_property(parameter: Node) -> bool:
    modifiers = ("accessibility_modifier", "override_modifier")
    return "readonly" in parameter.words or any(c.kind in modifiers for c in parameter.children)


def _is_class(value: Hashable) -> bool:
    return isinstance(value, Record) and value.node.kind != "object" and value.arguments is None


def _heritage(node: Node) -> list[Node]:
    clauses = (each.children for each in node.children if each.kind == "class_heritage")
    return [clause["value"] for each in clauses for clause in each if clause.get("value")]


def _returned(function: Node) -> list[Node]:
    body = function.get("body") or function.get("value")
    if body is None or body.kind != "statement_block":
        return [body] if body else []
    nodes = body.walk(stop_at=FUNCTIONS | {"expression_statement", "lexical_declaration"})
    return [node.children[0] for node in nodes if node.kind == "return_statement" and node.children]
