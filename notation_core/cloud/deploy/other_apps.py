"""One app's use of what another has deployed, in the same store and the same environment.

What an app uses is in its own state, as its imports. The owner's state only names its users, so no
app reads a stranger's state. A new use is written under the owner's lock, so it cannot cross with a
deletion.
"""

from __future__ import annotations

import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from typing import Any, NamedTuple

from notation_core.cloud.deploy.notes import imports_in, is_note, offers_of, user_note, users_of
from notation_core.cloud.deploy.planner import Plan
from notation_core.cloud.deploy.resolving import Known, Resolver, serving
from notation_core.cloud.graph.encoding import decode
from notation_core.cloud.model.imports import NotDeployedError
from notation_core.cloud.model.lookups import Sensitive
from notation_core.cloud.model.values import is_known, refs_in
from notation_core.cloud.state.model import (
    Lock,
    LockedError,
    Record,
    Snapshot,
    StateKey,
    Store,
    Writer,
)
from notation_core.shared.errors import NotationError

# Another user holds the owner's lock only for a moment.
_PAUSES_SECONDS = (0.5, 1, 2, 4)


def _unmet(relies_on: Mapping[str, Any], fields: Mapping[str, Any]) -> list[str]:
    """A permission to spare does no harm, so a field that is not set always suits."""
    return [name for name, value in relies_on.items() if fields.get(name) not in (None, value)]


class _Use(NamedTuple):
    stack: str
    relies_on: Mapping[str, Any]

    def gaps(self, fields: Mapping[str, Any]) -> Iterator[str]:
        for name in _unmet(self.relies_on, fields):
            yield f"{self.stack} cannot use it with this {name} until it is deployed too"


class OtherApps:
    def __init__(self, store: Store, key: StateKey, resolver: Resolver) -> None:
        self._store, self._key, self._resolver = store, key, resolver
        self._read: dict[str, _Offered] = {}

    def look_up(self, params: Mapping[str, Any]) -> dict[str, Any]:
        """The computed fields of an `Import`."""
        stack = params["stack"]
        if stack not in self._read:
            self._read[stack] = _Offered(self._store.read(self._key_of(stack)))
        return self._read[stack].find(params, self._key_of(stack), self._resolver)

    def claim(
        self, imports: Iterable[Record], own: Snapshot, save: Callable[[list[Record]], object]
    ) -> None:
        """Saves the `imports` that are new, with each owner kept from deleting them meanwhile."""
        by_stack: defaultdict[str, list[Record]] = defaultdict(list)
        for each in imports:
            by_stack[each.params["stack"]].append(each)
        # `dev` has stand-ins, and reads no other app's state.
        for stack in sorted(by_stack.keys() & self._read.keys()):
            wanted = by_stack[stack]
            is_listed = self._key.stack in users_of(self._read[stack].snapshot)
            if is_listed and own.records and all(_is_kept(each, own) for each in wanted):
                continue
            key = self._key_of(stack)
            with self._locked(key) as write:
                now = _Offered(self._store.read(key))
                for each in wanted:
                    found = now.find(each.params, key, self._resolver)
                    if found["sources"] != each.computed["sources"]:
                        raise NotationError(f"{key} has changed since the plan. Deploy again")
                write([user_note(self._key.stack)], [], now.snapshot.identities)
                save(wanted)

    def checked(self, plan: Plan, own: Snapshot) -> Plan:
        """Raises if it deletes what the app's users use, and marks a gap in what they rely on."""
        if not plan.has_changes:
            return plan
        uses: defaultdict[str, list[_Use]] = defaultdict(list)
        for user in users_of(own):
            for each in self._imports_of(user):
                for first_id in each.computed["sources"]:
                    uses[first_id].append(_Use(user, each.params["relies_on"]))
        changes = []
        refusals: set[str] = set()
        for change in plan.changes:
            seen, users = plan.observed.get(change.id), []
            if seen and seen.exists and not seen.record.successor:
                users = uses[seen.record.first_id]
            if change.removes and not change.is_retained:
                subject = f"{change.action} {change.id} ({change.type})"
                refusals.update(f"{subject}: {each.stack} uses it" for each in users)
            elif change.action == "update":
                gaps = {gap for each in users for gap in each.gaps(plan.wanted[change.id].values)}
                change = replace(change, gaps=(*change.gaps, *sorted(gaps)))
            changes.append(change)
        if refusals:
            heading = f"other apps in {self._key.environment} use what this would delete"
            raise NotationError(
                "\n  ".join([f"{heading}, so nothing was changed:", *sorted(refusals)])
                + "\nFirst deploy them without it, or destroy them. To keep a resource whose ID "
                "has changed, set its renamedFrom"
            )
        return replace(plan, changes=tuple(changes))

    def _imports_of(self, user: str) -> list[Record]:
        """Those from this app. A deploy that made nothing has left no use behind."""
        theirs = self._store.read(self._key_of(user))
        if not theirs.lock and all(map(is_note, theirs.records.values())):
            return []
        imports = imports_in(theirs.records.values())
        return [each for each in imports if each.params["stack"] == self._key.stack]

    def _key_of(self, stack: str) -> StateKey:
        return StateKey(stack, self._key.environment)

    @contextmanager
    def _locked(self, key: StateKey) -> Iterator[Writer]:
        with ExitStack() as held:
            for pause in (*_PAUSES_SECONDS, None):
                try:
                    lock = Lock.new(f"deploy of {self._key.stack}, which uses it,")
                    write = held.enter_context(self._store.locked(key, lock))
                    break
                except LockedError:
                    if pause is None:
                        raise
                    time.sleep(pause)
            yield write


def _is_kept(wanted: Record, own: Snapshot) -> bool:
    before = own.notes.get(wanted.id)
    return before is not None and before.computed.get("sources") == wanted.computed["sources"]


class _Offered:
    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot = snapshot
        self._offers = offers_of(snapshot)
        staying = (each for each in snapshot.records.values() if each.status != "deleting")
        self._records = serving(staying)

    def find(self, params: Mapping[str, Any], key: StateKey, resolver: Resolver) -> dict[str, Any]:
        if all(map(is_note, self._records.values())):
            raise NotDeployedError(f"this state has nothing for {key}")
        missing = NotDeployedError(f"{key} has no {params['construct']}.{params['output']} yet")
        offer = self._offers.get(params["construct"])
        outputs = decode(offer["outputs"]) if offer and offer["type"] == params["kind"] else {}
        if params["output"] not in outputs:
            raise missing
        value = outputs[params["output"]]
        ids = {each.target for each in refs_in(value)} & self._records.keys()
        known = {id: Known.of(self._records[id]) for id in ids}
        found = resolver.value(value, known)
        if not is_known(found):
            raise missing
        for each in known.values():
            if unmet := _unmet(params["relies_on"], each.values):
                raise NotDeployedError(f"{key} has it with another {unmet[0]} than this build has")
        return {
            "value": Sensitive(found) if resolver.is_secret(value, known) else found,
            "sources": sorted(self._records[id].first_id for id in ids),
        }
