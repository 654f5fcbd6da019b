"""One assembly in one environment, and everything that can be done with it."""

from __future__ import annotations

import threading
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass
from typing import Any

from notation_core.cloud.assembly.format import Assembly
from notation_core.cloud.deploy import guards
from notation_core.cloud.deploy.adopting import Adopter, Adoption
from notation_core.cloud.deploy.applying import Applier, Result
from notation_core.cloud.deploy.changes import Observed
from notation_core.cloud.deploy.events import Event
from notation_core.cloud.deploy.mutations import Mutations
from notation_core.cloud.deploy.naming import follow_renames
from notation_core.cloud.deploy.notes import (
    imports_in,
    noted_outputs,
    notes_apart,
    offers_note,
    outputs_note,
    user_notes,
)
from notation_core.cloud.deploy.operations import Operations
from notation_core.cloud.deploy.other_apps import OtherApps
from notation_core.cloud.deploy.planner import Plan, plan_deploy, plan_destroy
from notation_core.cloud.deploy.preparing import Preparation, as_prepared, preparations_for, showing
from notation_core.cloud.deploy.resolving import Known, Resolver, serving
from notation_core.cloud.deploy.saved_plans import SavedPlan
from notation_core.cloud.deploy.secrets import REDACTED, Secrets
from notation_core.cloud.deploy.sessions import Sessions
from notation_core.cloud.graph.executor import DEFAULT_PARALLELISM, GraphExecutor
from notation_core.cloud.model.environment import Environment
from notation_core.cloud.model.hooks import HookContext, run_hooks
from notation_core.cloud.model.provider import Session
from notation_core.cloud.model.values import is_known
from notation_core.cloud.state.model import (
    APP_IDENTITY,
    Identities,
    Lock,
    Record,
    Snapshot,
    StateKey,
    Store,
    Writer,
)
from notation_core.shared.errors import NotationError

Review = Callable[[Plan], object]
"""Sees the plan before anything changes, and raises to stop it."""


class IncompleteError(NotationError):
    """What `on_failure` hooks are given when some resources failed."""


@dataclass(frozen=True)
class _Survey:
    """A plan, with what it was made from."""

    snapshot: Snapshot
    operations: Operations
    observed: Mapping[str, Observed]
    preparations: Mapping[str, Preparation]
    plan: Plan

    def records(self) -> dict[str, Record]:
        """Under the IDs that the plan gives them, and before any preparation."""
        records = {id: item.record for id, item in self.plan.observed.items()}
        for id, each in self.preparations.items():
            del records[id]
            if each.old:
                records.pop(each.old.superseded().id, None)
                records[id] = each.old
        return records

    def saved(self) -> SavedPlan:
        return SavedPlan.of(self.plan, self.operations.resolver, self.snapshot, self.observed)


