"""The settings of `lambda()`."""

from __future__ import annotations

import re
from typing import Annotated, Literal

from pydantic import AfterValidator, Discriminator, Field, Tag, model_validator

from notation_core.cloud.model.settings import Input, Named, Settings
from notation_core.cloud.providers.aws.declaring import setting
from notation_core.cloud.providers.aws.encryption import KmsKey
from notation_core.cloud.providers.aws.entrances import Destination, EventAge, Retries
from notation_core.cloud.providers.aws.grants import GrantOrStatement
from notation_core.cloud.providers.aws.resources.logs import RetentionDays
from notation_core.cloud.providers.aws.runtime_variable import RUNTIME_VARIABLE

# Code may read these without being given them. `*` stands for the rest of a name.
SET_BY_LAMBDA = """AWS_ACCESS_KEY_ID AWS_DEFAULT_REGION AWS_EXECUTION_ENV AWS_LAMBDA_* AWS_REGION
AWS_SECRET_ACCESS_KEY AWS_SESSION_TOKEN LAMBDA_* LANG LD_LIBRARY_PATH NODE_PATH PATH TZ"""

_RESERVED_VARIABLE = re.compile(
    r"LAMBDA_(TASK_ROOT|RUNTIME_DIR)"
    r"|AWS_(REGION|DEFAULT_REGION|EXECUTION_ENV|ACCESS_KEY(_ID)?|SECRET_ACCESS_KEY|SESSION_TOKEN)"
    r"|AWS_LAMBDA_(FUNCTION_(NAME|MEMORY_SIZE|VERSION)|LOG_(GROUP|STREAM)_NAME)"
    r"|AWS_LAMBDA_(INITIALIZATION_TYPE|RUNTIME_API)"
)
_RUNTIME = re.compile(
    r"nodejs\d+\.x|(python|ruby)\d\.\d+|(java|dotnet)\d+(\.al\d+)?|provided\.al\d+"
)
_FILE_AND_FUNCTION = re.compile(r"(.*/)?[^./]+(\.[^./]+)+")


def _check_variables(variables: dict[str, Input]) -> dict[str, Input]:
    for name in variables:
        if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]+", name):
            raise ValueError(
                f"{name!r} cannot name a variable: Lambda takes a letter, "
                "then one or more letters, digits or underscores"
            )
        if name == RUNTIME_VARIABLE or _RESERVED_VARIABLE.fullmatch(name):
            owner = "Notation" if name == RUNTIME_VARIABLE else "Lambda"
            raise ValueError(f"{owner} sets {name} itself: choose another name")
    return variables


def _check_runtime(runtime: str) -> str:
    if not _RUNTIME.fullmatch(runtime):
        raise ValueError('a runtime is named like "nodejs24.x", "python3.13" or "provided.al2023"')
    return runtime


def _check_layer(layer: Input) -> Input:
    if isinstance(layer, str) and not re.fullmatch(r"arn:[\w-]+:lambda:.+:layer:[\w-]+:\d+", layer):
        raise ValueError("a layer is the ARN of a version, which ends in :layer:NAME:NUMBER")
    return layer


def _check_boundary(policy: Input) -> Input:
    if isinstance(policy, str) and not re.fullmatch(r"arn:[\w-]+:iam::\w+:policy/\S+", policy):
        raise ValueError("a boundary is the ARN of a managed policy")
    return policy


class LocalCode(Settings):
    type: Literal["file", "zip"] = setting("A file or a folder to zip, or a zip.")
    path: Annotated[str, Field(min_length=1)] = setting(
        "From the app's folder. It must be among the app's `dependencies`."
    )


class S3Code(Settings):
    type: Literal["s3"] = setting("A zip in S3.")
    bucket: Input = setting("The bucket's name.")
    key: Input = setting("The zip's key.")
    version: Input | None = setting("The zip's version.", None)


class TargetCode(Settings):
    type: Literal["target"] = setting(
        "What [another target packages](monorepo.md#other-languages)."
    )
    address: Annotated[str, Field(pattern=r"^[^!]")] = setting(
        "As a BUILD file in the app's folder would write it."
    )


def _kind_of_code(given: object) -> str:
    type = given.get("type") if isinstance(given, dict) else None
    if type == "s3":
        return "in S3"
    return "of a target" if type == "target" else "on disk"


Code = Annotated[
    Annotated[LocalCode, Tag("on disk")]
    | Annotated[S3Code, Tag("in S3")]
    | Annotated[TargetCode, Tag("of a target")],
    Discriminator(_kind_of_code),
    Named("LambdaCode"),
]


def _ids(prefix: str) -> AfterValidator:
    def check(id: Input) -> Input:
        if isinstance(id, str) and not re.fullmatch(f"{prefix}-[0-9a-z]+", id):
            raise ValueError(f'it takes IDs such as "{prefix}-0a1b2c3d"')
        return id

    return AfterValidator(check)


class Vpc(Settings):
    subnet_ids: Annotated[
        list[Annotated[Input, _ids("subnet")]], Field(min_length=1, max_length=16)
    ] = setting("Where it runs.")
    security_group_ids: Annotated[
        list[Annotated[Input, _ids("sg")]], Field(min_length=1, max_length=5)
    ] = setting("What it may reach.")


