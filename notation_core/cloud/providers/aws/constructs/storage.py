"""`table()` and `bucket()`."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Annotated, Literal

from pydantic import Field, model_validator

from notation_core.cloud.model.definitions import ref
from notation_core.cloud.model.expansion import App, ResourceGroup
from notation_core.cloud.model.infra import Construct, define_infra
from notation_core.cloud.model.settings import Settings
from notation_core.cloud.model.values import Value
from notation_core.cloud.providers.aws.resources.dynamodb import Table
from notation_core.cloud.providers.aws.resources.s3 import Bucket

Attribute = Annotated[str, Field(min_length=1, max_length=255)]


class Key(Settings):
    name: Attribute
    type: Literal["string", "number", "binary"] = "string"


class Index(Settings):
    name: Annotated[str, Field(pattern=r"^[A-Za-z0-9._-]{3,255}$")]
    partition_key: Key
    sort_key: Key | None = None


class TableSettings(Settings):
    partition_key: Key = Field(default_factory=lambda: Key(name="id"))
    sort_key: Key | None = None
    indexes: Annotated[list[Index], Field(max_length=20)] = []
    ttl_attribute: Attribute | None = None
    deletion_protection: bool = False
    point_in_time_recovery: bool | None = None
    retain: bool = False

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


class BucketSettings(Settings):
    versioned: bool = False
    retain: bool = False


def _expand_table(
    table: Construct[TableSettings], group: ResourceGroup, _: App
) -> Mapping[str, Value]:
    config = table.settings.model_dump()
    config["indexes"] = {index.pop("name"): index for index in config["indexes"]}
    config["retain"] = table.settings.retain or None
    made = group.add(Table, "", config)
    return {"name": ref(made, "name"), "arn": ref(made, "arn"), "id": table.id}


def _expand_bucket(
    bucket: Construct[BucketSettings], group: ResourceGroup, _: App
) -> Mapping[str, Value]:
    config = {"versioned": bucket.settings.versioned, "retain": bucket.settings.retain or None}
    made = group.add(Bucket, "", config)
    return {"name": ref(made, "name"), "arn": ref(made, "arn"), "id": bucket.id}


DynamoTable = define_infra("aws/table", settings=TableSettings, expand=_expand_table, label="table")
S3Bucket = define_infra(
    "aws/bucket", settings=BucketSettings, expand=_expand_bucket, label="bucket"
)
