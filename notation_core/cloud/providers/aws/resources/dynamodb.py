"""A DynamoDB table, billed on demand."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any

from notation_core.cloud.model.consequences import Consequence, DataLoss, Gap
from notation_core.cloud.model.context import Context
from notation_core.cloud.model.errors import ResourceError
from notation_core.cloud.model.schema import computed, derived, param
from notation_core.cloud.model.types import Fields, define_resource
from notation_core.cloud.providers.aws.calls import await_visible, in_steps, pending
from notation_core.cloud.providers.aws.encryption import KEY_PARAM, key_change
from notation_core.cloud.providers.aws.existing import Arn, ArnForm, define_existing_resource
from notation_core.cloud.providers.aws.ownership import (
    create_once,
    found_by,
    if_managed,
    is_managed,
    kept_name,
    require_ours,
    tag_list,
    tag_map,
)
from notation_core.cloud.providers.aws.resources.retaining import RETAIN, is_retained, switched_off
from notation_core.cloud.providers.aws.resources.streams import stream_of
from notation_core.cloud.providers.aws.services import dynamodb
from notation_core.cloud.providers.aws.tagging import all_tags, with_tags

if TYPE_CHECKING:
    from types_boto3_dynamodb.literals import KeyTypeType, ScalarAttributeTypeType
    from types_boto3_dynamodb.type_defs import (
        AttributeDefinitionTypeDef,
        CreateTableInputTypeDef,
        GlobalSecondaryIndexTypeDef,
        KeySchemaElementTypeDef,
        SSESpecificationTypeDef,
        TableDescriptionTypeDef,
        UpdateTableInputTypeDef,
    )

_TYPE_CODES: dict[str, ScalarAttributeTypeType] = {"string": "S", "number": "N", "binary": "B"}
_KEY_TYPES: dict[str, KeyTypeType] = {"partition_key": "HASH", "sort_key": "RANGE"}
# About an hour, since a new index is filled from the whole table.
_MAX_ATTEMPTS = 720
_MAX_INDEXES = 20


def _key_schema(keyed: Fields) -> list[KeySchemaElementTypeDef]:
    return [
        {"AttributeName": keyed[role]["name"], "KeyType": key_type}
        for role, key_type in _KEY_TYPES.items()
        if keyed[role]
    ]


def _attribute_definitions(all_keyed: Iterable[Fields]) -> list[AttributeDefinitionTypeDef]:
    keys = [key for keyed in all_keyed for key in _keys(keyed)]
    types = {key["name"]: _TYPE_CODES[key["type"]] for key in keys}
    return [{"AttributeName": name, "AttributeType": code} for name, code in types.items()]


def _index(name: str, keyed: Fields) -> GlobalSecondaryIndexTypeDef:
    return {
        "IndexName": name,
        "KeySchema": _key_schema(keyed),
        "Projection": {"ProjectionType": "ALL"},
    }


def _keys_of(schema: Iterable[KeySchemaElementTypeDef], table: TableDescriptionTypeDef) -> Fields:
    codes = {item["AttributeName"]: item["AttributeType"] for item in table["AttributeDefinitions"]}
    types = {code: name for name, code in _TYPE_CODES.items()}
    keys = {
        key["KeyType"]: {"name": key["AttributeName"], "type": types[codes[key["AttributeName"]]]}
        for key in schema
    }
    return {role: keys.get(key_type) for role, key_type in _KEY_TYPES.items()}


def _indexes_of(table: TableDescriptionTypeDef) -> dict[str, Fields]:
    indexes = table.get("GlobalSecondaryIndexes", ())
    return {index["IndexName"]: _keys_of(index["KeySchema"], table) for index in indexes}


def _table(key: Fields, context: Context) -> tuple[TableDescriptionTypeDef, dict[str, str]]:
    table = dynamodb(context).describe_table(TableName=key["name"])["Table"]
    # Its tags cannot be trusted in these states.
    if table["TableStatus"] in ("CREATING", "DELETING"):
        raise pending(context, f"the table is {table['TableStatus'].lower()}")
    arn = table["TableArn"]
    pages = dynamodb(context).get_paginator("list_tags_of_resource").paginate(ResourceArn=arn)
    return table, tag_map(tag for page in pages for tag in page.get("Tags", ()))


def _our_table(key: Fields, context: Context) -> TableDescriptionTypeDef:
    table, tags = _table(key, context)
    require_ours(tags, context)
    return table


def _can_recover(key: Fields, context: Context) -> bool:
    reply = dynamodb(context).describe_continuous_backups(TableName=key["name"])
    recovery = reply["ContinuousBackupsDescription"].get("PointInTimeRecoveryDescription", {})
    return bool(recovery.get("PointInTimeRecoveryStatus") == "ENABLED")


def _ttl_attribute(key: Fields, context: Context) -> str | None:
    reply = dynamodb(context).describe_time_to_live(TableName=key["name"])
    ttl = reply["TimeToLiveDescription"]
    return ttl["AttributeName"] if ttl["TimeToLiveStatus"] in ("ENABLED", "ENABLING") else None


def _kms_key(table: TableDescriptionTypeDef) -> str | None:
    return table.get("SSEDescription", {}).get("KMSMasterKeyArn")


def _encryption(key: str | None) -> SSESpecificationTypeDef:
    return {"Enabled": True, "SSEType": "KMS", "KMSMasterKeyId": key} if key else {"Enabled": False}


def _read(key: Fields, context: Context) -> Fields:
    table, has_recovery = _our_table(key, context), _can_recover(key, context)
    is_chosen = context.recorded.get("point_in_time_recovery") is not None
    return {
        "arn": table["TableArn"],
        "has_recovery": has_recovery,
        "point_in_time_recovery": has_recovery if is_chosen else None,
        **_keys_of(table["KeySchema"], table),
        "indexes": _indexes_of(table),
        "ttl_attribute": _ttl_attribute(key, context),
        "deletion_protection": table.get("DeletionProtectionEnabled", False),
        **if_managed(context, kms_key=_kms_key(table)),
    }


def _next_change(table: TableDescriptionTypeDef, params: Fields) -> UpdateTableInputTypeDef | None:
    """DynamoDB takes one change in each update."""
    actual, wanted = _indexes_of(table), params["indexes"]
    if table.get("DeletionProtectionEnabled", False) != params["deletion_protection"]:
        return {
            "TableName": params["name"],
            "DeletionProtectionEnabled": params["deletion_protection"],
        }
    for name in actual:
        if actual[name] != wanted.get(name):
            return {
                "TableName": params["name"],
                "GlobalSecondaryIndexUpdates": [{"Delete": {"IndexName": name}}],
            }
    for name in wanted:
        if name not in actual:
            keyed = [params, *actual.values(), wanted[name]]
            return {
                "TableName": params["name"],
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
        dynamodb(context).update_table(**change)
        raise pending(context, "the table is updating", waits=0)


def _set_key(params: Fields, context: Context) -> None:
    table = _our_table(params, context)
    if table.get("SSEDescription", {}).get("Status") == "UPDATING":
        raise pending(context, "the table is changing its key")
    if _kms_key(table) != params["kms_key"]:
        dynamodb(context).update_table(
            TableName=params["name"], SSESpecification=_encryption(params["kms_key"])
        )


def _set_ttl(params: Fields, context: Context) -> None:
    actual, wanted = _ttl_attribute(params, context), params["ttl_attribute"]
    attribute = wanted or actual
    if attribute and actual != wanted:
        dynamodb(context).update_time_to_live(
            TableName=params["name"],
            TimeToLiveSpecification={
                "Enabled": wanted is not None,
                "AttributeName": attribute,
            },
        )


def _set_recovery(params: Fields, context: Context, *, is_new: bool) -> None:
    wanted = params["point_in_time_recovery"]
    if wanted is None and is_new:
        wanted = True
    if wanted is not None and wanted != _can_recover(params, context):
        dynamodb(context).update_continuous_backups(
            TableName=params["name"],
            PointInTimeRecoverySpecification={"PointInTimeRecoveryEnabled": wanted},
        )


def table_shape(params: Fields) -> CreateTableInputTypeDef:
    indexes = params["indexes"]
    shape: CreateTableInputTypeDef = {
        "TableName": params["name"],
        "BillingMode": "PAY_PER_REQUEST",
        "KeySchema": _key_schema(params),
        "AttributeDefinitions": _attribute_definitions([params, *indexes.values()]),
    }
    if indexes:
        shape["GlobalSecondaryIndexes"] = [_index(*index) for index in indexes.items()]
    return shape


def _create(params: Fields, context: Context) -> None:
    def create() -> None:
        request = table_shape(params)
        request["DeletionProtectionEnabled"] = params["deletion_protection"]
        request["Tags"] = tag_list(all_tags(params, context))
        if params["kms_key"]:
            request["SSESpecification"] = _encryption(params["kms_key"])
        dynamodb(context).create_table(**request)

    def look_up() -> None:
        _our_table(params, context)

    in_steps(
        context,
        create=lambda: create_once(look_up, create),
        settle=lambda: await_visible(context, lambda: _reshape(params, context)),
        recover=lambda: _set_recovery(params, context, is_new=True),
        expire=lambda: _set_ttl(params, context),
    )


def _update(_key: Fields, patch: Fields, params: Fields, state: Fields, context: Context) -> None:
    _reshape(params, context)
    # Only a create that was cut short sends this field with no change to it.
    is_new = "point_in_time_recovery" in patch and state.get("point_in_time_recovery") is None
    _set_recovery(params, context, is_new=is_new)
    _set_ttl(params, context)
    if is_managed("kms_key", params, state):
        _set_key(params, context)


def _keys(keyed: Fields) -> list[Fields]:
    return [keyed[role] for role in _KEY_TYPES if keyed[role]]


def _in_conflict(before: Mapping[str, Fields], after: Mapping[str, Fields]) -> list[str]:
    """The old indexes that cannot exist beside the new ones."""
    types = {key["name"]: key["type"] for index in after.values() for key in _keys(index)}
    return [
        name
        for name, index in before.items()
        if after.get(name, index) != index
        or any(types.get(key["name"], key["type"]) != key["type"] for key in _keys(index))
    ]


def _both(before: dict[str, Fields], after: dict[str, Fields]) -> dict[str, Fields]:
    doomed = _in_conflict(before, after)
    return {**{name: index for name, index in before.items() if name not in doomed}, **after}


def _check(params: Fields) -> None:
    if len(params["indexes"]) > _MAX_INDEXES:
        raise ResourceError(f"it has more than the {_MAX_INDEXES} indexes that DynamoDB allows")


def _assess(before: Fields | None, after: Fields | None) -> Iterator[Consequence]:
    if before is None:
        return
    if after is None:
        if before["deletion_protection"]:
            raise ResourceError(
                "it has deletion protection. Deploy deletionProtection: false first"
            )
        return
    old, new = before["ttl_attribute"], after["ttl_attribute"]
    if old and new and old != new:
        raise ResourceError(
            "DynamoDB takes one change of ttlAttribute an hour, and this needs two. "
            f"Deploy without {old}, wait an hour, then deploy with {new}"
        )
    if new and not old:
        yield DataLoss(f"deletes the items whose {new} has passed")
    yield from switched_off(before, after, deletion_protection="deletion protection")
    yield from key_change(before, after)
    if before.get("has_recovery") and after["point_in_time_recovery"] is False:
        yield DataLoss("turns off point-in-time recovery, which deletes its backups")
    for name in _in_conflict(before["indexes"], after["indexes"]):
        yield Gap(f"the index {name} is deleted before its successor is built")


def _arn(key: Fields, context: Context) -> str:
    return _table(key, context)[0]["TableArn"]


def _delete(key: Fields, _: Fields, context: Context) -> None:
    _our_table(key, context)
    dynamodb(context).delete_table(TableName=key["name"])
    # Pending until the table is gone, and then not found, which completes a delete.
    _our_table(key, context)
    raise pending(context, "the table is still there")


Table = with_tags(
    define_resource(
        "aws/dynamodb/Table",
        schema={
            "name": derived(str, primary_key=True),
            "partition_key": param(dict[str, str], immutable=True),
            "sort_key": param(dict[str, str], immutable=True, optional=True),
            "indexes": param(dict[str, dict[str, Any]], widen=_both),
            "ttl_attribute": param(str, optional=True),
            "deletion_protection": param(bool),
            "point_in_time_recovery": param(bool, optional=True),
            "kms_key": KEY_PARAM,
            "retain": RETAIN,
            "arn": computed(str),
            "has_recovery": computed(bool, hidden=True),
        },
        derive_params=lambda derivation: kept_name(derivation, 255),
        create=_create,
        read=_read,
        update=_update,
        delete=_delete,
        check=_check,
        holds_data=True,
        is_retained=is_retained,
        assess=_assess,
        replacement="delete_alone",
        discover=lambda params, context: found_by(_table(params, context)[1], context),
        max_attempts=_MAX_ATTEMPTS,
    ),
    read=lambda key, context: _table(key, context)[1],
    add=lambda key, tags, context: dynamodb(context).tag_resource(
        ResourceArn=_arn(key, context), Tags=tag_list(tags)
    ),
    remove=lambda key, names, context: dynamodb(context).untag_resource(
        ResourceArn=_arn(key, context), TagKeys=names
    ),
)


def _look_up(arn: Arn, params: Fields, context: Context) -> Fields:
    if not arn.is_here(context) and not params["is_wired"]:
        return {}
    name = arn.name if arn.is_here(context) else arn.text
    stream = stream_of(dynamodb(context).describe_table(TableName=name)["Table"])
    if params["is_wired"] and stream is None:
        raise ResourceError(f"{arn.name} has no stream to consume. Its owner must turn one on")
    return {"stream_arn": stream}


TABLE_ARN = ArnForm("dynamodb", "table/")
ExistingTable = define_existing_resource(
    "aws/dynamodb/ExistingTable",
    TABLE_ARN,
    _look_up,
    stand_in=param(dict[str, Any], hidden=True),
    stream_arn=computed(str, optional=True),
)
