"""What AWS's Cloud Control does and MiniStack's does not: it takes time, fails and rewrites.

It answers in place of the server, after boto3 has checked each request against botocore's model.
Each answer is checked against that model too, and patches are applied by the jsonpatch package.
"""

import json
import uuid
from functools import cache
from types import SimpleNamespace

import botocore.session
import jsonpatch
from botocore.validate import validate_parameters

from support.aws_apps import PUBLISHED
from support.aws_cloud import error_reply


@cache
def _model():
    return botocore.session.get_session().get_service_model("cloudcontrol")


def _names(type, key):
    return [pointer.split("/")[2] for pointer in PUBLISHED.schema_of(type).get(key, ())]


class Refused(Exception):
    pass


class CloudControl:
    """A request ends when it has been polled `polls` times."""

    def __init__(self, tap):
        self.resources, self.requests, self.patches = {}, {}, []
        self.polls = 2
        # How the next requests fail: each an ErrorCode, and whether the change is made anyway.
        self.failures = []
        self.rewrite = lambda properties: properties
        self._by_client_token = {}
        tap.before.append(self._answer)

    def only(self):
        [properties] = self.resources.values()
        return properties

    def _answer(self, call):
        if call.service != "cloudcontrol":
            return None
        operation = _model().operation_model(call.operation)
        try:
            reply = getattr(self, f"_{call.operation}")(**call.params)
        except Refused as refusal:
            assert refusal.args[0] in [each.name for each in operation.error_shapes]
            return error_reply(*refusal.args)
        validate_parameters(reply, operation.output_shape)
        return SimpleNamespace(status_code=200, headers={}, raw=None), reply

    def _begin(self, operation, key, change):
        if any(each["key"] == key and each["polls"] for each in self.requests.values()):
            raise Refused("ConcurrentOperationException", "another request is in progress")
        token = str(uuid.uuid4())
        event = {"TypeName": key[0], "RequestToken": token, "Operation": operation}
        event["OperationStatus"] = "IN_PROGRESS"
        self.requests[token] = {"key": key, "event": event, "change": change, "polls": self.polls}
        return {"ProgressEvent": dict(event)}

    def finish_all(self):
        for token, request in self.requests.items():
            while request["polls"]:
                self._GetResourceRequestStatus(token)

    def _GetResourceRequestStatus(self, RequestToken):
        if RequestToken not in self.requests:
            raise Refused("RequestTokenNotFoundException")
        request = self.requests[RequestToken]
        event = request["event"]
        if request["polls"] == 1:
            code, is_made = self.failures.pop(0) if self.failures else (None, True)
            code = (request["change"]() if is_made else None) or code
            event.update(Identifier=request["key"][1], OperationStatus="SUCCESS")
            if code:
                event.update(OperationStatus="FAILED", ErrorCode=code, StatusMessage="injected")
        request["polls"] = max(0, request["polls"] - 1)
        return {"ProgressEvent": dict(event)}

    def _CreateResource(self, TypeName, DesiredState, ClientToken):
        if ClientToken in self._by_client_token:
            earlier, reply = self._by_client_token[ClientToken]
            if earlier != DesiredState:
                raise Refused("ClientTokenConflictException")
            return reply
        made = {
            name: f"made-{uuid.uuid4().hex[:8]}" for name in _names(TypeName, "primaryIdentifier")
        }
        properties = {**made, **json.loads(DesiredState)}
        key = TypeName, "|".join(properties[name] for name in made)
        if "Arn" in _names(TypeName, "readOnlyProperties"):
            properties["Arn"] = f"arn:aws:any:us-east-1:123456789012:{key[1]}"

        def change():
            if key in self.resources:
                return "AlreadyExists"
            self.resources[key] = properties

        self._by_client_token[ClientToken] = DesiredState, self._begin("CREATE", key, change)
        return self._by_client_token[ClientToken][1]

    def _read(self, key):
        if key not in self.resources:
            raise Refused("ResourceNotFoundException")
        hidden = PUBLISHED.schema_of(key[0]).get("writeOnlyProperties", ())
        shown = {k: v for k, v in self.resources[key].items() if f"/properties/{k}" not in hidden}
        return self.rewrite(json.loads(json.dumps(shown)))

    def _GetResource(self, TypeName, Identifier):
        properties = json.dumps(self._read((TypeName, Identifier)))
        return {"ResourceDescription": {"Identifier": Identifier, "Properties": properties}}

    def _UpdateResource(self, TypeName, Identifier, PatchDocument):
        key, operations = (TypeName, Identifier), json.loads(PatchDocument)
        fixed = [*_names(TypeName, "createOnlyProperties"), *_names(TypeName, "readOnlyProperties")]
        if any(each["path"].split("/")[1] in fixed for each in operations):
            raise Refused("NotUpdatableException")
        patched = jsonpatch.apply_patch(self._read(key), operations)
        reply = self._begin("UPDATE", key, lambda: self.resources.update({key: patched}))
        self.patches.append(operations)
        return reply

    def _DeleteResource(self, TypeName, Identifier):
        key = TypeName, Identifier
        return self._begin(
            "DELETE", key, lambda: None if self.resources.pop(key, None) else "NotFound"
        )
