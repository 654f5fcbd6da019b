"""Conditions that only choose between `lambda()` calls.

With their settings gone those calls are all alike, so a bundle keeps the first and no condition.
"""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from notation_core.builder.compiler.link.facts import Findings, called_from
from notation_core.builder.compiler.link.heap import (
    Cell,
    Certainty,
    Effect,
    Frame,
    Kind,
    Obj,
    Place,
)
from notation_core.builder.compiler.parse.access import destructured, unwrap, wrapped
from notation_core.builder.compiler.parse.formatting import statements_of
from notation_core.builder.compiler.parse.module import Module
from notation_core.builder.compiler.parse.scopes import Binding, declared_by, is_deferred, owner_of
from notation_core.builder.compiler.parse.syntax import CALLS, WRAPPERS, Node

_BRANCHING = ("if_statement", "switch_statement")
_GROUPING = ("else_clause", "statement_block", "switch_body", "switch_case", "switch_default")
_NEUTRAL = ("break_statement", "empty_statement")


class Choice(NamedTuple):
    start: int
    end: int
    kept: Node


class _Outcomes(NamedTuple):
    """What some code comes to, if all that it does is declare a function."""

    # The first call that it may make, or the statement of that call.
    first: Node | None = None
    # What its statements do with the result: assign it to this, or else return it.
    target: Binding | None = None
    # Whether it never ends without a function.
    is_total: bool = False
    makes_handler: bool = False
    has_locals: bool = False


def find_choices(findings: Findings, module: Module) -> list[Choice]:
    if not findings.facts[module].declaring:
        return []
    return _Finder(findings, module).run()