class LambdaSettings(Settings):
    """What a function takes, wherever its code comes from."""

    timeout: Annotated[int, Field(ge=1, le=900)] = setting("Seconds.", 3)
    memory: Annotated[int, Field(ge=128, le=10_240)] = setting("Megabytes.", 128)
    grants: list[GrantOrStatement] = setting("What it may do.", [])
    environment: Annotated[dict[str, Input], AfterValidator(_check_variables)] = setting(
        "Its variables. Lambda's own names and `NOTATION_RUNTIME` are refused.", {}
    )
    architecture: Literal["arm64", "x86_64"] = setting("The processor that it runs on.", "x86_64")
    runtime: Annotated[str, AfterValidator(_check_runtime)] = setting(
        "A runtime other than Node needs `code`.", "nodejs24.x"
    )
    description: Annotated[str, Field(max_length=256)] = setting("Shown in AWS's console.", "")
    log_retention_days: RetentionDays | None = setting(
        "One of the periods that CloudWatch offers.", None, unset="for ever"
    )
    reserved_concurrency: Annotated[int, Field(ge=0)] | None = setting(
        "How many may run at once, set aside for it alone.", None
    )
    layers: Annotated[list[Annotated[Input, AfterValidator(_check_layer)]], Field(max_length=5)] = (
        setting("ARNs of layer versions.", [])
    )
    permissions_boundary: Annotated[Input, AfterValidator(_check_boundary)] | None = setting(
        "The ARN of a managed policy that caps what its role may do.", None
    )
    vpc: Vpc | None = setting(
        "Runs it in a VPC, where AWS's services need an endpoint or NAT.", None
    )
    tracing: bool = setting("Sends traces to X-Ray.", False)
    ephemeral_storage: Annotated[int, Field(ge=512, le=10_240)] | None = setting(
        "Megabytes in `/tmp`.", None, unset="`512`"
    )
    provisioned_concurrency: Annotated[int, Field(ge=0)] = setting(
        "Instances that are kept ready for its triggers, which AWS charges for.", 0
    )
    kms_key: KmsKey | None = setting("The ARN of a KMS key to encrypt its variables with.", None)
    retries: Retries | None = setting(
        "How often a failed [asynchronous event](events.md#failures) is tried again.",
        None,
        unset="`2`",
    )
    max_event_age: EventAge | None = setting(
        "Seconds for which one may wait.", None, unset="6 hours"
    )
    on_failure: Destination | None = setting("Gets each one that is given up.", None)

    same_in_every_environment = ("architecture",)

    @model_validator(mode="after")
    def _has_room_for_two_versions(self) -> LambdaSettings:
        reserved, needed = self.reserved_concurrency, 2 * self.provisioned_concurrency
        if reserved is not None and reserved < needed:
            raise ValueError(
                f"reservedConcurrency must be at least {needed}, twice provisionedConcurrency: "
                "a deploy has the old version and the new ready at once"
            )
        return self


class FunctionSettings(LambdaSettings):
    """A function. In a runtime module, it is built from its handlers.

    ```ts
    import { json } from "@notation/aws/lambda.fn";
    import { lambda } from "@notation/aws/lambda" with { type: "infra" };
    import { orderQueue } from "../infra/orders" with { type: "infra" };

    const { handle } = lambda({ id: "checkout", grants: [orderQueue.grant(["SendMessage"])] });

    export const createOrder = handle.apiRequest(async () => json({ queue: orderQueue.url }, 201));
    ```

    TypeScript accepts only a literal as its `id`; the build also accepts a computed string. Infra
    reaches the function as `handler.function`, or as an exported result of `lambda()`. Through a
    `type: "runtime"` import, the output `id` is not known until infra has finished.

    In an infra module, `lambda` takes code that was built elsewhere. `handler()` can be wired to
    any source, and `handler("queueMessage")` only to sources of that kind.

    ```ts
    const thumbnails = lambda({
      id: "thumbnails",
      runtime: "python3.13",
      handler: "main.handle",
      code: { type: "zip", path: "thumbnails.zip" },
    });
    uploads.consume(thumbnails.handler());
    ```
    """

    code: Code | None = setting("Code that was built elsewhere. Only infra can give it.", None)
    handler: Annotated[str, Field(pattern=r"^\S{1,128}$")] | None = setting(
        "The entry point of `code`. For Node, Python and Ruby: the file without its "
        "extension, a dot and the function.",
        None,
        unset="`handler` in the file of `code`, in a Python target's `lambda_function`, "
        "or else in `index`",
    )

    @model_validator(mode="after")
    def _bundles_run_in_node(self) -> FunctionSettings:
        if self.code is None and self.handler is not None:
            raise ValueError("handler names the entry point of `code`, and there is no code")
        if self.code is None and not self.runtime.startswith("nodejs"):
            raise ValueError(f"handlers run in Node: the runtime {self.runtime} needs `code`")
        return self

    @model_validator(mode="after")
    def _handler_names_a_function(self) -> FunctionSettings:
        # Java's, .NET's and a custom runtime's may be a single name.
        if self.handler is None or not self.runtime.startswith(("nodejs", "python", "ruby")):
            return self
        if not _FILE_AND_FUNCTION.fullmatch(self.handler):
            raise ValueError(
                f"the handler {self.handler!r} cannot be found by {self.runtime}: write the file "
                'without its extension, a dot and the function, as in "index.handler"'
            )
        return self
