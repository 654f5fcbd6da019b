"""Sends an app's requests, messages and scheduled events, and checks them against two models."""

import json
import time
from itertools import count
from urllib.parse import urlsplit

from support.ministack import http

PATHS = ("/a", "/b/1", "/b/new", "/c")
_NUMBERS = count()


class Traffic:
    def __init__(self, stage, old, new):
        self.stage, self.aws, self.old, self.new = stage, stage.account, old, new
        self.answers = []
        self._in_transit = []
        self._hosts = {}

    def check(self):
        self._grants = {}
        self._check_requests()
        self._check_messages()
        self._check_schedules()
        self._check_permissions()

    def check_nothing_was_lost(self):
        """What handlers have sent may have waited for a consumer that came later."""
        for note in self._in_transit:
            self._delivered(note)

    def _check_requests(self):
        old, new = self.old, self.new
        tokens = sorted({*old.guarded.values(), *new.guarded.values()})
        for path in PATHS:
            for token in (None, *tokens):
                expected = [old.reply_to("GET", path, token), new.reply_to("GET", path, token)]
                if old.api != new.api:
                    # The old URL is promised nothing once the new one has all its routes.
                    answers = (self._request(each.api, path, token) for each in (old, new))
                    answer = next(filter(None, answers), None)
                else:
                    answer = self._request(old.api, path, token)
                if all(expected):
                    assert answer in expected, (path, token)
                elif answer:
                    assert answer["audience"] in (None, token), f"{path} is exposed"

    def _request(self, api, path, token):
        if api not in self._hosts:
            for each in self.aws.gateway.get_apis()["Items"]:
                name = each["Name"].removeprefix("shop-dev-")
                self._hosts[name] = urlsplit(each["ApiEndpoint"]).netloc
        if api not in self._hosts:
            return None
        headers = {"Host": self._hosts[api]}
        if token:
            headers["Authorization"] = f"Bearer {self.stage.tokens[token]}"
        response = http.request("GET", self.stage.url + path, headers=headers)
        return self._accept(response.data, forwards=True) if response.status == 200 else None

    def _check_messages(self):
        for queue in self.old.consumers.keys() & self.new.consumers.keys():
            url = self.aws.sqs.get_queue_url(QueueName=f"shop-dev-{queue}")["QueueUrl"]
            answer = self._accept(self._delivered(self._send(url)))
            assert answer in [each.answer(each.consumers[queue]) for each in (self.old, self.new)]
            # MiniStack polls with no thought for IAM.
            assert any(
                self._allows(each["FunctionArn"].split(":")[6], "sqs:ReceiveMessage", queue)
                for each in self.aws.functions.list_event_source_mappings()["EventSourceMappings"]
                if each["EventSourceArn"].endswith(f"-{queue}")
            )

    def _send(self, url):
        note = self.stage.folder / f"message-{next(_NUMBERS)}"
        self.aws.sqs.send_message(QueueUrl=url, MessageBody=str(note))
        return note

    def _delivered(self, note):
        deadline = time.monotonic() + 20
        while not (note.exists() and note.read_text().endswith("\n")):
            assert time.monotonic() < deadline, "a message was not handled"
            time.sleep(0.005)
        return note.read_text().splitlines()[0]

    def _check_schedules(self):
        for name in self.old.schedules.keys() & self.new.schedules.keys():
            rule = f"shop-dev-{name}"
            assert self.aws.events.describe_rule(Name=rule)["State"] == "ENABLED"
            [target] = self.aws.events.list_targets_by_rule(Rule=rule)["Targets"]
            self._require_permission(target["Arn"], "events")
            event = target["InputTransformer"]["InputTemplate"].replace("<time>", "now")
            reply = self.aws.functions.invoke(FunctionName=target["Arn"], Payload=event)
            result = json.load(reply["Payload"])
            assert "FunctionError" not in reply, result
            expected = [each.answer(each.schedules[name]) for each in (self.old, self.new)]
            assert self._accept(result["body"]) in expected

    def _check_permissions(self):
        for api in self.aws.gateway.get_apis()["Items"]:
            integrations = self.aws.gateway.get_integrations(ApiId=api["ApiId"])["Items"]
            arns = {f"integrations/{i['IntegrationId']}": i["IntegrationUri"] for i in integrations}
            routes = self.aws.gateway.get_routes(ApiId=api["ApiId"])["Items"]
            for arn in {arns[route["Target"]] for route in routes}:
                self._require_permission(arn, api["ApiId"])

    def _require_permission(self, arn, source):
        statements = json.loads(self.aws.functions.get_policy(FunctionName=arn)["Policy"])
        own = (each for each in statements["Statement"] if each["Resource"] == arn)
        assert any(source in each["Condition"]["ArnLike"]["AWS:SourceArn"] for each in own)

    def _accept(self, body, forwards=False):
        """Checks that what the handler would have used is there, and that its role may use it."""
        reply = json.loads(body)
        answer, first_time = reply["answer"], reply["answer"] not in self.answers
        self.answers.append(answer)
        function = "shop-dev-" + answer["handler"].split(".")[0]
        model = self.old if answer["label"] == self.old.label else self.new
        if not self._is_promised(answer, model):
            return answer
        if queue := answer["queue"]:
            assert reply["url"].endswith(f"-{queue}")
            assert self._allows(function, "sqs:SendMessage", queue)
            self.aws.sqs.get_queue_url(QueueName=f"shop-dev-{queue}")
            if forwards and first_time and queue in model.consumers and self._is_swapped(function):
                self._in_transit.append(self._send(reply["url"]))
        if answer["index"]:
            assert self._allows(function, "dynamodb:Query", "items")
            table = self.aws.dynamodb.describe_table(TableName="shop-dev-items")["Table"]
            assert answer["index"] in (
                each["IndexName"] for each in table["GlobalSecondaryIndexes"]
            )
        return answer

    def _is_promised(self, answer, model):
        """A route that is on its way out may outlive what its code uses."""
        keys = [key for key, handler in model.routes.items() if handler == answer["handler"]]
        paths = [path for path in PATHS if model.route_for("GET", path) in keys]
        return not keys or any(self.new.route_for("GET", path) for path in paths)

    def _is_swapped(self, function):
        name = function.removeprefix("shop-dev-")
        return all(each.sends.get(name) in each.consumers for each in (self.old, self.new))

    def _allows(self, function, action, resource):
        if function not in self._grants:
            role = {"RoleName": self.aws.configuration(function)["Role"].rpartition("/")[2]}
            [name] = self.aws.iam.list_role_policies(**role)["PolicyNames"]
            policy = self.aws.iam.get_role_policy(PolicyName=name, **role)["PolicyDocument"]
            self._grants[function] = policy["Statement"]
        return any(
            action in each["Action"]
            and any(arn.endswith(f"-{resource}") for arn in each["Resource"])
            for each in self._grants[function]
        )
