"""Writes AWS apps as the SDK records them, and assembles them without Node or Pants."""

import hashlib
import io
import json
import subprocess
import zipfile
from pathlib import Path

import notation_core
from notation_core.cloud.assembly.assemble import assemble
from notation_core.shared.diagnostics import Diagnostic, render

REPLY_OK = "export const handler = async () => 'ok';"


def output(construct, name):
    return {"$output": {"construct": construct, "name": name}}


def grant(construct, *actions):
    return {"$grant": {"construct": construct, "actions": list(actions)}}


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

    def add(self, type, id, phase="infra", **settings):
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
        method, path = key.split(" ", 1)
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
    """One of every resource type, with every setting that takes a call of its own."""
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