class _Finder:
    def __init__(self, findings: Findings, module: Module) -> None:
        self.findings, self.module, self.facts = findings, module, findings.facts[module]
        self.machine = findings.world.machine
        # None for code that does more than choose.
        self.outcomes: dict[Node, _Outcomes | None] = {}
        self._sorted_events: dict[Frame, tuple[list[int], list[tuple[Node, Cell | Frame]]]] = {}

    def run(self) -> list[Choice]:
        around = self._code_around_calls()
        if not any(map(_is_conditional, around)):
            return []
        for node in reversed(around):
            self.outcomes[node] = self._outcomes_of(node)
        found: list[Choice] = []
        for node in around:
            if found and node.start < found[-1].end and not self._is_kept(found[-1], node):
                continue
            for choice in self._choices_at(node):
                if self._changes_nothing(choice, node):
                    found.append(choice)
                    break
        return found

    def _is_kept(self, choice: Choice, node: Node) -> bool:
        return node.start < choice.start or (choice.kept.holds(node) and node is not choice.kept)

    def _code_around_calls(self) -> list[Node]:
        """Each declaring call and all that holds it, from the outside in."""
        found: dict[Node, int] = {}
        for call in self.facts.declaring:
            path = []
            node = call
            while node.kind != "program" and node not in found:
                path.append(node)
                node = node.parent
            depth = found.get(node, 0)
            for each in reversed(path):
                depth = found[each] = depth + 1
        return sorted(found, key=lambda node: (node.start, found[node]))

    def _outcomes_of(self, node: Node) -> _Outcomes | None:
        if node in self.outcomes:
            return self.outcomes[node]
        if node.kind in CALLS:
            return self._of_call(node)
        if node.kind in WRAPPERS:
            return self.outcomes.get(node.children[0])
        if node.kind == "ternary_expression":
            return _either([self._of_value(node[each]) for each in ("consequence", "alternative")])
        if node.kind == "binary_expression" and node.words[0] == "&&":
            return _either([self._of_value(node["right"]), _Outcomes()])
        return self._of_statement(node)

    def _of_value(self, node: Node) -> _Outcomes | None:
        return (
            _Outcomes() if unwrap(node).kind in ("null", "undefined") else self.outcomes.get(node)
        )

    def _of_call(self, call: Node) -> _Outcomes | None:
        if call in self.facts.makers:
            # If a handler is deployed then it was made, so whether to make it is a choice too.
            return _Outcomes(call, is_total=True, makes_handler=True)
        if call in self.facts.lambdas or (call in self.facts.of_helpers and self._is_plain(call)):
            return _Outcomes(call, is_total=True)
        return None

    def _is_plain(self, call: Node) -> bool:
        """Whether the helpers give the function and no more, and only prepare its settings."""
        callees = [callee for frame in self._frames(call) for callee in self._callees(frame, call)]
        for callee in callees:
            results = callee.result.values
            if not all(isinstance(each, Obj) and each.kind is Kind.DECLARED for each in results):
                return False
        for frame in called_from(callees) & self.findings.declaring:
            if not frame.is_synthetic and not all(map(_is_excused, self._loud_nodes(frame))):
                return False
        return bool(callees)

    def _loud_nodes(self, frame: Frame) -> Iterator[Node]:
        loud = self._loud_places
        yield from loud.get(frame, ())
        for node, callee in frame.calls:
            if callee not in self.findings.declaring and not called_from([callee]).isdisjoint(loud):
                yield node

    @cached_property
    def _loud_places(self) -> dict[Frame, list[Node]]:
        found: dict[Frame, list[Node]] = {}
        for frame, node in self.machine.effects[Effect.LOUD]:
            found.setdefault(frame, []).append(node)
        return found

    def _of_statement(self, node: Node) -> _Outcomes | None:
        if node.kind in _NEUTRAL:
            return _Outcomes()
        if node.kind == "throw_statement":
            return _Outcomes(is_total=True)
        if node.kind == "lexical_declaration":
            is_used = all(each.references for each in declared_by(node))
            is_local = is_used and node not in self.outcomes and not self._declares(node)
            return _Outcomes(has_locals=True) if is_local else None
        if node.kind in _BRANCHING or node.kind in _GROUPING:
            return self._of_group(node)
        value = unwrap(node.children[0]) if node.children else node
        if node.kind == "return_statement":
            return self._as_statement(node, self.outcomes.get(value), None)
        if node.kind != "expression_statement" or value.kind != "assignment_expression":
            return None
        target = value["left"].binding
        return (
            self._as_statement(node, self.outcomes.get(value["right"]), target) if target else None
        )

    def _declares(self, statement: Node) -> bool:
        return any(each in self.outcomes for each in statement.children)

    def _as_statement(
        self, statement: Node, value: _Outcomes | None, target: Binding | None
    ) -> _Outcomes | None:
        if value is None or value.makes_handler or not value.is_total:
            return None
        return _Outcomes(statement, target, is_total=True)

    def _of_group(self, node: Node) -> _Outcomes | None:
        inner = [each for each in node.children if each.field not in ("condition", "value")]
        if node.kind != "switch_body" and len(inner) > 1 and node.kind != "if_statement":
            return _in_turn([self._inner_outcomes(each) for each in inner])
        branches = [
            self._inner_outcomes(each) for each in inner if each.children or not _is_case(each)
        ]
        has_fallback = any(each.kind in ("else_clause", "switch_default") for each in inner)
        if node.kind in ("if_statement", "switch_body") and not has_fallback:
            branches.append(_Outcomes())
        return _either(branches)

    def _inner_outcomes(self, node: Node) -> _Outcomes | None:
        """A branch with no declaring call may still do nothing else, such as throw."""
        if node in self.outcomes:
            return self.outcomes[node]
        for each in reversed(list(node.walk(stop_at=_SIMPLE_STATEMENTS))):
            if each.kind in _BRANCHING or each.kind in _GROUPING or each.kind in _SIMPLE_STATEMENTS:
                self.outcomes[each] = self._of_statement(each)
        return self.outcomes.get(node)

    def _choices_at(self, node: Node) -> Iterator[Choice]:
        outcomes = self.outcomes[node]
        if node.kind == "statement_block" and is_deferred(node.parent):
            yield from self._early_returns(statements_of(node))
        if outcomes is None or outcomes.first is None or not _is_conditional(node):
            return
        if node.kind in _BRANCHING:
            is_unseen = outcomes.target and (outcomes.is_total or self._is_unseen(outcomes.target))
            if is_unseen and self._can_lose_locals(outcomes):
                yield Choice(node.start, node.end, outcomes.first)
        elif outcomes.is_total or self._result_is_unseen(wrapped(node)):
            yield Choice(node.start, node.end, outcomes.first)

    def _early_returns(self, body: list[Node]) -> Iterator[Choice]:
        """The longest end of a function's body that starts with a condition and only chooses."""
        longest, rest = None, _Outcomes()
        for statement in reversed(body):
            combined = _in_turn([self._inner_outcomes(statement), rest])
            if combined is None or combined.target:
                break
            rest = combined
            if statement.kind in _BRANCHING and rest.first and rest.is_total:
                longest = Choice(statement.start, body[-1].end, rest.first), rest
        if longest and self._can_lose_locals(longest[1]):
            yield longest[0]

    def _can_lose_locals(self, outcomes: _Outcomes) -> bool:
        """A helper's arguments might still name them."""
        assert outcomes.first
        value = unwrap(outcomes.first.children[0])
        return not outcomes.has_locals or unwrap(value.get("right") or value) in self.facts.lambdas

    def _result_is_unseen(self, expression: Node) -> bool:
        holder = expression.parent
        if holder.kind == "variable_declarator" and holder["name"].binding:
            return self._is_unseen(holder["name"].binding)
        return holder.kind in ("export_statement", "expression_statement")

    def _is_unseen(self, binding: Binding | None) -> bool:
        """Whether no code asks if it has a value, but to make a handler."""
        assert binding
        importers = self.findings.world.origins.importers.get(binding, [])
        names = [(self.module, binding), *((source.module, own) for source, own in importers)]
        return all(
            self._only_makes_handlers(module, reference)
            for module, name in names
            for reference in name.references
        )

    def _only_makes_handlers(self, module: Module, reference: Node) -> bool:
        chain, outer = module.chain(reference), wrapped(reference)
        if chain.names[:1] == ("handle",):
            is_optional = chain.nodes[1].get("optional_chain") is not None
            return not is_optional or chain.call in self.findings.facts[module].makers
        if outer.parent.kind == "assignment_expression":
            return outer.field == "left"
        if _is_conditional(outer.parent) and outer.field in ("condition", "left"):
            outcome = outer.parent.get("consequence") or outer.parent["right"]
            return unwrap(outcome) in self.findings.facts[module].makers
        return not chain.names and destructured(module.syntax, chain) is not None

    def _frames(self, node: Node) -> list[Frame]:
        return self._frames_by_function.get(owner_of(node), [])

    @cached_property
    def _frames_by_function(self) -> dict[Node | None, list[Frame]]:
        found: dict[Node | None, list[Frame]] = {}
        for frame in self.machine.frames:
            if frame.module is self.module and not frame.is_synthetic:
                found.setdefault(frame.function, []).append(frame)
        return found

    def _callees(self, frame: Frame, call: Node) -> list[Frame]:
        events = self._events(frame, call.start, call.start + 1)
        return [each for node, each in events if node is call and isinstance(each, Frame)]

    def _events(self, frame: Frame, start: int, end: int) -> list[tuple[Node, Cell | Frame]]:
        """The frame's writes and calls that start in that span."""
        if frame not in self._sorted_events:
            events: list[tuple[Node, Cell | Frame]] = [*frame.writes, *frame.calls]
            events.sort(key=lambda event: event[0].start)
            self._sorted_events[frame] = [node.start for node, _ in events], events
        starts, events = self._sorted_events[frame]
        return events[bisect_left(starts, start) : bisect_left(starts, end)]

    def _changes_nothing(self, choice: Choice, node: Node) -> bool:
        """Whether the conditions and the branches write only to what they themselves make."""
        outcomes = self.outcomes.get(node)
        for frame in self._frames(choice.kept):
            events = [
                (at, each)
                for at, each in self._events(frame, choice.start, choice.end)
                if not self._is_in_settings(frame.module, at)
            ]
            inner = called_from(each for _, each in events if isinstance(each, Frame))
            writes = [(Place(frame, at), each) for at, each in events if isinstance(each, Cell)]
            writes += [(Place(each, at), cell) for each in inner for at, cell in each.writes]
            assigned = outcomes and outcomes.target and frame.variable(outcomes.target)
            for place, cell in writes:
                is_made_here = (
                    cell.node is not None and choice.start <= cell.node.start < choice.end
                )
                if cell is assigned or cell.home in inner or (cell.home is frame and is_made_here):
                    continue
                is_guess = (
                    cell.writes[place] is Certainty.GUESSED and cell is not self.machine.ambient
                )
                if not is_guess and not self._is_in_settings(place.frame.module, place.node):
                    return False
        return True

    def _is_in_settings(self, module: Module, node: Node) -> bool:
        lambdas = self.findings.facts[module].lambdas
        while not node.kind.endswith(("_statement", "program")):
            if node.field == "arguments" and node.parent in lambdas:
                return True
            node = node.parent
        return False


