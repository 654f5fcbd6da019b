"""One assembly in one environment, and everything that can be done with it."""

from __future__ import annotations

import shlex
import threading
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass
from typing import Any

from notation_core.assembly.format import Assembly
from notation_core.deploy.applying import Applier, Result
from notation_core.deploy.changes import Observed
from notation_core.deploy.events import Event
from notation_core.deploy.naming import follow_renames
from notation_core.deploy.operations import Operations
from notation_core.deploy.planner import Plan, plan_deploy, plan_destroy
from notation_core.deploy.resolving import Known, Resolver
from notation_core.deploy.secrets import REDACTED, Secrets
from notation_core.deploy.sessions import Sessions
from notation_core.environments.environment import Environment
from notation_core.environments.hooks import HookContext, run_hooks
from notation_core.errors import NotationError
from notation_core.graph.executor import DEFAULT_PARALLELISM, GraphExecutor
from notation_core.graph.values import EnvRef, FunctionCode, is_known, leaves
from notation_core.state.model import APP_IDENTITY, Lock, Record, Snapshot, StateKey, Store, Writer

Review = Callable[[Plan], object]
"""Sees the plan before anything changes, and raises to stop it."""


class IncompleteError(NotationError):
    """What `on_failure` hooks are given when some resources failed."""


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
    """The app's former folder, whose state it may take over."""

    def __post_init__(self) -> None:
        self.key = StateKey(self.assembly.stack, self.environment.name)
        self.resolver = Resolver(self.assembly, self.environment, self.env_source, Secrets())
        self._emitting = threading.Lock()

    def plan(self) -> Plan:
        """Changes nothing and takes no lock. With empty state it connects to nothing."""
        snapshot = self._read()
        records, renames = follow_renames(self.assembly.graph, snapshot.records)
        operations = self._operations(snapshot)
        return plan_deploy(self.resolver, self._observe(records, operations), renames)

    def deploy(self, *, allow_data_loss: bool = False, review: Review | None = None) -> Result:
        self._check_env_source()
        with self.store.locked(self.key, Lock.new("deploy")) as write:
            snapshot = self._read()
            records, renames = follow_renames(self.assembly.graph, snapshot.records)
            operations = self._operations(snapshot)
            observed = self._observe(records, operations)
            plan = plan_deploy(self.resolver, observed, renames)
            self._check_code(plan)
            graph = self.assembly.graph
            operations.sessions.connect_for(item.resource.type for item in graph.definitions)
            if review:
                review(plan)
            if not allow_data_loss:
                refuse_data_loss(plan)
            return self._apply("apply", plan, observed, operations, write)

    def destroy(self, *, review: Review | None = None) -> Result:
        with self.store.locked(self.key, Lock.new("destroy")) as write:
            snapshot = self._read()
            operations = self._operations(snapshot)
            observed = self._observe(snapshot.records, operations, destroying=True)
            plan = plan_destroy(self.resolver, observed)
            if review:
                review(plan)
            return self._apply("destroy", plan, observed, operations, write)

    def records(self) -> Mapping[str, Record]:
        return self._read().records

    def deployed(self) -> dict[str, Known]:
        """The fields of each resource that exists, under the ID that the assembly gives it."""
        records, _ = follow_renames(self.assembly.graph, self.records())
        self._learn_secrets(records)
        return {
            id: Known(record.values, frozenset(record.secret_paths))
            for id, record in records.items()
            if record.status != "creating"
        }

    def outputs(self, *, redact: bool = False) -> dict[str, Any]:
        """By output key. One whose resource is not deployed yet is left out."""
        known = self.deployed()
        outputs = {}
        for key, value in self.assembly.outputs.items() if known else ():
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
        return run_hooks(
            HookContext(self.assembly.stack, self.environment, operation),
            [(None, self.assembly.catalog.hooks), *owners],
            outputs_of,
            self.resolver.secrets.scrub,
        )

    def _read(self) -> Snapshot:
        """Two apps with one stack would each delete the other's resources as orphans."""
        snapshot, app = self.store.read(self.key), self.assembly.app
        owner = snapshot.identities.get(APP_IDENTITY, {}).get("folder", app)
        if snapshot.records and owner not in (app, self.moved_from):
            raise NotationError(
                f"{self.key} was deployed by the app in {owner}, and this is the app in {app}. "
                "If they are two apps, give this one another `stack` in its BUILD file. "
                f"If the app has moved, deploy it once with --moved-from {shlex.quote(owner)}"
            )
        return snapshot

    def _operations(self, snapshot: Snapshot) -> Operations:
        catalog = self.assembly.catalog
        self._learn_secrets(snapshot.records)
        # Once everything is destroyed, the environment may be deployed anywhere.
        remembered = snapshot.identities if snapshot.records else {}
        remembered = {**remembered, APP_IDENTITY: {"folder": self.assembly.app}}
        sessions = Sessions(catalog.providers, catalog.policy.targets(self.environment), remembered)
        sessions.connect_for(record.type for record in snapshot.records.values())
        stopping = threading.Event()
        sleep = self.sleep or stopping.wait
        return Operations(self.resolver, sessions, self._emit, sleep, stopping, self.max_attempts)

    def _observe(
        self, records: Mapping[str, Record], operations: Operations, *, destroying: bool = False
    ) -> dict[str, Observed]:
        def observe(id: str, _: object) -> Observed:
            if not self.refresh and records[id].status == "ready":
                return Observed(records[id])
            definition = None if destroying else self.assembly.graph.by_id.get(id)
            is_wanted = definition is not None and definition.resource.type == records[id].type
            return operations.observe(records[id], is_wanted=is_wanted)

        executor = GraphExecutor(self.parallelism, fail_fast=True, stopping=operations.stopping)
        outcome = executor.run(dict.fromkeys(sorted(records), ()), observe)
        if outcome.failed:
            lines = sorted(f"{id} ({records[id].type}): {e}" for id, e in outcome.failed.items())
            raise NotationError("\n  ".join(["cannot read what is deployed:", *lines]))
        return dict(sorted(outcome.outputs.items()))

    def _apply(
        self,
        operation: str,
        plan: Plan,
        observed: Mapping[str, Observed],
        operations: Operations,
        write: Writer,
    ) -> Result:
        executor = GraphExecutor(self.parallelism, self.fail_fast, operations.stopping)
        with suppress(IncompleteError), self.hooks(operation):
            result = Applier(plan, observed, operations, write).run(executor)
            if not result.ok:
                raise IncompleteError("; ".join(f"{id}: {e}" for id, e in result.failed.items()))
        return result

    def _check_env_source(self) -> None:
        configs = [definition.config for definition in self.assembly.graph.definitions]
        names = {leaf.name for leaf in leaves(configs) if isinstance(leaf, EnvRef)}
        missing = ", ".join(sorted(names - (self.env_source or {}).keys()))
        if missing and self.env_source is None:
            raise NotationError(
                f"the app's settings read these variables at deploy: {missing}. "
                "Say where from, with --env-file FILE or --from-environment"
            )
        if missing:
            raise NotationError(f"the app's settings read variables that are not set: {missing}")

    def _check_code(self, plan: Plan) -> None:
        """A missing or altered zip stops the deploy now, not half way through."""
        graph = self.assembly.graph
        changing = (c.id for c in plan.changes if c.action in ("create", "update", "replace"))
        for leaf in set(leaves([graph.by_id[id].config for id in changing])):
            if isinstance(leaf, FunctionCode):
                self.assembly.read_code(self.resolver.value(leaf, {}))

    def _learn_secrets(self, records: Mapping[str, Record]) -> None:
        for record in records.values():
            self.resolver.secrets.add_at(record.values, record.secret_paths)

    def _emit(self, event: Event) -> None:
        if self.on_event:
            with self._emitting:
                self.on_event(event)


def refuse_data_loss(plan: Plan) -> None:
    if plan.data_losses:
        lines = [f"{change.action} {change.id} ({change.type})" for change in plan.data_losses]
        raise NotationError(
            "\n  ".join(["this deploy would delete data, so nothing was changed:", *lines])
            + "\nTo keep a resource whose ID has changed, set its renamedFrom. "
            "To go ahead, pass --allow-data-loss"
        )
