"""Small apps as data. A model says what each request should get, and builds the app that does."""

import json
import re
from dataclasses import dataclass, field, replace
from functools import cache

from support.aws_apps import AppSketch, bundled, grant, output

_bundled = cache(lambda handlers: bundled(dict(handlers), 'import fs from "node:fs";'))


@dataclass(frozen=True)
class Model:
    """A handler is `function.export`."""

    label: str = "old"
    api: str = "web"
    routes: dict = field(default_factory=dict)
    # From a route to the audience whose tokens it takes.
    guarded: dict = field(default_factory=dict)
    consumers: dict = field(default_factory=dict)
    schedules: dict = field(default_factory=dict)
    # From a function to the queue whose URL it reads and may send to, or the index that it queries.
    sends: dict = field(default_factory=dict)
    queries: dict = field(default_factory=dict)
    idle_queues: tuple = ()
    module: str = "infra/app"

    def edited(self, **changes):
        return replace(self, **{"label": "new", **changes})

    @property
    def queues(self):
        return sorted({*self.consumers, *self.sends.values(), *self.idle_queues})

    def route_for(self, method, path):
        """API Gateway's choice, worked out apart from the product's own."""
        matching = []
        for key in self.routes:
            wanted, pattern = key.split(" ")
            expression = re.sub(r"\{\w+\}", "[^/]+", re.sub(r"\{\w+\+\}", ".+", pattern))
            if wanted in (method, "ANY") and re.fullmatch(expression, path):
                matching.append(("+" in key, key.count("{"), wanted == "ANY", key))
        return min(matching)[-1] if matching else None

    def answer(self, handler, audience=None, parameters=()):
        """All that a handler's code knows of itself."""
        function = handler.split(".")[0]
        return {
            "label": self.label,
            "handler": handler,
            "audience": audience,
            "parameters": list(parameters),
            "queue": self.sends.get(function),
            "index": self.queries.get(function),
        }

    def reply_to(self, method, path, token):
        """None if it is refused."""
        key = self.route_for(method, path)
        if key is None or self.guarded.get(key) not in (None, token):
            return None
        return self.answer(self.routes[key], self.guarded.get(key), re.findall(r"\{(\w+)", key))

    def sketch(self, issuer, audiences):
        app, handlers = AppSketch(), {}

        def handle(handler, kind, **known):
            function, export = handler.split(".")
            handlers.setdefault(function, {})[export] = (kind, self._body(handler, kind, **known))

        for key, handler in self.routes.items():
            audience = self.guarded.get(key)
            kind = "jwtAuthorizedApiRequest" if audience else "apiRequest"
            handle(handler, kind, audience=audience, parameters=re.findall(r"\{(\w+)", key))
            jwt = audience and {"issuer": issuer, "audience": [audiences[audience]]}
            app.route(self.api, key, handler, **({"authorizer": jwt} if jwt else {}))
        for queue, handler in self.consumers.items():
            handle(handler, "queueMessage")
            app.consume(queue, handler)
        for name, handler in self.schedules.items():
            handle(handler, "eventBridgeScheduledEvent")
            app.schedule(name, {"rate": {"value": 1, "unit": "day"}}, handler)
        app.add("api", self.api)
        for queue in self.queues:
            app.add("queue", queue)
        if self.queries:
            names = sorted(set(self.queries.values()))
            indexes = [{"name": name, "partitionKey": {"name": name}} for name in names]
            app.add("table", "items", indexes=indexes)
        for function, own in handlers.items():
            self._add_function(app, function, _bundled(tuple(own.items())))
        return app

    def _add_function(self, app, function, source):
        grants = [grant("items", "Query")] if function in self.queries else []
        if queue := self.sends.get(function):
            grants.append(grant(queue, "SendMessage"))
            key = self._key(queue)
            app.exports[key] = {"kind": "output", "value": output(queue, "url")}
            app.reads[function] = [{"key": key, "path": [], "called": False}]
        app.function(function, source, grants=grants)

    def _key(self, queue):
        return f"{self.module}#{queue}_url"

    def _body(self, handler, kind, **known):
        """It throws if a parameter or an output that it was written for is missing."""
        answer = self.answer(handler, **known)
        url = f"read({json.dumps(self._key(answer['queue']))}, [])" if answer["queue"] else "null"
        finish = "return { statusCode: 200, body: reply };"
        if kind == "queueMessage":
            finish = "for (const { body } of event.Records) fs.appendFileSync(body, reply + '\\n');"
        return f"""(event) => {{
            const answer = {json.dumps(answer)};
            for (const name of answer.parameters) event.pathParameters[name].length;
            const reply = JSON.stringify({{ answer, url: {url} }});
            {finish}
        }}"""


def random_model(random, label):
    def handler(prefix, count):
        return f"{random.choice(['one', 'two'])}.{prefix}{count}"

    def some(choices, least=0):
        return random.sample(choices, random.randint(least, len(choices)))

    parameter = random.choice(["id", "name"])
    keys = some(["GET /a", f"GET /b/{{{parameter}}}", "GET /b/new", "ANY /{rest+}"], least=2)
    consumers = {q: handler("take", n) for n, q in enumerate(some(["jobs", "mail"]))}
    model = Model(
        label,
        routes={key: handler("serve", number) for number, key in enumerate(keys)},
        guarded={key: random.choice(["staff", "admins"]) for key in keys if random.random() < 0.3},
        consumers=consumers,
        schedules={name: handler("tick", random.randrange(2)) for name in some(["nightly"])},
        module=random.choice(["infra/app", "infra/moved"]),
    )
    wired = (*model.routes.values(), *consumers.values(), *model.schedules.values())
    functions = sorted({each.split(".")[0] for each in wired})
    return replace(
        model,
        sends={function: random.choice(["jobs", "mail"]) for function in some(functions)},
        queries={function: random.choice(["by-day", "by-user"]) for function in some(functions)},
    )