@dataclass
class Deployment:
    assembly: Assembly
    store: Store
    environment: Environment
    env_source: Mapping[str, str] | None = None
    """The only place that `env("NAME")` in an app's settings is read from."""
    sleep: Callable[[float], object] | None = None
    on_event: Callable[[Event], object] | None = None
    parallelism: int = DEFAULT_PARALLELISM
    fail_fast: bool = False
    max_attempts: int | None = None
    refresh: bool = True
    """If false, trust state about every finished resource, and so see no drift."""
    moved_from: str | None = None
    """The app's former folder or address, whose state it may take over."""

    def __post_init__(self) -> None:
        self.assembly = self.assembly.in_environment(self.environment)
        self.key = StateKey(self.assembly.stack, self.environment.name)
        secrets = Secrets((self.assembly.stack, self.environment.name, self.environment.stage))
        self.resolver = Resolver(self.assembly, self.environment, self.env_source, secrets)
        self._emitting = threading.Lock()

    def plan(self) -> Plan:
        """Changes nothing and takes no lock. With empty state it connects to nothing."""
        return self._survey(self._read()).plan

    def plan_to_save(self) -> tuple[Plan, SavedPlan]:
        guards.require_variables(self.assembly, self.env_source)
        survey = self._survey(self._read())
        guards.require_other_apps(survey.plan)
        return survey.plan, survey.saved()

    def deploy(
        self,
        *,
        allow_data_loss: bool = False,
        review: Review | None = None,
        saved: SavedPlan | None = None,
    ) -> Result:
        guards.require_variables(self.assembly, self.env_source)
        guards.require_code(self.resolver)
        with self.store.locked(self.key, Lock.new("deploy")) as write:
            survey = self._survey(self._read(), write)
            plan, operations = survey.plan, survey.operations
            guards.require_other_apps(plan)
            if saved:
                saved.require_same(survey.saved())
            if self.refresh:
                guards.refuse_what_others_deployed(
                    plan, operations, self._executor(operations, write)
                )
            if review:
                review(plan)
            if not allow_data_loss:
                guards.refuse_data_loss(plan)
            imports = imports_in(plan.looked_up.values())
            operations.other_apps.claim(
                imports, survey.snapshot, Mutations(operations, write).write
            )
            return self._apply("apply", survey, write)

    def destroy(self, *, allow_data_loss: bool = False, review: Review | None = None) -> Result:
        with self.store.locked(self.key, Lock.new("destroy")) as write:
            snapshot = self._read()
            operations = self._operations(snapshot)
            observed = self._observe(snapshot.records, operations, write, destroying=True)
            plan = operations.other_apps.checked(plan_destroy(self.resolver, observed), snapshot)
            if review:
                review(plan)
            if not allow_data_loss:
                guards.refuse_data_loss(plan, "destroy")
            return self._apply("destroy", _Survey(snapshot, operations, observed, {}, plan), write)

    def adopt(self, asked: Mapping[str, str | None]) -> Adoption:
        with self.store.locked(self.key, Lock.new("change of state")) as write:
            snapshot = self._read()
            mutations = Mutations(self._operations(snapshot, connects_for_app=True), write)
            records, renames = follow_renames(self.assembly.graph, snapshot.records)
            adopter = Adopter(records, asked, mutations)
            if renames:
                mutations.write(records.values(), renames.values())
            return adopter.run()

    def stored(self) -> Snapshot:
        """Whichever app deployed it."""
        return notes_apart(self.store.read(self.key))

    def records(self) -> Mapping[str, Record]:
        return self._read().records

    def session(self, provider: str) -> Session:
        """It is refused if it leads to another place than state was deployed to."""
        return self._operations(self._read()).sessions(provider)

    def deployed(self) -> dict[str, Known]:
        return {id: Known.of(each) for id, each in self.serving().items()}

    def serving(self) -> dict[str, Record]:
        """Each resource that exists, under the ID that the assembly gives it."""
        snapshot = self._read()
        if not snapshot.records:
            return {}
        self.resolver.identities.update(_of_providers(snapshot.identities))
        records, _ = follow_renames(self.assembly.graph, snapshot.records)
        records |= snapshot.notes
        self._learn_secrets(records)
        return serving(records.values())

    def outputs(self, *, redact: bool = False) -> dict[str, Any]:
        """By output key. One whose resource is not deployed yet is left out."""
        known = self.deployed()
        if not known:
            return {}
        outputs = {}
        declared = noted_outputs(self._read()) if self.assembly.is_bare else self.assembly.outputs
        for key, value in declared.items():
            if redact and self.resolver.is_secret(value, known):
                outputs[key] = REDACTED
            elif is_known(resolved := self.resolver.value(value, known)):
                outputs[key] = resolved
        return outputs

    def hooks(self, operation: str) -> AbstractContextManager[None]:
        """Runs the stack's and the resources' hooks for `operation` around a block."""

        def outputs_of(id: str | None) -> Mapping[str, Any]:
            return self.outputs() if id is None else self.deployed().get(id, Known({})).values

        owners = [(item.id, item.hooks) for item in self.assembly.graph.definitions]
        if self.assembly.is_bare:
            type_of = self.assembly.catalog.resource
            owners = [(id, type_of(each.type, id).hooks) for id, each in self.records().items()]
        return run_hooks(
            HookContext(self.assembly.stack, self.environment, operation),
            [(None, self.assembly.catalog.hooks), *owners],
            outputs_of,
            self.resolver.secrets.scrub,
        )

    def _read(self) -> Snapshot:
        snapshot = self.stored()
        guards.refuse_another_apps_state(self.assembly, snapshot, self.key, self.moved_from)
        return snapshot

    def _survey(self, snapshot: Snapshot, write: Writer | None = None) -> _Survey:
        """`write` is given if the plan is about to be applied."""
        guards.refuse_emptying(self.assembly, snapshot, self.key)
        records, renames = follow_renames(self.assembly.graph, snapshot.records)
        operations = self._operations(snapshot, connects_for_app=write is not None)
        observed = self._observe(records, operations, write)
        preparations = preparations_for(self.assembly, observed)
        prepared, may_connect = as_prepared(observed, preparations), bool(write or records)
        plan = plan_deploy(
            self.resolver, prepared, renames, operations.look_up, may_connect=may_connect
        )
        plan = operations.other_apps.checked(plan, snapshot)
        return _Survey(snapshot, operations, observed, preparations, showing(plan, preparations))

    def _operations(self, snapshot: Snapshot, *, connects_for_app: bool = False) -> Operations:
        assembly, catalog = self.assembly, self.assembly.catalog
        self._learn_secrets({**snapshot.records, **snapshot.notes})
        # Once everything is destroyed, the environment may be deployed anywhere.
        remembered = dict(snapshot.identities if snapshot.records else {})
        name = assembly.name or remembered.get(APP_IDENTITY, {}).get("name", "")
        remembered[APP_IDENTITY] = {"folder": assembly.app, "name": name}
        sessions = Sessions(catalog.providers, catalog.policy.targets(self.environment), remembered)
        sessions.connect_for(record.type for record in snapshot.records.values())
        if connects_for_app:
            sessions.connect_for(item.resource.type for item in assembly.graph.definitions)
        self.resolver.identities.update(_of_providers(sessions.identities))
        stopping = threading.Event()
        sleep = self.sleep or stopping.wait
        others = OtherApps(self.store, self.key, self.resolver)
        return Operations(
            self.resolver, sessions, others, self._emit, sleep, stopping, self.max_attempts
        )

    def _executor(
        self, operations: Operations, write: Writer | None, fail_fast: bool = False
    ) -> GraphExecutor:
        let_go = write.let_go if write else None
        return GraphExecutor(self.parallelism, fail_fast, operations.stopping, let_go)

    def _observe(
        self,
        records: Mapping[str, Record],
        operations: Operations,
        write: Writer | None,
        *,
        destroying: bool = False,
    ) -> dict[str, Observed]:
        def observe(id: str, _: object) -> Observed:
            record = records[id]
            if not self.refresh and record.status == "ready":
                return Observed(record)
            definition = None if destroying else self.assembly.graph.by_id.get(record.declared_id)
            is_wanted = definition is not None and definition.resource.type == record.type
            return operations.observe(record, is_wanted=is_wanted)

        executor = self._executor(operations, write, fail_fast=True)
        outcome = executor.run(dict.fromkeys(sorted(records), ()), observe)
        if outcome.failed:
            label = self.assembly.label
            lines = sorted(
                f"{label(id, records[id].type)}: {e}" for id, e in outcome.failed.items()
            )
            raise NotationError("\n  ".join(["cannot read what is deployed:", *lines]))
        return dict(sorted(outcome.outputs.items()))

    def _apply(self, operation: str, survey: _Survey, write: Writer) -> Result:
        mutations = Mutations(survey.operations, write)
        executor = self._executor(survey.operations, write, self.fail_fast)
        with suppress(IncompleteError), self.hooks(operation):
            # Renames, and what observing found, are saved in one step.
            stored = {**survey.snapshot.notes, **survey.snapshot.records}
            notes, leaving = {}, survey.snapshot.notes
            if operation == "apply":
                notes = self._notes(survey)
                # Until all has gone well, old code may still use what it imported.
                leaving = {
                    each.id: each for each in imports_in(stored.values()) if each.id not in notes
                }
            records = {**leaving, **notes, **survey.records()}
            changed = (record for id, record in records.items() if record != stored.get(id))
            mutations.write(changed, stored.keys() - records.keys())
            result = Applier(survey.plan, survey.preparations, mutations).run(executor)
            if not result.ok:
                raise IncompleteError("; ".join(f"{id}: {e}" for id, e in result.failed.items()))
            if leaving:
                mutations.write(remove=leaving)
        return result

    def _notes(self, survey: _Survey) -> dict[str, Record]:
        declared = self.assembly.graph.by_id
        notes = {id: note for id, note in survey.snapshot.notes.items() if id in declared}
        others = [offers_note(self.assembly.data.get("offers", ())), *user_notes(survey.snapshot)]
        if self.assembly.outputs:
            others.append(outputs_note(self.assembly.outputs))
        return {**notes, **{each.id: each for each in others}, **survey.plan.looked_up}

    def _learn_secrets(self, records: Mapping[str, Record]) -> None:
        for record in records.values():
            self.resolver.secrets.add_at(record.values, record.secret_paths)

    def _emit(self, event: Event) -> None:
        if self.on_event:
            with self._emitting:
                self.on_event(event)


def _of_providers(identities: Identities) -> Identities:
    return {name: identity for name, identity in identities.items() if name != APP_IDENTITY}
