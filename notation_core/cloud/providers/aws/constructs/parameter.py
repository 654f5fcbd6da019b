"""`parameter()`: a parameter in SSM that others own."""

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
from notation_core.cloud.model.lookups import Sensitive, define_lookup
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
from notation_core.cloud.providers.aws.existing import LOOKUP

if TYPE_CHECKING:
    from types_boto3_ssm import SSMClient
    from types_boto3_ssm.type_defs import ParameterTypeDef

ssm: Service[SSMClient] = Service(
    "ssm", reads="GetParameter", changes="", not_found=("ParameterNotFound",)
)


def _get(params: Fields, context: Context, *, decrypt: bool) -> ParameterTypeDef:
    try:
        return ssm(context).get_parameter(Name=params["given"], WithDecryption=decrypt)["Parameter"]
    except ResourceNotFoundError:
        raise ResourceError(f"there is no parameter {params['given']}") from None


def _look_up(params: Fields, context: Context) -> Fields:
    return {"name": params["given"], "arn": _get(params, context, decrypt=False)["ARN"]}


def _look_up_value(params: Fields, context: Context) -> Fields:
    found = _get(params, context, decrypt=True)
    is_secret = found["Type"] == "SecureString"
    return {"value": Sensitive(found["Value"]) if is_secret else found["Value"]}


Parameter = define_lookup(
    "aws/ssm/Parameter",
    schema={"given": param(str), "name": computed(str), "arn": computed(str)},
    look_up=_look_up,
    max_attempts=MAX_ATTEMPTS,
)
# Apart, so that it is read and kept only if something uses it.
ParameterValue = define_lookup(
    "aws/ssm/ParameterValue",
    schema={"given": param(str), "value": computed(str)},
    look_up=_look_up_value,
    max_attempts=MAX_ATTEMPTS,
)


def _check_name(name: Input) -> Input:
    forms = r"[\w.-]+|(arn:[\w-]+:ssm:[\w-]+:\d{12}:parameter)?(/[\w.-]+)+"
    if isinstance(name, str) and not re.fullmatch(forms, name, re.ASCII):
        raise ValueError('a parameter is named like "limit" or "/shop/limit", or by its ARN')
    return name


class ParameterSettings(Settings):
    """A parameter in SSM that [others own](existing.md#parameters-and-secrets).

    ```ts
    export const limit = parameter({ id: "limit", name: concat`/shop/${deployment.stage}/limit` });
    ```
    """

    name: Annotated[Input, AfterValidator(_check_name)] = setting(
        "Its name, or its ARN if another account shares it."
    )
    kms_key: KmsKey | None = ITS_KMS_KEY


def _expand(
    parameter: Construct[ParameterSettings], group: ResourceGroup, _: App
) -> Mapping[str, Value]:
    given = {"given": parameter.settings.name}
    found, value = group.add(Parameter, LOOKUP, given), group.add(ParameterValue, "value", given)
    return {
        "name": ref(found, "name"),
        "arn": ref(found, "arn"),
        "value": ref(value, "value"),
        "id": parameter.id,
    }


SsmParameter = define_construct(
    "aws/parameter",
    made_by=Factory("ssm", "parameter"),
    label="parameter",
    settings=ParameterSettings,
    expand=_expand,
    owns_nothing=True,
    outputs={
        "name": OutputInfo("What `GetParameter` takes.", lambda id: noise(id, 30)),
        "arn": OutputInfo("Its ARN.", lambda id: f"{arn_start('ssm')}parameter/{noise(id, 30)}"),
        "value": OutputInfo("As each plan finds it. Using this puts it in state.", on_request=True),
        "id": OWN_ID,
    },
    grants=Grants(
        "Allows SSM actions on this parameter.",
        "ssm",
        {"": "GetParameter GetParameters GetParameterHistory PutParameter"},
        decrypting="Get*",
        encrypting="Put*",
    ),
)
