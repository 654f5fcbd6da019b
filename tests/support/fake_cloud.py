"""A provider whose cloud is a folder of JSON files, so that it outlives a killed process."""

import json
import os
import signal
import uuid
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

from notation_core.api import (
    Provider,
    ResourceError,
    ResourceNotFoundError,
    computed,
    define_infra,
    define_resource,
    derived,
    param,
)


class Crash(BaseException):
    """Ends a run as a power cut would: nothing more is written for that resource."""


class Cloud:
    def __init__(self):
        self.reset()

    def reset(self):
        self.log = []
        self.watchers = []
        self.account = "one"
        self.connections = 0

    @property
    def root(self):
        return Path(os.environ["FAKE_CLOUD"])

    def names(self):
        return sorted(path.stem for path in self.root.glob("*.json"))

    def things(self):
        found = {}
        for name in self.names():
            try:
                found[name] = self.get(name)
            except ResourceNotFoundError:
                continue
        return found

    def get(self, name):
        try:
            return json.loads((self.root / f"{name}.json").read_text())
        except FileNotFoundError:
            raise ResourceNotFoundError(f"there is no {name}") from None

    def put(self, name, fields):
        temporary = self.root / f"{name}.part"
        temporary.write_text(json.dumps(fields))
        temporary.replace(self.root / f"{name}.json")

    def edit(self, name, **fields):
        self.put(name, {**self.get(name), **fields})

    def remove(self, name):
        self.get(name)
        (self.root / f"{name}.json").unlink()

    def on(self, event, action):
        """Call `action(context)` at an event such as "before create db"."""
        self.watchers.append(lambda seen, context: seen == event and action(context))

    def fail(self, event, error, times=None):
        raised = []

        def action(context):
            if times is None or len(raised) < times:
                raised.append(context)
                raise error

        self.on(event, action)
        return raised

    def mutations(self):
        return [entry for entry in self.log if not entry.startswith(("read", "find"))]

    @contextmanager
    def operation(self, name, context):
        self._announce(f"before {name} {context.id}", context)
        yield
        self.log.append(f"{name} {context.id}")
        self._announce(f"after {name} {context.id}", context)

    def _announce(self, event, context):
        if os.environ.get("FAKE_CLOUD_KILL") == event:
            os.kill(os.getpid(), signal.SIGKILL)
        for watcher in self.watchers:
            watcher(event, context)


cloud = Cloud()


def _create_store(params, context):
    with cloud.operation("create", context):
        url = f"store://{params['name']}/{uuid.uuid4().hex[:8]}"
        cloud.put(params["name"], {**params, "url": url, "revision": 1})


def _read_store(key, context):
    with cloud.operation("read", context):
        return {**cloud.get(key["name"]), "usage": len(cloud.log)}


def _update_store(key, patch, params, state, context):
    with cloud.operation("update", context):
        stored = cloud.get(key["name"])
        cloud.put(key["name"], {**stored, **patch, "revision": stored["revision"] + 1})


def _delete_store(key, state, context):
    with cloud.operation("delete", context):
        if any(thing.get("parent") == state["url"] for thing in cloud.things().values()):
            raise ResourceError("the store still has links")
        cloud.remove(key["name"])


Store = define_resource(
    "fake/data/Store",
    schema={
        "name": derived(str, primary_key=True),
        "size": param(int, default=1),
        "engine": param(str, default="fast", immutable=True),
        "tags": param(dict[str, str], optional=True),
        "admin_password": param(str, optional=True, sensitive=True),
        "note": param(str, optional=True, hidden=True),
        "url": computed(str),
        "revision": computed(int, changes_on_update=True),
        "usage": computed(int, volatile=True),
    },
    derive_params=lambda given: {"name": given.cloud_name(40)},
    create=_create_store,
    read=_read_store,
    update=_update_store,
    delete=_delete_store,
    holds_data=True,
)


def _create_link(params, context):
    with cloud.operation("create", context):
        number = f"link-{uuid.uuid4().hex[:8]}"
        cloud.put(number, {**params, "owner": context.token})
    return {"number": number}


def _find_link(params, context):
    with cloud.operation("find", context):
        ours = (n for n, thing in cloud.things().items() if thing.get("owner") == context.token)
        return next(({"number": number} for number in ours), None)


def _read_link(key, context):
    with cloud.operation("read", context):
        return cloud.get(key["number"])


def _update_link(key, patch, params, state, context):
    with cloud.operation("update", context):
        cloud.edit(key["number"], **patch)


def _delete_link(key, state, context):
    with cloud.operation("delete", context):
        cloud.remove(key["number"])


# Its create is not idempotent, and its key comes from the cloud.
Link = define_resource(
    "fake/data/Link",
    schema={
        "parent": param(str, immutable=True),
        "target": param(str | int, optional=True),
        "number": computed(str, primary_key=True),
    },
    create=_create_link,
    find=_find_link,
    read=_read_link,
    update=_update_link,
    delete=_delete_link,
)


def _connect(target):
    cloud.connections += 1
    return SimpleNamespace(identity={"account": cloud.account, "zone": target.get("zone", "a")})


provider = Provider(
    "fake",
    infra=[define_infra("fake/store", resource=Store), define_infra("fake/link", resource=Link)],
    resources=[Store, Link],
    connect=_connect,
)
