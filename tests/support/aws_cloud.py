"""moto's server on loopback, with ways to watch, break and take stock of what a deploy does."""

import logging
import re
from contextlib import contextmanager
from dataclasses import dataclass
from types import SimpleNamespace

import boto3
from moto.apigatewayv2.models import apigatewayv2_backends
from moto.core.base_backend import BackendDict
from moto.server import ThreadedMotoServer

from notation_core.cloud.assembly.format import load_assembly
from notation_core.cloud.deploy import Deployment
from notation_core.cloud.model.environment import Environment
from notation_core.cloud.state import open_store
from support.permissions import unlisted

ACCOUNT = "123456789012"
READS = ("Get", "List", "Describe", "Head")


@contextmanager
def moto_server():
    logging.getLogger("werkzeug").setLevel(logging.CRITICAL)
    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    try:
        yield f"http://127.0.0.1:{server.get_host_and_port()[1]}"
    finally:
        server.stop()


@dataclass
class Call:
    service: str
    operation: str
    params: dict

    @property
    def mutates(self):
        return not self.operation.startswith(READS)


def error_reply(code, message="", status=400):
    """What a `before` hook returns to fail a call without sending it."""
    parsed = {
        "Error": {"Code": code, "Message": message},
        "ResponseMetadata": {"HTTPStatusCode": status},
    }
    return SimpleNamespace(status_code=status, headers={}, raw=None), parsed


class Tap:
    """Sees each call of a boto3 session: `before` hooks may answer it, `after` hooks edit it."""

    def __init__(self, session):
        self.clear()
        # What docs/permissions.md lacks.
        self.unlisted = set()
        session.events.register("provide-client-params", self._remember)
        session.events.register("before-call", self._before)
        session.events.register("after-call", self._after)

    def clear(self):
        self.calls, self.rewrite, self.before, self.after = [], [], [], []

    def mutations(self):
        return [call.operation for call in self.calls if call.mutates]

    def _remember(self, params, model, context, **_):
        call = context["tapped"] = Call(model.service_model.service_name, model.name, dict(params))
        self.calls.append(call)
        self.unlisted |= unlisted(call)
        for hook in self.rewrite:
            hook(call, params)

    def _before(self, context, **_):
        return next(filter(None, (hook(context["tapped"]) for hook in self.before)), None)

    def _after(self, context, parsed, http_response, **_):
        if http_response.status_code < 300:
            for hook in self.after:
                hook(context["tapped"], parsed)


class Account:
    """The account as a person with their own client sees it."""

    def __init__(self):
        self._session = boto3.Session()
        self._clients = {}

    def __getattr__(self, name):
        service = {"functions": "lambda", "gateway": "apigatewayv2"}.get(name, name)
        if service not in self._clients:
            self._clients[service] = self._session.client(service)
        return self._clients[service]

    def wipe(self):
        BackendDict.reset()

    def inventory(self):
        """Everything that exists, with a line for each duplicate."""
        found = [
            f"queue {url.rpartition('/')[2]}" for url in self.sqs.list_queues().get("QueueUrls", ())
        ]
        found += [f"table {name}" for name in self.dynamodb.list_tables()["TableNames"]]
        for bucket in self.s3.list_buckets()["Buckets"]:
            found.append(f"bucket {_unsalted(bucket['Name'])}")
        found += [f"logs {g['logGroupName']}" for g in self.logs.describe_log_groups()["logGroups"]]
        for name in (role["RoleName"] for role in self.iam.list_roles()["Roles"]):
            policies = self.iam.list_role_policies(RoleName=name)["PolicyNames"]
            found += [f"role {_unsalted(name)}", *[f"policy of {_unsalted(name)}"] * len(policies)]
        for name in (item["FunctionName"] for item in self.functions.list_functions()["Functions"]):
            aliases = self.functions.list_aliases(FunctionName=name)["Aliases"]
            found += [f"alias of {name}"] * len(aliases)
            found += [f"function {name}", *[f"permission of {name}"] * self._permissions(name)]
        for mapping in self.functions.list_event_source_mappings()["EventSourceMappings"]:
            source = mapping["EventSourceArn"].split(":")[5].partition("/stream/")[0]
            found.append(f"mapping of {source}")
        for bus in (each["Name"] for each in self.events.list_event_buses()["EventBuses"]):
            found += [] if bus == "default" else [f"bus {bus}"]
            for name in (
                each["Name"] for each in self.events.list_rules(EventBusName=bus)["Rules"]
            ):
                targets = self.events.list_targets_by_rule(Rule=name, EventBusName=bus)["Targets"]
                found += [f"rule {name}", *[f"target of {name}"] * len(targets)]
        found += [f"topic {each['TopicArn']}" for each in self.sns.list_topics()["Topics"]]
        found += ["subscription"] * len(self.sns.list_subscriptions()["Subscriptions"])
        # From moto's own records, since it has no call that lists authorizers.
        for api in apigatewayv2_backends[ACCOUNT][self._session.region_name].apis.values():
            found += [f"api {api.name}", *(f"route {r.route_key}" for r in api.routes.values())]
            for part in ("stages", "integrations", "authorizers"):
                found += [f"{part[:-1]} of {api.name}"] * len(getattr(api, part))
        return sorted(found)

    def _permissions(self, function):
        try:
            return self.functions.get_policy(FunctionName=function)["Policy"].count('"Sid"')
        except self.functions.exceptions.ResourceNotFoundException:
            return 0

    def remake_log_group(self, name):
        """As Lambda would. moto alone would give the new one the old one's tags."""
        for group in self.logs.describe_log_groups(logGroupNamePrefix=name)["logGroups"]:
            self.logs.delete_log_group(logGroupName=group["logGroupName"])
        self.logs.create_log_group(logGroupName=name)
        self.logs.untag_log_group(logGroupName=name, tags=["notation:owner"])

    def configuration(self, function):
        return self.functions.get_function(FunctionName=function)["Configuration"]


def _unsalted(name):
    return re.sub("(?<=[a-z])-[0-9a-f]{8}$", "", name) if name.startswith("shop-") else name


class Deployer:
    """Builds sketches into one folder, and deploys them with one state. Waits take no time."""

    def __init__(self, root):
        self.folder = root / "dist"
        self.state = root / "state.db"
        self.events = []
        self.waits = []

    def of(self, app=None, env="dev", **options):
        if app:
            app.build(self.folder)
        return Deployment(
            load_assembly(self.folder),
            open_store(str(self.state)),
            Environment(env),
            sleep=self.waits.append,
            on_event=self.events.append,
            **options,
        )

    def deploy(self, app=None, allow_data_loss=False, **options):
        """Deploys successfully, and returns the changes."""
        result = self.of(app, **options).deploy(allow_data_loss=allow_data_loss)
        assert result.ok, result.failed
        return changes_of(result.plan)

    def plan(self, app=None, **options):
        return changes_of(self.of(app, **options).plan())

    def destroy(self, **options):
        result = self.of(**options).destroy(allow_data_loss=True)
        assert result.ok, result.failed

    def values(self, id):
        return self.of().records()[id].values


def changes_of(plan):
    return {change.id: change.action for change in plan.changes if change.action != "noop"}
