"""A resource of any type, through Cloud Control. Each change is a request, which is then polled."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from notation_core.cloud.model.consequences import DataLoss
from notation_core.cloud.model.context import Context, Derivation
from notation_core.cloud.model.errors import (
    ResourceError,
    ResourceExistsError,
    ResourceNotFoundError,
)
from notation_core.cloud.model.schema import computed, derived, param
from notation_core.cloud.model.types import Fields, Found, Replacement, define_resource
from notation_core.cloud.model.values import is_known
from notation_core.cloud.providers.aws.calls import AwsError, Service, pending, wait_a_little
from notation_core.cloud.providers.aws.cloud_control import comparing
from notation_core.cloud.providers.aws.cloud_control.comparing import value_at
from notation_core.cloud.providers.aws.cloud_control.risks import may_hold_data, weakened
from notation_core.cloud.providers.aws.cloud_control.traits import Traits, is_secret
from notation_core.cloud.providers.aws.resources.retaining import RETAIN, is_retained, switched_off

if TYPE_CHECKING:
    from types_boto3_cloudcontrol import CloudControlApiClient
    from types_boto3_cloudcontrol.type_defs import ProgressEventTypeDef as Event

cloud_control: Service[CloudControlApiClient] = Service(
    "cloudcontrol",
    reads="GetResource GetResourceRequestStatus",
    changes="CreateResource DeleteResource UpdateResource",
    iam_prefix="cloudformation",
    not_found=("RequestTokenNotFoundException",),
)

# About two hours, as a large database may need.
_MAX_ATTEMPTS = 1500
_WAITS_TO_SHOW = 8
_UNFINISHED = ("PENDING", "IN_PROGRESS", "CANCEL_IN_PROGRESS")


def _taken(reason: object, context: Context) -> ResourceExistsError:
    return ResourceExistsError(
        f"{reason}. If its ID has changed, set renamedFrom. To take it over, run "
        f"`notation adopt --resource {context.id}=IDENTIFIER`"
    )


def _get(type: str, identifier: str, context: Context) -> Fields:
    found = cloud_control(context).get_resource(TypeName=type, Identifier=identifier)
    return dict(json.loads(found["ResourceDescription"]["Properties"]))


def _exists(type: str, identifier: str, context: Context) -> bool:
    with suppress(ResourceNotFoundError):
        _get(type, identifier, context)
        return True
    return False


def _given_identifier(values: Fields) -> str | None:
    """None if AWS chooses any part of it."""
    parts = [value_at(values["properties"], path) for path in values["traits"]["identifier"]]
    if not is_known(parts) or None in parts:
        return None
    return "|".join(each if isinstance(each, str) else json.dumps(each) for each in parts)


def _names(values: Fields) -> list[Fields]:
    """Each set of properties that the app gives, and that no other resource can have too."""
    found = (
        {path: value_at(values["properties"], path) for path in paths}
        for paths in values["traits"]["names"]
    )
    return [each for each in found if None not in each.values()]


def _status(request: str, context: Context) -> Event:
    return cloud_control(context).get_resource_request_status(RequestToken=request)["ProgressEvent"]


def _require_ended(event: Event, context: Context) -> None:
    if event["OperationStatus"] in _UNFINISHED:
        reason = event.get("StatusMessage") or "Cloud Control is at work"
        raise pending(context, reason, request=event["RequestToken"])


def _finish(send: Callable[[], Event], context: Context) -> Event:
    """Sends a request once, and has the operation called again until that has succeeded."""
    request = context.callback.get("request")
    event = _status(request, context) if request else send()
    _require_ended(event, context)
    if event["OperationStatus"] == "SUCCESS":
        return event
    code = event.get("ErrorCode") or event["OperationStatus"]
    message = f"{code}: {event.get('StatusMessage') or 'Cloud Control gives no reason'}"
    if event.get("Operation") == "DELETE" and code == "NotFound":
        raise ResourceNotFoundError(message)
    if event.get("Operation") == "CREATE" and code == "AlreadyExists":
        raise _taken(message, context)
    if code == "NotUpdatable":
        message += ". To replace the resource, give it another ID"
    raise ResourceError(message)


def _past(event: Event, context: Context) -> Context:
    """With this context, a wait does not send the request again."""
    return replace(context, callback={**context.callback, "request": event["RequestToken"]})


def _as_first_read(params: Fields, identifier: str, context: Context) -> Fields:
    try:
        actual = _get(params["type"], identifier, context)
    except ResourceNotFoundError:
        wait_a_little(context, "AWS does not show it yet", _WAITS_TO_SHOW)
        raise
    managed = _without_others_tags(actual, params)
    first_read = {name: managed[name] for name in params["properties"] if name in managed}
    return {"identifier": identifier, "first_read": first_read}


def _send_create(params: Fields, context: Context) -> Event:
    progress, name = context.progress, _given_identifier(params)
    # `find` saw that an earlier request failed, and its token would only bring that answer again.
    is_another_try = "request" in progress.values
    attempt = progress.values.get("attempt", 0) + is_another_try
    if name and (is_another_try or not progress.values) and _exists(params["type"], name, context):
        raise _taken(f"{name} already exists", context)
    progress.save(attempt=attempt, identifier=name)
    try:
        event = cloud_control(context).create_resource(
            TypeName=params["type"],
            DesiredState=json.dumps(params["properties"]),
            ClientToken=f"{context.token}-{attempt}",
        )["ProgressEvent"]
    except AwsError as error:
        if error.code == "AlreadyExistsException":
            raise _taken(error, context) from error
        raise
    progress.save(
        attempt=attempt, identifier=event.get("Identifier") or name, request=event["RequestToken"]
    )
    return event


def _create(params: Fields, context: Context) -> Fields:
    event = _finish(lambda: _send_create(params, context), context)
    context.progress.save(**{**context.progress.values, "identifier": event["Identifier"]})
    return _as_first_read(params, event["Identifier"], _past(event, context))


def _may_name_anothers(event: Event, params: Fields) -> bool:
    """A failed request may give the identifier of what already had the name that it asked for."""
    code = event.get("ErrorCode")
    if code == "AlreadyExists":
        return True
    was_seen_to_be_free = _given_identifier(params) is not None
    return code not in (None, "NotStabilized") and not was_seen_to_be_free and bool(_names(params))


def _find(params: Fields, context: Context) -> Fields | None:
    """A request that has failed may have left a resource too."""
    identifier, request = (context.progress.values.get(key) for key in ("identifier", "request"))
    # AWS forgets a request after seven days.
    with suppress(ResourceNotFoundError):
        if request:
            event = _status(request, context)
            _require_ended(event, context)
            if _may_name_anothers(event, params):
                return None
            identifier = event.get("Identifier") or identifier
    if identifier and _exists(params["type"], identifier, context):
        return {"identifier": identifier}
    return None


def _without_others_tags(actual: Fields, values: Mapping[str, Any]) -> Fields:
    name = values["traits"]["tags"]
    if name not in actual:
        return actual
    return {**actual, name: comparing.split_tags(actual[name], values["properties"].get(name))[0]}


def _secrets_in(value: Any, path: str = "") -> Iterator[tuple[str, str]]:
    for name, member in value.items():
        if isinstance(member, dict):
            yield from _secrets_in(member, f"{path}{name}.")
        elif isinstance(member, str) and is_secret(name):
            yield path + name, member


def _read(key: Fields, context: Context) -> Fields:
    recorded = {**context.recorded, "properties": context.recorded["properties"] or {}}
    actual = _get(key["type"], key["identifier"], context)
    properties = comparing.with_drift(
        recorded["properties"],
        recorded.get("first_read") or {},
        _without_others_tags(actual, recorded),
        recorded["traits"]["create_only"],
    )
    return {
        "properties": properties,
        "outputs": actual,
        "secret_outputs": dict(_secrets_in(actual)),
    }


def _operations(key: Fields, params: Fields, state: Fields, context: Context) -> list[Fields]:
    wanted, traits = dict(params["properties"]), params["traits"]
    actual = _get(key["type"], key["identifier"], context)
    # An update that was cut short may have set what the app has dropped since.
    ours = comparing.either(state["properties"], context.progress.values.get("sent", {}))
    context.progress.save(sent=comparing.either(wanted, context.progress.values.get("sent", {})))
    name = traits["tags"]
    if name in actual and name in {*wanted, *ours}:
        _, others = comparing.split_tags(actual[name], ours.get(name), wanted.get(name))
        if isinstance(others, list) and others:
            wanted[name] = [*wanted.get(name, ()), *others]
        elif others:
            wanted.setdefault(name, {})
    return list(comparing.patch(ours, wanted, actual, traits["create_only"]))


def _update(key: Fields, patch: Fields, params: Fields, state: Fields, context: Context) -> Fields:
    if "properties" not in patch:
        return {}
    has_sent = "request" in context.callback
    operations = [] if has_sent else _operations(key, params, state, context)

    def send() -> Event:
        return cloud_control(context).update_resource(
            TypeName=key["type"], Identifier=key["identifier"], PatchDocument=json.dumps(operations)
        )["ProgressEvent"]

    if has_sent or operations:
        context = _past(_finish(send, context), context)
    return _as_first_read(params, key["identifier"], context)


def _delete(key: Fields, _: Fields, context: Context) -> None:
    def send() -> Event:
        client = cloud_control(context)
        return client.delete_resource(TypeName=key["type"], Identifier=key["identifier"])[
            "ProgressEvent"
        ]

    _finish(send, context)


def _create_only(properties: Any, traits: Traits) -> Fields:
    return {path: value_at(properties, path) for path in traits["create_only"]}


def _derive(derivation: Derivation) -> Fields:
    config = derivation.config
    return {"create_only": _create_only(config["properties"], config["traits"])}


def _agree(one: Fields, other: Fields) -> bool:
    """A newer schema may list other paths, which is no reason to replace anything."""
    return all(one[path] == other[path] for path in one.keys() & other.keys())


def _discover(values: Fields, context: Context) -> Found | None:
    identifier = values.get("identifier") or _given_identifier(values)
    if identifier is None:
        return None
    actual = _create_only(_get(values["type"], identifier, context), values["traits"])
    fixed = dict(values["create_only"])
    for path, wanted in fixed.items():
        is_unsaid = wanted is None or actual[path] is None
        if not is_known(wanted) or not (is_unsaid or comparing.matches(wanted, actual[path])):
            fixed[path] = actual[path]
    return Found({"identifier": identifier, "create_only": fixed}, is_ours=False)


def _replacement(before: Fields, after: Fields) -> Replacement:
    """The old one goes first if the new one needs its name."""
    if before["type"] != after["type"]:
        return "create_first"
    keeps_a_name = any(each in _names(before) for each in _names(after))
    return "delete_first" if keeps_a_name or after["traits"]["deletes_first"] else "create_first"


def _assess(before: Fields | None, after: Fields | None) -> Iterator[DataLoss]:
    if before is None or not may_hold_data(before["type"]):
        return
    if after is None:
        yield DataLoss(f"deletes any data that this {before['type']} holds")
        return
    yield from switched_off(before, after)
    yield from weakened(before["properties"], after["properties"])


AnyResource = define_resource(
    "aws/cloudcontrol/Resource",
    schema={
        "type": param(str, secondary_key=True),
        "properties": param(dict[str, Any], sensitive_if_drifted=True),
        "traits": param(Traits, volatile=True, hidden=True),
        "retain": RETAIN,
        "identifier": computed(str, primary_key=True),
        "create_only": derived(
            dict[str, Any], equal=_agree, replace_if=lambda *sides: not _agree(*sides)
        ),
        "first_read": computed(dict[str, Any], optional=True, hidden=True),
        "outputs": computed(dict[str, Any], volatile=True, hidden=True),
        "secret_outputs": computed(dict[str, str], volatile=True, hidden=True, sensitive=True),
    },
    create=_create,
    read=_read,
    update=_update,
    delete=_delete,
    find=_find,
    discover=_discover,
    derive_params=_derive,
    assess=_assess,
    is_retained=is_retained,
    replacement=_replacement,
    max_attempts=_MAX_ATTEMPTS,
)
