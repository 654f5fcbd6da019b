"""A DynamoDB table, billed on demand."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from notation_core.api import Context, Fields, computed, define_resource, derived, param
from notation_core.providers.aws.calls import Client, await_visible, in_steps, pending
from notation_core.providers.aws.ownership import (
    create_once,
    owner_tags,
    require_ours,
    tag_list,
    tag_map,
)

_TYPE_CODES = {"string": "S", "number": "N", "binary": "B"}
_KEY_TYPES = {"partition_key": "HASH", "sort_key": "RANGE"}
# About an hour, since a new index is filled from the whole table.
_MAX_ATTEMPTS = 720


def _key_schema(keyed: Fields) -> list[Fields]:
    return [
        {"AttributeName": keyed[role]["name"], "KeyType": key_type}
        for role, key_type in _KEY_TYPES.items()
        if keyed[role]
    ]


def _attribute_definitions(all_keyed: Iterable[Fields]) -> list[Fields]:
    keys = [keyed[role] for keyed in all_keyed for role in _KEY_TYPES if keyed[role]]
    types = {key["name"]: _TYPE_CODES[key["type"]] for key in keys}
    return [{"AttributeName": name, "AttributeType": code} for name, code in types.items()]


def _index(name: str, keyed: Fields) -> Fields:
    projection = {"ProjectionType": "ALL"}
    return {"IndexName": name, "KeySchema": _key_schema(keyed), "Projection": projection}


def _keys_of(described: Fields, table: Fields) -> Fields:
    codes = {item["AttributeName"]: item["AttributeType"] for item in table["AttributeDefinitions"]}
    types = {code: name for name, code in _TYPE_CODES.items()}
    keys = {
        key["KeyType"]: {"name": key["AttributeName"], "type": types[codes[key["AttributeName"]]]}
        for key in described["KeySchema"]
    }
    return {role: keys.get(key_type) for role, key_type in _KEY_TYPES.items()}


def _indexes_of(table: Fields) -> dict[str, Fields]:
    indexes = table.get("GlobalSecondaryIndexes", ())
    return {index["IndexName"]: _keys_of(index, table) for index in indexes}


def _our_table(key: Fields, context: Context) -> Fields:
    dynamodb = Client(context, "dynamodb")
    table: Fields = dynamodb.describe_table(TableName=key["name"])["Table"]
    # Its tags cannot be trusted in these states.
    if table["TableStatus"] in ("CREATING", "DELETING"):
        raise pending(context, f"the table is {table['TableStatus'].lower()}")
    arn = table["TableArn"]
    tags = dynamodb.pages("list_tags_of_resource", "Tags", "NextToken", ResourceArn=arn)
    require_ours(tag_map(tags), context)
    return table


def _ttl_attribute(key: Fields, context: Context) -> str | None:
    reply = Client(context, "dynamodb").describe_time_to_live(TableName=key["name"])
    ttl = reply["TimeToLiveDescription"]
    return ttl["AttributeName"] if ttl["TimeToLiveStatus"] in ("ENABLED", "ENABLING") else None


def _read(key: Fields, context: Context) -> Fields:
    table = _our_table(key, context)
    return {
        "arn": table["TableArn"],
        **_keys_of(table, table),
        "indexes": _indexes_of(table),
        "ttl_attribute": _ttl_attribute(key, context),
        "deletion_protection": table.get("DeletionProtectionEnabled", False),
    }


def _next_change(table: Fields, params: Fields) -> Fields | None:
    """DynamoDB takes one change in each update."""
    actual, wanted = _indexes_of(table), params["indexes"]
    if table.get("DeletionProtectionEnabled", False) != params["deletion_protection"]:
        return {"DeletionProtectionEnabled": params["deletion_protection"]}
    for name in actual:
        if actual[name] != wanted.get(name):
            return {"GlobalSecondaryIndexUpdates": [{"Delete": {"IndexName": name}}]}
    for name in wanted:
        if name not in actual:
            keyed = [params, *actual.values(), wanted[name]]
            return {
                "AttributeDefinitions": _attribute_definitions(keyed),
                "GlobalSecondaryIndexUpdates": [{"Create": _index(name, wanted[name])}],
            }
    return None


def _reshape(params: Fields, context: Context) -> None:
    table = _our_table(params, context)
    indexes = table.get("GlobalSecondaryIndexes", ())
    statuses = {table["TableStatus"], *(index["IndexStatus"] for index in indexes)}
    if statuses != {"ACTIVE"}:
        raise pending(context, "the table or one of its indexes is not active yet")
    if change := _next_change(table, params):
        Client(context, "dynamodb").update_table(TableName=params["name"], **change)
        raise pending(context, "the table is updating", waits=0)


def _set_ttl(params: Fields, context: Context) -> None:
    actual, wanted = _ttl_attribute(params, context), params["ttl_attribute"]
    if actual == wanted:
        return
    for attribute, enabled in ((actual, False), (wanted, True)):
        if attribute:
            Client(context, "dynamodb").update_time_to_live(
                TableName=params["name"],
                TimeToLiveSpecification={"Enabled": enabled, "AttributeName": attribute},
            )


def _create(params: Fields, context: Context) -> None:
    def create() -> None:
        indexes = params["indexes"]
        Client(context, "dynamodb").create_table(
            TableName=params["name"],
            BillingMode="PAY_PER_REQUEST",
            KeySchema=_key_schema(params),
            AttributeDefinitions=_attribute_definitions([params, *indexes.values()]),
            GlobalSecondaryIndexes=[_index(*index) for index in indexes.items()] or None,
            DeletionProtectionEnabled=params["deletion_protection"],
            Tags=tag_list(owner_tags(context)),
        )

    def look_up() -> None:
        _our_table(params, context)

    in_steps(
        context,
        create=lambda: create_once(f"table {params['name']}", look_up, create),
        settle=lambda: await_visible(context, lambda: _reshape(params, context)),
        expire=lambda: _set_ttl(params, context),
    )


def _update(_key: Fields, _patch: Fields, params: Fields, _: Fields, context: Context) -> None:
    _reshape(params, context)
    _set_ttl(params, context)


def _delete(key: Fields, _: Fields, context: Context) -> None:
    _our_table(key, context)
    Client(context, "dynamodb").delete_table(TableName=key["name"])
    # Pending until the table is gone, and then not found, which completes a delete.
    _our_table(key, context)
    raise pending(context, "the table is still there")


Table = define_resource(
    "aws/dynamodb/Table",
    schema={
        "name": derived(str, primary_key=True),
        "partition_key": param(dict[str, str], immutable=True),
        "sort_key": param(dict[str, str], immutable=True, optional=True),
        "indexes": param(dict[str, dict[str, Any]]),
        "ttl_attribute": param(str, optional=True),
        "deletion_protection": param(bool),
        "arn": computed(str),
    },
    derive_params=lambda derivation: {"name": derivation.cloud_name(255)},
    create=_create,
    read=_read,
    update=_update,
    delete=_delete,
    holds_data=True,
    max_attempts=_MAX_ATTEMPTS,
)
