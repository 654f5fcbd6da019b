"""Writes AWS apps as the SDK records them, and assembles them without Node or Pants."""

import hashlib
import io
import json
import subprocess
import zipfile
from importlib.util import find_spec
from pathlib import Path

import notation_core
from notation_core.cloud.assembly.assemble import assemble
from notation_core.cloud.providers.aws.cloud_control.published import PublishedSchemas
from notation_core.shared.diagnostics import Diagnostic, render

KEY = "arn:aws:kms:us-east-1:123456789012:key/0a1b"
PUBLISHED = PublishedSchemas(Path(find_spec("cfnlint").origin).parent)
REPLY_OK = "export const handler = async () => 'ok';"


def output(construct, name):
    return {"$output": {"construct": construct, "name": name}}


def grant(construct, *actions, **options):
    return {"$grant": {"construct": construct, "actions": list(actions), "options": options}}


def by_environment(**branches):
    """None stands for `undefined`."""
    entries = [[key] if value is None else [key, value] for key, value in branches.items()]
    return {"$byEnvironment": entries}


def construct(id):
    return {"$construct": id}


def zipped(files):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name, text in files.items():
            archive.writestr(zipfile.ZipInfo(name), text)
    return content.getvalue()


def bundled(handlers, prelude=""):
    """An index.mjs with the SDK's real dispatcher, from `{name: (kind, JavaScript function)}`."""
    package = Path(notation_core.__file__).parent
    [esbuild] = package.glob("tools/node_modules/@esbuild/*/bin/esbuild")
    entries = ", ".join(f'["{name}", "{kind}", {body}]' for name, (kind, body) in handlers.items())
    source = f"""
        import {{ dispatcher }} from "./runtime/dispatch.ts";
        import {{ read }} from "./runtime/read.ts";
        {prelude}
        export const handler = dispatcher([{entries}]);"""
    command = [esbuild, "--bundle", "--format=esm", "--platform=node", "--log-level=error"]
    return subprocess.check_output(command, input=source, cwd=package / "sdk", text=True)


class AppSketch:
    """Each construct is on its own line of app.ts, counting from 1."""

    def __init__(self, stack="shop"):
        self.stack = stack
        self.constructs = []
        self.handlers = {}
        self.exports = {}
        self.reads = {}
        self.with_es_modules = []
        self.code = {}
        self.others = []
        self.schemas = {}

    def add(self, type, id, /, phase="infra", **settings):
        site = {"path": "app.ts", "line": len(self.constructs) + 1, "column": 1}
        entry = {"type": f"aws/{type}", "id": id, "settings": settings}
        self.constructs.append({**entry, "site": site, "phase": phase})
        return self

    def settings(self, id_or_type):
        """The settings of the first such construct, to edit."""
        named = (id_or_type, f"aws/{id_or_type}")
        return next(c for c in self.constructs if {c["id"], c["type"]} & set(named))["settings"]

    def function(self, id, source=REPLY_OK, **settings):
        self.code[id] = zipped({"index.mjs": source})
        return self.add("lambda", id, "runtime", **settings)

    def route(self, api, key, handler, **settings):
        method, path = ("ANY", key) if key == "$default" else key.split(" ", 1)
        wired = self._handler(handler, "apiRequest")
        return self.add(
            "route", None, api=construct(api), method=method, path=path, handler=wired, **settings
        )

    def consume(self, queue, handler, **settings):
        wired = self._handler(handler, "queueMessage")
        return self.add("queue-consumer", None, queue=construct(queue), handler=wired, **settings)

    def schedule(self, id, timing, handler, **settings):
        wired = self._handler(handler, "eventBridgeScheduledEvent")
        return self.add("schedule", id, schedule=timing, handler=wired, **settings)

    def notify(self, bucket, handler, **settings):
        wired = {"bucket": construct(bucket), "handler": self._handler(handler, "s3Event")}
        return self.add("bucket-notification", None, **wired, **settings)

    def subscribe(self, topic, handler, **settings):
        wired = {"topic": construct(topic), "handler": self._handler(handler, "snsMessage")}
        return self.add("topic-subscription", None, **wired, **settings)

    def stream(self, table, handler, **settings):
        wired = {"table": construct(table), "handler": self._handler(handler, "dynamoDbStream")}
        return self.add("table-consumer", None, **wired, **settings)

    def rule(self, id, pattern, handler, **settings):
        wired = self._handler(handler, "eventBridgeEvent")
        return self.add("rule", id, pattern=pattern, handler=wired, **settings)

    def url(self, id, handler, auth="none", **settings):
        wired = self._handler(handler, "apiRequest")
        return self.add("function-url", id, handler=wired, auth=auth, **settings)

    def resource(self, type, id, **settings):
        self.schemas[type] = PUBLISHED.schema_of(type)
        return self.add("resource", id, type=type, **settings)

    def importing(self, *others):
        """Their constructs are then known as `stack.id`."""
        self.others += others
        return self

    def without(self, *ids_or_types):
        gone = {name for each in ids_or_types for name in (each, f"aws/{each}")}
        self.constructs = [c for c in self.constructs if not {c["id"], c["type"]} & gone]
        return self

    def read(self, function, target, name):
        """Export `target.name` as infra/app#target_name, and have `function` read it."""
        key = f"infra/app#{target}_{name}"
        self.exports[key] = {"kind": "output", "value": output(target, name)}
        self.reads.setdefault(function, []).append({"key": key, "path": [], "called": False})
        return self

    def _handler(self, dotted, kind):
        function, name = dotted.split(".", 1)
        self.handlers[dotted] = {"function": function, "name": name, "kind": kind}
        return {"$handler": self.handlers[dotted]}

    def assemble(self):
        evaluation = {
            "complete": True,
            "constructs": self.constructs,
            "handlers": list(self.handlers.values()),
            "exports": self.exports,
            "problems": [],
        }
        request = {"stack": self.stack, "app_dir": "", "reads": self.reads, "extension": None}
        request["with_es_modules"] = self.with_es_modules
        request["other_apps"] = {each.stack: each.constructs for each in self.others}
        request["schemas"] = self.schemas
        return assemble(json.loads(json.dumps({**request, "evaluation": evaluation})))

    def report(self):
        return render(map(Diagnostic.from_json, self.assemble()["diagnostics"]), {})

    def configs(self):
        assembly = self.assemble()["assembly"]
        assert assembly, self.report()
        return {resource["id"]: resource["config"] for resource in assembly["resources"]}

    def build(self, folder):
        """Write what `pants package` would."""
        assembly = self.assemble()["assembly"]
        assert assembly, self.report()
        (folder / "functions").mkdir(parents=True, exist_ok=True)
        for id in assembly["functions"].keys() & self.code.keys():
            content, path = self.code[id], f"functions/{id}.zip"
            (folder / path).write_bytes(content)
            digest = hashlib.sha256(content).hexdigest()
            assembly["functions"][id]["code"] = {
                "path": path,
                "sha256": digest,
                "size": len(content),
            }
        (folder / "assembly.json").write_text(json.dumps(assembly))
        return folder