_SIMPLE_STATEMENTS = frozenset(
    {
        *_NEUTRAL,
        "expression_statement",
        "lexical_declaration",
        "return_statement",
        "throw_statement",
    }
)


def _is_case(node: Node) -> bool:
    return node.kind in ("switch_case", "switch_default")


def _is_conditional(node: Node) -> bool:
    if node.kind == "binary_expression":
        return node.words[0] == "&&"
    return node.kind == "ternary_expression" or node.kind in _BRANCHING


def _is_excused(loud: Node) -> bool:
    """Whether it is in a setting, or in a declaration for one, and so may leave with it."""
    while not loud.kind.endswith(("_statement", "_declaration")) and not is_deferred(loud):
        loud = loud.parent
    if loud.kind == "lexical_declaration":
        return all(binding.references for binding in declared_by(loud))
    return loud.kind == "return_statement" or is_deferred(loud)


def _combined(several: list[_Outcomes | None], is_total: bool) -> _Outcomes | None:
    known = [each for each in several if each is not None]
    declaring = [each for each in known if each.first]
    makes_handler = any(each.makes_handler for each in declaring)
    if len(known) < len(several) or (makes_handler and len(declaring) > 1):
        return None
    if len({each.target for each in declaring}) > 1:
        return None
    first = declaring[0] if declaring else _Outcomes()
    return first._replace(is_total=is_total, has_locals=any(each.has_locals for each in known))


def _either(branches: list[_Outcomes | None]) -> _Outcomes | None:
    return _combined(branches, bool(branches) and all(each and each.is_total for each in branches))


def _in_turn(statements: list[_Outcomes | None]) -> _Outcomes | None:
    return _combined(statements, any(each and each.is_total for each in statements))
