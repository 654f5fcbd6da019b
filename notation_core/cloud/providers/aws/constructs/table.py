"""`table()`."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field, model_validator

from notation_core.cloud.model.definitions import Definition, ref
from notation_core.cloud.model.expansion import App, ResourceGroup
from notation_core.cloud.model.infra import Construct
from notation_core.cloud.model.settings import Input, Settings
from notation_core.cloud.model.values import Value
from notation_core.cloud.providers.aws.constructs.stream import (
    STREAM,
    StreamConsumer,
    add_consumers,
)
from notation_core.cloud.providers.aws.declaring import (
    OWN_ID,
    Factory,
    Grants,
    OutputInfo,
    define_construct,
    define_existing,
    retain_setting,
    setting,
)
from notation_core.cloud.providers.aws.encryption import ITS_KMS_KEY, KMS_KEY, KmsKey
from notation_core.cloud.providers.aws.estimates import arn_start, name_after
from notation_core.cloud.providers.aws.existing import LOOKUP
from notation_core.cloud.providers.aws.resources.dynamodb import TABLE_ARN, ExistingTable, Table
from notation_core.cloud.providers.aws.resources.streams import Stream

# Only for other apps: importing it keeps this one from turning the stream off.
STREAM_OUTPUT = "streamArn"

Attribute = Annotated[str, Field(min_length=1, max_length=255)]


class Key(Settings):
    name: Attribute = setting("The attribute's name.")
    type: Literal["string", "number", "binary"] = setting("The attribute's type.", "string")


class Index(Settings):
    """A global secondary index, which holds every attribute."""

    name: Annotated[str, Field(pattern=r"^[A-Za-z0-9._-]{3,255}$")] = setting(
        "3 to 255 letters, digits, `.`, `_` and `-`."
    )
    partition_key: Key = setting("What a query of the index matches.")
    sort_key: Key | None = setting("What orders the items that it matches.", None)


class TableSettings(Settings):
    """A DynamoDB table, billed on demand.

    ```ts
    export const items = table({ id: "items", sortKey: { name: "placed", type: "number" } });
    ```
    """

    partition_key: Key = setting("What finds an item.", Key.model_construct(name="id"))
    sort_key: Key | None = setting("What orders the items with one partition key.", None)
    indexes: Annotated[list[Index], Field(max_length=20)] = setting("Other keys to query by.", [])
    ttl_attribute: Attribute | None = setting(
        "The attribute that holds an item's expiry time.", None
    )
    stream: bool = setting(
        "Keeps its stream on for [other apps'](monorepo.md#consumers) consumers.",
        False,
        unset="on while the app consumes it",
    )
    deletion_protection: bool = setting("Has AWS refuse to delete the table.", False)
    point_in_time_recovery: bool | None = setting(
        "Continuous backups, which AWS charges for.",
        None,
        unset="on for a new table, and a deployed one stays as it is",
    )
    kms_key: KmsKey | None = KMS_KEY
    retain: bool = retain_setting()

    @model_validator(mode="after")
    def _keys_agree(self) -> TableSettings:
        if len({index.name for index in self.indexes}) < len(self.indexes):
            raise ValueError("two indexes have the same name")
        types: dict[str, str] = {}
        keyed: list[TableSettings | Index] = [self, *self.indexes]
        for partition_key, sort_key in ((item.partition_key, item.sort_key) for item in keyed):
            if sort_key and sort_key.name == partition_key.name:
                raise ValueError(f"{sort_key.name} cannot be both partitionKey and sortKey")
            for key in filter(None, (partition_key, sort_key)):
                if types.setdefault(key.name, key.type) != key.type:
                    raise ValueError(
                        f"the attribute {key.name} is a {types[key.name]} in one key "
                        f"and a {key.type} in another"
                    )
        return self


class ExistingTableSettings(Settings):
    """A table that [others own](existing.md).

    ```ts
    export const users = table.existing({
      id: "users",
      arn: "arn:aws:dynamodb:eu-west-1:111122223333:table/users",
    });
    ```
    """

    arn: Annotated[Input, AfterValidator(TABLE_ARN.check)] = setting(f"`{TABLE_ARN.help}`.")
    kms_key: KmsKey | None = ITS_KMS_KEY
    partition_key: Key = setting(
        "Only for the empty stand-in that `dev` makes.", Key.model_construct(name="id")
    )
    sort_key: Key | None = setting("Likewise.", None)
    indexes: list[Index] = setting("Likewise.", [])


def _shape(settings: TableSettings | ExistingTableSettings) -> dict[str, Value]:
    shape = settings.model_dump(include={"partition_key", "sort_key", "indexes"})
    return {**shape, "indexes": {index.pop("name"): index for index in shape["indexes"]}}


def _outputs(table: Construct[Any], made: Definition) -> Mapping[str, Value]:
    return {"name": ref(made, "name"), "arn": ref(made, "arn"), "id": table.id}


def _expand(table: Construct[TableSettings], group: ResourceGroup, app: App) -> Mapping[str, Value]:
    settings = table.settings
    config = {**dict(settings), **_shape(settings), "retain": settings.retain or None}
    has_stream = config.pop("stream") or app.attached_to(table.id, StreamConsumer)
    made = group.add(Table, "", config)
    if not has_stream:
        return _outputs(table, made)
    stream = group.add(Stream, STREAM, {"table": ref(made, "name")})
    add_consumers(table, ref(stream, "arn"), group, app)
    return {**_outputs(table, made), STREAM_OUTPUT: ref(stream, "arn")}


def _expand_existing(
    table: Construct[ExistingTableSettings], group: ResourceGroup, app: App
) -> Mapping[str, Value]:
    consumers, owner = app.attached_to(table.id, StreamConsumer), table.owner
    config = {
        "given": table.settings.arn,
        "is_wired": bool(consumers),
        "stand_in": _shape(table.settings),
    }
    first = []
    if consumers and owner:
        first.append(owner.add_import(STREAM_OUTPUT, group, {}))
        if not owner.settings.get("stream") and StreamConsumer.type not in owner.wiring:
            message = f"{table.id} has no stream, and only {owner.stack} can turn one on"
            app.report(message, consumers[0].site, "give the table stream: true")
    found = group.add(ExistingTable, LOOKUP, config, after=first)
    add_consumers(table, ref(found, "stream_arn"), group, app)
    return _outputs(table, found)


DynamoTable = define_construct(
    "aws/table",
    made_by=Factory("dynamodb", "table"),
    label="table",
    settings=TableSettings,
    expand=_expand,
    outputs={
        "name": OutputInfo("Its name in DynamoDB."),
        "arn": OutputInfo("Its ARN.", name_after(arn_start("dynamodb") + "table/")),
        "id": OWN_ID,
    },
    grants=Grants(
        "Allows DynamoDB actions on this table and its indexes.",
        "dynamodb",
        {
            "": """GetItem PutItem UpdateItem DeleteItem Query Scan BatchGetItem BatchWriteItem
            ConditionCheckItem DescribeTable DescribeTimeToLive PartiQLSelect PartiQLInsert
            PartiQLUpdate PartiQLDelete CreateBackup ExportTableToPointInTime""",
            "/index/*": "Query Scan PartiQLSelect",
        },
        authorized_by={
            "TransactGetItems": "GetItem",
            "TransactWriteItems": "PutItem, UpdateItem, DeleteItem and ConditionCheckItem",
            "ExecuteStatement": "PartiQLSelect, PartiQLInsert, PartiQLUpdate and PartiQLDelete",
        },
        decrypting="*",
    ),
)
ExistingDynamoTable = define_existing(
    DynamoTable, settings=ExistingTableSettings, expand=_expand_existing
)