JWT = {"issuer": "https://login.test", "audience": ["shop"], "scopes": ["write"]}


def orders_app():
    """The smallest app with a function, a queue and an API."""
    return (
        AppSketch()
        .add("queue", "orders")
        .add("api", "web")
        .function("checkout", timeout=5, grants=[grant("orders", "SendMessage")])
        .read("checkout", "orders", "url")
        .route("web", "POST /orders", "checkout.createOrder")
        .consume("orders", "checkout.processOrder")
    )


def full_app():
    """Every resource type that `events_app` lacks, with settings that take calls of their own."""
    index = {"name": "by-user", "partitionKey": {"name": "user"}}
    return (
        AppSketch()
        .add("queue", "failed")
        .add("queue", "orders", deadLetter={"queue": construct("failed"), "maxReceiveCount": 3})
        .add("table", "items", indexes=[index], ttlAttribute="expires")
        .add("bucket", "files", versioned=True)
        .add("api", "web", cors={"origins": ["https://shop.test"]})
        .function(
            "checkout",
            timeout=10,
            grants=[grant("orders", "SendMessage"), grant("files", "GetObject", "ListBucket")],
            environment={"TABLE": output("items", "name")},
            logRetentionDays=7,
            reservedConcurrency=5,
        )
        .read("checkout", "web", "url")
        .route("web", "POST /orders", "checkout.createOrder", authorizer=dict(JWT))
        .consume("orders", "checkout.processOrder", maxConcurrency=2)
        .schedule("nightly", {"cron": "0 3 * * ? *"}, "checkout.tidy")
    )


def events_app(source=REPLY_OK):
    """A function with each source of events that `full_app` lacks."""
    failing = {"retries": 0, "onFailure": construct("failed")}
    return (
        AppSketch()
        .add("queue", "failed")
        .add("bucket", "files")
        .add("topic", "news")
        .add("bus", "own")
        .add("table", "items")
        .function("f", source, timeout=10)
        .notify("files", "f.upload", prefix="in/", **failing)
        .subscribe("news", "f.hear", filter={"kind": ["good"]}, **failing)
        .rule("placed", {"source": ["shop"]}, "f.react", bus=construct("own"), **failing)
        .stream("items", "f.follow", filters=[{"eventName": ["INSERT"]}], **failing)
        .url("hook", "f.answer")
    )
