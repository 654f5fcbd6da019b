"""`functionUrl()`."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Annotated, Literal

from notation_core.cloud.model.definitions import ref
from notation_core.cloud.model.expansion import App, ResourceGroup
from notation_core.cloud.model.infra import Construct
from notation_core.cloud.model.settings import HandlerRef, Settings
from notation_core.cloud.model.values import Output, Ref, Value
from notation_core.cloud.providers.aws.constructs.route import API_REQUEST
from notation_core.cloud.providers.aws.cors import Cors
from notation_core.cloud.providers.aws.declaring import (
    OWN_ID,
    Factory,
    Grants,
    OutputInfo,
    define_construct,
    setting,
)
from notation_core.cloud.providers.aws.estimates import REGION, arn_start, noise
from notation_core.cloud.providers.aws.resources.function_url import FunctionUrl
from notation_core.cloud.providers.aws.route_keys import FALLBACK
from notation_core.cloud.providers.aws.sources import ByRoute, Takes, Trigger
from notation_core.shared.diagnostics import Note


class FunctionUrlSettings(Settings):
    """An HTTPS address that sends every request to one handler, with no API.

    ```ts
    export const hook = functionUrl({ id: "hook", handler: billing.receive, auth: "none" });
    ```

    A function has at most one. It cannot read its own `url`, which exists only once the function
    does: each request has it, as `requestContext.domainName`.
    """

    handler: Annotated[HandlerRef, Takes(API_REQUEST)] = setting("What answers.")
    auth: Literal["none", "iam"] = setting('With `"none"`, anyone can call it.')
    cors: Cors | None = setting("Lets pages on other origins call it.", None)


def _expand(
    url: Construct[FunctionUrlSettings], group: ResourceGroup, app: App
) -> Mapping[str, Value]:
    settings, function = url.settings, url.settings.handler.function
    first = next(each for each in app.wired_to(function) if each.type == url.type)
    if first is not url:
        note = Note("the other is declared here", first.site)
        help = "move one handler to another function"
        app.report(f"the function {function} has two URLs", url.site, help, [note])

    cors = settings.cors and settings.cors.configuration(["*"])
    if cors:
        # Lambda answers preflights itself, and refuses this name.
        cors["AllowMethods"] = [each for each in cors["AllowMethods"] if each != "OPTIONS"]
    config = {
        "function": Output(function, "name"),
        "revision": Ref(function, "revision"),
        "auth": "AWS_IAM" if settings.auth == "iam" else "NONE",
        "cors": cors,
    }
    made = group.add(FunctionUrl, "", config)
    return {"url": ref(made, "url"), "arn": ref(made, "arn"), "id": url.id}


Url = define_construct(
    "aws/function-url",
    made_by=Factory("lambda", "functionUrl"),
    label="function URL",
    settings=FunctionUrlSettings,
    expand=_expand,
    outputs={
        "url": OutputInfo(
            "Where it answers, with a final `/`.",
            lambda id: f"https://{noise(id, 32)}.lambda-url.{REGION}.on.aws/",
        ),
        "arn": OutputInfo(
            "The ARN of the alias that it invokes.",
            lambda id: f"{arn_start('lambda')}function:{noise(id)}:live-{noise(id, 8)}",
        ),
        "id": OWN_ID,
    },
    grants=Grants(
        "Lets another function call it with a signed request.",
        "lambda",
        {"": "InvokeFunction InvokeFunctionUrl"},
        shorthand="grantInvoke",
    ),
    trigger=lambda url: Trigger(url.settings.handler, f"URL {url.id}", ByRoute(None, FALLBACK)),
)
