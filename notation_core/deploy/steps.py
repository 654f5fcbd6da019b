"""The order in which a plan's creates, updates and deletes may run."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from graphlib import CycleError, TopologicalSorter
from typing import Literal, NamedTuple

from notation_core.deploy.changes import Change
from notation_core.state.model import Record


class Step(NamedTuple):
    kind: Literal["apply", "delete"]
    id: str


def order_steps(
    changes: Iterable[Change],
    needs: Mapping[str, Collection[str]],
    records: Mapping[str, Record],
) -> dict[Step, set[Step]]:
    """From each step to those that must succeed first."""
    actions = {change.id: change.action for change in changes}
    kept = [id for id, action in actions.items() if action != "delete"]
    steps = {Step("apply", id): {Step("apply", other) for other in needs[id]} for id in kept}
    doomed = [id for id, action in actions.items() if action in ("delete", "replace")]
    users: defaultdict[str, list[str]] = defaultdict(list)
    for record in records.values():
        for id in record.needs:
            users[id].append(record.id)

    deletes = {
        Step("delete", id): {
            Step("delete", user) for user in users[id] if actions[user] in ("delete", "replace")
        }
        for id in doomed
    }
    steps |= _without_cycles(deletes)
    replaced = [id for id in doomed if actions[id] == "replace"]
    for id in replaced:
        steps[Step("apply", id)].add(Step("delete", id))
    # Where it can, the old resource serves until everything that the new one needs is ready.
    for id in replaced:
        for other in needs[id]:
            if Step("delete", id) not in _reachable(steps, [Step("apply", other)]):
                steps[Step("delete", id)].add(Step("apply", other))

    # An orphan stays until nothing uses it, unless it stands in the way of a replacement.
    early = _reachable(steps, [Step("delete", id) for id in replaced])
    for id in doomed:
        if Step("delete", id) not in early:
            steps[Step("delete", id)] |= {
                Step("apply", user) for user in users[id] if actions[user] != "delete"
            }
    return steps


def _reachable(steps: Mapping[Step, set[Step]], starts: list[Step]) -> set[Step]:
    found = set(starts)
    while starts:
        further = steps[starts.pop()] - found
        found |= further
        starts += further
    return found


def _without_cycles(steps: dict[Step, set[Step]]) -> dict[Step, set[Step]]:
    """A run that stopped while it was reversing a dependency leaves both directions in state."""
    while True:
        try:
            TopologicalSorter(steps).prepare()
            return steps
        except CycleError as error:
            needed, user = error.args[1][:2]
            steps[user].remove(needed)
