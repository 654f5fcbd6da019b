"""Reasons to stop a deploy or a destroy before it has changed anything."""

from __future__ import annotations

import shlex
from collections.abc import Mapping

from notation_core.cloud.assembly.format import Assembly
from notation_core.cloud.deploy.naming import first_ids
from notation_core.cloud.deploy.operations import Operations
from notation_core.cloud.deploy.planner import Plan
from notation_core.cloud.deploy.resolving import Resolver
from notation_core.cloud.graph.executor import GraphExecutor
from notation_core.cloud.model.errors import ResourceExistsError
from notation_core.cloud.model.lookups import LookupType
from notation_core.cloud.model.values import FunctionCode, is_known, leaves
from notation_core.cloud.state.model import APP_IDENTITY, Snapshot, StateKey
from notation_core.shared.errors import NotationError

_MOST_SHOWN = 20


def refuse_data_loss(plan: Plan, command: str = "deploy") -> None:
    lines = [
        f"{change.action} {change.id} ({change.type}): {'; '.join(change.losses)}"
        for change in plan.data_losses
    ]
    if not lines:
        return
    advice = "To go ahead, pass --allow-data-loss"
    if command == "deploy" and any(change.removes for change in plan.data_losses):
        advice = f"To keep a resource whose ID has changed, set its renamedFrom. {advice}"
    heading = f"this {command} would delete data, or leave it unprotected, so nothing was changed:"
    raise NotationError("\n  ".join([heading, *lines]) + f"\n{advice}")


def require_other_apps(plan: Plan) -> None:
    if plan.waits_for:
        heading = "this app uses what other apps have not deployed, so nothing was changed:"
        raise NotationError(
            "\n  ".join([heading, *plan.waits_for])
            + "\nDeploy them first, with the same --env and --state. "
            "`pants experimental-deploy ::` takes apps in order"
        )


def refuse_emptying(assembly: Assembly, snapshot: Snapshot, key: StateKey) -> None:
    definitions = assembly.graph.definitions
    if snapshot.records and all(isinstance(each.resource, LookupType) for each in definitions):
        raise NotationError(
            f"the app declares nothing, so this deploy would delete all of {key}. Check that "
            "the `infra` globs find its modules. To delete it all, run `notation destroy`"
        )


def refuse_another_apps_state(
    assembly: Assembly, snapshot: Snapshot, key: StateKey, moved_from: str | None
) -> None:
    """Two apps with one stack would each delete the other's resources as orphans."""
    owner = snapshot.identities.get(APP_IDENTITY)
    if not snapshot.records or not owner:
        return
    theirs, ours = owner["folder"], assembly.app
    # Older state, and older builds, have no name.
    if theirs == ours and owner.get("name") and assembly.name:
        theirs, ours = f"{theirs}:{owner['name']}", f"{ours}:{assembly.name}"
    if theirs not in (ours, moved_from):
        raise NotationError(
            f"{key} was deployed by the app in {theirs}, and this is the app in {ours}. "
            "If they are two apps, give this one another `stack` in its BUILD file. "
            f"If the app has moved, deploy it once with --moved-from {shlex.quote(theirs)}"
        )


def require_variables(assembly: Assembly, source: Mapping[str, str] | None) -> None:
    missing = ", ".join(sorted(assembly.graph.env_names - (source or {}).keys()))
    if missing and source is None:
        raise NotationError(
            f"the app's settings read these variables at deploy: {missing}. "
            "Say where from, with --env-file FILE or --from-environment"
        )
    if missing:
        raise NotationError(
            f"the app's settings read variables that are not set, or are empty: {missing}"
        )


def require_code(resolver: Resolver) -> None:
    """A missing or altered zip stops the deploy now, not half way through."""
    for leaf in set(leaves([each.config for each in resolver.assembly.graph.definitions])):
        if isinstance(leaf, FunctionCode):
            resolver.assembly.read_code(resolver.value(leaf, {}))


def refuse_what_others_deployed(
    plan: Plan, operations: Operations, executor: GraphExecutor
) -> None:
    """Looks for each name that the plan needs and, if state is empty, for any of this stack's."""
    assembly = operations.resolver.assembly
    names = first_ids(assembly.graph, {id: item.record for id, item in plan.observed.items()})
    new = {}
    for change in plan.changes:
        is_added = change.action == "replace" and change.order == "create_first"
        if change.action == "create" or is_added:
            id = change.id
            new[id] = operations.resolver.new_record(id, names[id], plan.wanted[id])
    surveyors = {} if plan.observed else {record.type: id for id, record in new.items()}

    def look(id: str, _: object) -> None:
        record, resource = new[id], operations.type_of(new[id])
        key = resource.key_of(record.params)
        old = plan.observed.get(id)
        keeps_name = old and old.exists and resource.key_of(old.record.values) == key
        if is_known(key) and not keeps_name:
            operations.require_vacant(record)
        if not resource.survey or surveyors.get(record.type) != id:
            return
        if others := operations.call("survey", record, is_new=True):
            raise ResourceExistsError(f"other state deployed {', '.join(others)}")

    failed = executor.run(dict.fromkeys(new, ()), look).failed
    if not failed:
        return
    lines = sorted(f"{assembly.label(id, new[id].type)}: {error}" for id, error in failed.items())
    if len(lines) > _MOST_SHOWN:
        lines[_MOST_SHOWN:] = [f"and {len(lines) - _MOST_SHOWN} more"]
    if not any(isinstance(error, ResourceExistsError) for error in failed.values()):
        raise NotationError("\n  ".join(["cannot check that the new names are free:", *lines]))
    raise NotationError(
        "\n  ".join(["some of this already exists, so nothing was changed:", *lines])
        + "\nIf other state deployed it, give that state with --state. If the state is lost, or "
        "the resource was retained, run `notation adopt`. To take over one that was made in "
        "another way, run `notation adopt --resource ID`"
    )
