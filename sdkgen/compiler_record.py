"""The record from which the compiler knows AWS: see `builder/compiler/provider.py`."""

from __future__ import annotations

import json
from typing import get_args

from notation_core.cloud.providers.aws.constructs.any_resource import Resource
from notation_core.cloud.providers.aws.constructs.function import Lambda
from notation_core.cloud.providers.aws.constructs.function_settings import SET_BY_LAMBDA
from sdkgen.sdk import (
    CORE,
    HANDLER_CODE,
    PREFIX,
    SDK_FOLDER,
    TESTING,
    Sdk,
    exports_of,
    factory_of,
    function_members,
)


def record(sdk: Sdk) -> str:
    exports = {module: sdk.exports(module) for module in sdk.modules}
    for module in (CORE, HANDLER_CODE, TESTING):
        exports[module] = exports_of(SDK_FOLDER / "aws" / f"{module}.ts")
    factory, architecture = factory_of(Lambda), Lambda.settings.model_fields["architecture"]
    fields = {
        "exports": {PREFIX + module: sorted(exports[module]) for module in sorted(exports)},
        "runtime_modules": [PREFIX + HANDLER_CODE, PREFIX + TESTING],
        "core_module": PREFIX + CORE,
        "resource_module": PREFIX + sdk.module_of(Resource),
        "function_module": PREFIX + factory.module,
        "function_factory": factory.name,
        "function_type": Lambda.type,
        "function_members": function_members(),
        "grant_methods": sorted({each.grants.method for each in sdk.constructs if each.grants}),
        "set_by_runtime": SET_BY_LAMBDA.split(),
        "architectures": get_args(architecture.annotation),
        "default_architecture": architecture.default,
        "client_scopes": ["@aws-sdk/", "@smithy/"],
    }
    return json.dumps(fields, indent=2) + "\n"
