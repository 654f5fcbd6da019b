"""The order of a deploy: make everything that is new, and only then take away what is old.

    prepare   what a provider wants done before any other change
    clear     delete what holds a name that a replacement needs
    apply     create, or update to what serves both the old users and the new
    retire    delete, narrow or tidy, in the reverse of the old order

A step with no ID is a barrier. Retiring waits for every other step, so any failure keeps it all.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from graphlib import CycleError, TopologicalSorter
from typing import Literal, NamedTuple

from notation_core.cloud.deploy.changes import Change
from notation_core.cloud.state.model import Record


class Step(NamedTuple):
    kind: Literal["prepare", "clear", "apply", "retire"]
    id: str = ""


Steps = dict[Step, set[Step]]
"""From each step to those that must succeed first."""

_PREPARED, _READY_TO_CLEAR, APPLIED = Step("prepare"), Step("clear"), Step("apply")


def in_the_way(changes: Mapping[str, Change], records: Mapping[str, Record]) -> set[str]:
    """What must be deleted before its successor is made, and the doomed that refer to that."""
    users = _users(records)
    found = {id for id, change in changes.items() if change.order != "create_first"}
    waiting = [id for id in found if changes[id].order == "delete_first"]
    while waiting:
        doomed = {id for id in users[waiting.pop()] if id in changes and changes[id].removes}
        waiting += doomed - found
        found |= doomed
    return found


def order_steps(
    changes: Mapping[str, Change],
    needs: Mapping[str, Collection[str]],
    records: Mapping[str, Record],
    preparations: Mapping[str, Record],
) -> Steps:
    steps: Steps = {
        Step("prepare", id): _each("prepare", preparations.keys() & record.needs)
        for id, record in preparations.items()
    }
    steps[_PREPARED] = set(steps)
    kept = [id for id, change in changes.items() if change.action != "delete"]
    steps |= {Step("apply", id): {_PREPARED, *_each("apply", needs[id])} for id in kept}
    users = _users(records)
    _add_clearing(steps, changes, needs, users)
    steps[APPLIED] = set(steps)
    retiring = {Step("retire", id): {APPLIED, *_each("retire", users[id])} for id in records}
    return steps | _without_cycles(retiring)


def _add_clearing(
    steps: Steps,
    changes: Mapping[str, Change],
    needs: Mapping[str, Collection[str]],
    users: Mapping[str, list[str]],
) -> None:
    early = {id for id, change in changes.items() if change.order != "create_first"}
    if not early:
        return
    clearing = {Step("clear", id): _each("clear", early.intersection(users[id])) for id in early}
    steps |= _without_cycles(clearing)
    replaced = sorted(id for id in early if changes[id].action == "replace")
    for id in replaced:
        steps[Step("apply", id)].add(Step("clear", id))

    # The old resource serves until all that can be done beforehand has worked.
    followers: Steps = {step: set() for step in steps}
    for step, earlier in steps.items():
        for each in earlier:
            followers[each].add(step)
    steps[_READY_TO_CLEAR] = steps.keys() - _reachable(followers, list(clearing))
    for step in clearing:
        steps[step].add(_READY_TO_CLEAR)
    for id in replaced:
        for other in _each("apply", needs[id]):
            if Step("clear", id) not in _reachable(steps, [other]):
                steps[Step("clear", id)].add(other)


def _each(kind: Literal["prepare", "clear", "apply", "retire"], ids: Iterable[str]) -> set[Step]:
    return {Step(kind, id) for id in ids}


def _users(records: Mapping[str, Record]) -> defaultdict[str, list[str]]:
    """A record does not say whether it needs a resource or the one that this has replaced."""
    by_declared_id: defaultdict[str, list[str]] = defaultdict(list)
    for record in records.values():
        by_declared_id[record.declared_id].append(record.id)
    users: defaultdict[str, list[str]] = defaultdict(list)
    for record in records.values():
        for needed in record.needs:
            for id in by_declared_id[needed]:
                users[id].append(record.id)
    return users


def _reachable(steps: Steps, starts: list[Step]) -> set[Step]:
    found = set(starts)
    while starts:
        further = steps[starts.pop()] - found
        found |= further
        starts += further
    return found


def _without_cycles(steps: Steps) -> Steps:
    """A run that stopped while it was reversing a dependency leaves both directions in state."""
    while True:
        try:
            TopologicalSorter(steps).prepare()
            return steps
        except CycleError as error:
            needed, user = error.args[1][:2]
            steps[user].remove(needed)
