"""`secret()`: a secret in Secrets Manager that others own. A deploy never reads its value."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated

from pydantic import AfterValidator

from notation_core.cloud.model.context import Context
from notation_core.cloud.model.definitions import ref
from notation_core.cloud.model.errors import ResourceError, ResourceNotFoundError
from notation_core.cloud.model.expansion import App, ResourceGroup
from notation_core.cloud.model.infra import Construct
from notation_core.cloud.model.lookups import define_lookup
from notation_core.cloud.model.schema import computed, param
from notation_core.cloud.model.settings import Input, Settings
from notation_core.cloud.model.types import Fields
from notation_core.cloud.model.values import Value
from notation_core.cloud.providers.aws.calls import MAX_ATTEMPTS, Service
from notation_core.cloud.providers.aws.declaring import (
    OWN_ID,
    Factory,
    Grants,
    OutputInfo,
    define_construct,
    setting,
)
from notation_core.cloud.providers.aws.encryption import ITS_KMS_KEY, KmsKey
from notation_core.cloud.providers.aws.estimates import arn_start, noise
from notation_core.cloud.providers.aws.existing import LOOKUP, Arn

if TYPE_CHECKING:
    from types_boto3_secretsmanager import SecretsManagerClient

secrets: Service[SecretsManagerClient] = Service(
    "secretsmanager", reads="DescribeSecret", changes=""
)
_ARN = re.compile(r"arn:[\w-]+:secretsmanager:([\w-]+):(\d{12}):secret:([\w/+=.@-]+)", re.ASCII)


def _look_up(params: Fields, context: Context) -> Fields:
    given = params["given"]
    if (arn := _ARN.fullmatch(given)) and not Arn(given, *arn.groups()).is_here(context):
        return {"name": given, "arn": given}
    try:
        found = secrets(context).describe_secret(SecretId=given)
    except ResourceNotFoundError:
        raise ResourceError(f"there is no secret {given}") from None
    if found.get("DeletedDate"):
        raise ResourceError(f"the secret {given} is being deleted")
    return {"name": found["Name"], "arn": found["ARN"]}


Secret = define_lookup(
    "aws/secretsManager/Secret",
    schema={"given": param(str), "name": computed(str), "arn": computed(str)},
    look_up=_look_up,
    max_attempts=MAX_ATTEMPTS,
)


def _check_name(name: Input) -> Input:
    if not isinstance(name, str) or _ARN.fullmatch(name):
        return name
    if not re.fullmatch(r"[\w/+=.@-]{1,512}", name, re.ASCII):
        raise ValueError("a secret's name has letters, digits and /_+=.@-, or is its ARN")
    return name


class SecretSettings(Settings):
    """A secret in Secrets Manager that [others own](existing.md#parameters-and-secrets).

    ```ts
    export const stripe = secret({ id: "stripe", name: "shop/stripe" });
    ```

    A function reads the value itself, with the grant `GetSecretValue`.
    """

    name: Annotated[Input, AfterValidator(_check_name)] = setting(
        "Its name, or its whole ARN if it is in another account or region."
    )
    kms_key: KmsKey | None = ITS_KMS_KEY


def _expand(secret: Construct[SecretSettings], group: ResourceGroup, _: App) -> Mapping[str, Value]:
    found = group.add(Secret, LOOKUP, {"given": secret.settings.name})
    return {"name": ref(found, "name"), "arn": ref(found, "arn"), "id": secret.id}


ManagedSecret = define_construct(
    "aws/secret",
    made_by=Factory("secrets-manager", "secret"),
    label="secret",
    settings=SecretSettings,
    expand=_expand,
    owns_nothing=True,
    outputs={
        "name": OutputInfo("What `GetSecretValue` takes.", lambda id: noise(id, 30)),
        "arn": OutputInfo(
            "Its ARN.", lambda id: f"{arn_start('secretsmanager')}secret:{noise(id, 37)}"
        ),
        "id": OWN_ID,
    },
    grants=Grants(
        "Allows Secrets Manager actions on this secret.",
        "secretsmanager",
        {
            "": """GetSecretValue DescribeSecret ListSecretVersionIds PutSecretValue
            UpdateSecretVersionStage"""
        },
        decrypting="GetSecretValue",
        encrypting="PutSecretValue",
    ),
)
