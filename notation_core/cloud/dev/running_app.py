"""An app that runs on this machine, and moves from one build to the next without losing data."""

from __future__ import annotations

import io
import json
import shutil
import zipfile
from collections.abc import Mapping, Sequence
from pathlib import Path

from werkzeug.wrappers import Request

from notation_core.cloud.assembly.format import Assembly
from notation_core.cloud.deploy import Deployment
from notation_core.cloud.deploy.applying import Result
from notation_core.cloud.dev.adapting import adapted
from notation_core.cloud.dev.clients import LocalClients
from notation_core.cloud.dev.cloud import SCHEDULES_PATH, LocalCloud
from notation_core.cloud.dev.consumers import Consumer, ConsumerSpec
from notation_core.cloud.dev.deployed import Deployed
from notation_core.cloud.dev.events import Events
from notation_core.cloud.dev.functions import Functions, Host
from notation_core.cloud.dev.gateway import Gateway
from notation_core.cloud.dev.schedules import Scheduler
from notation_core.cloud.dev.serving import LoopbackServer
from notation_core.cloud.dev.stand_ins import StandIns
from notation_core.cloud.dev.streams import StreamConsumer
from notation_core.cloud.model.environment import Environment
from notation_core.cloud.providers.aws import provider
from notation_core.cloud.providers.aws.resources.logs import AccessLogs, LogGroup
from notation_core.cloud.state import open_store
from notation_core.cloud.state.model import Lock
from notation_core.shared.errors import NotationError
from notation_core.shared.messages.run import RunContext

_LABEL = "dev"
_ENVIRONMENT = Environment("local")
_URL_ENDS = {"aws/api": "", "aws/function-url": "/"}
_AWS_TYPES = {resource.type for resource in provider.resources}


class RunningApp:
    def __init__(
        self,
        scratch: Path,
        host: Host,
        first_port: int,
        hosts: Sequence[str],
        env_source: Mapping[str, str] | None,
    ) -> None:
        self._code_root = scratch / "code"
        self._store = open_store(scratch / "state.db")
        self._first_port = first_port
        self._hosts = hosts
        self._env_source = env_source
        self._inspected = host.inspected
        self._console = console = host.console
        self._stand_ins = StandIns(env_source or {}, console)
        self._aws = LocalClients()
        self._functions = Functions(host)
        self._events = Events(self._functions, self._aws, console)
        self.scheduler = Scheduler(self._functions, self._events, console)
        self._cloud = LocalCloud(self._functions, self._events, self.scheduler)
        self._cloud.capture_this_process()
        self._apis: dict[str, tuple[Gateway, LoopbackServer]] = {}
        self._consumers: dict[ConsumerSpec, Consumer] = {}
        self._streams: dict[str, StreamConsumer] = {}
        self._deployment: Deployment | None = None
        self._directory: list[str] = []

    def load(self, assembly: Assembly) -> None:
        """Deploys a build and switches to it. After a NotationError, the last one still runs."""
        if self._deployment and assembly.stack != self._deployment.assembly.stack:
            raise NotationError("the app's stack has changed: start dev again to follow it")
        assembly = assembly.in_environment(_ENVIRONMENT)
        if self._inspected and self._inspected not in assembly.functions:
            known = ", ".join(assembly.functions) or "none"
            raise NotationError(
                f"there is no function {self._inspected} to inspect: it has {known}"
            )
        served = sorted((kind, id) for id, kind in assembly.constructs.items() if kind in _URL_ENDS)
        urls = {id: self._listen(id) + _URL_ENDS[kind] for kind, id in served}
        self._unpack(assembly)
        self._deployment = Deployment(
            adapted(assembly, urls, self._stand_ins),
            self._store,
            _ENVIRONMENT,
            env_source=self._env_source,
            refresh=False,
        )
        result = self._deployment.deploy(allow_data_loss=True)
        is_first = not self._directory
        stored = self._deployment.stored()
        reloaded = self._run(Deployed({**stored.notes, **stored.records}))
        self._report(result, reloaded, is_first)

    def stop(self) -> None:
        for consumer in self._consumers.values():
            consumer.stop()
        for stream in self._streams.values():
            stream.stop()
        self._functions.stop()
        self._destroy_custom_resources()

    def _listen(self, api: str) -> str:
        if api not in self._apis:
            taken = {server.port for _, server in self._apis.values()}
            port = self._first_port
            while port in taken:
                port += 1
            gateway = Gateway(self._functions, self._console)
            try:
                self._apis[api] = (
                    gateway,
                    LoopbackServer(Request.application(gateway.respond), port, self._hosts),
                )
            except (OSError, OverflowError) as error:
                reason = getattr(error, "strerror", None) or error
                raise NotationError(
                    f"cannot serve the API {api} on port {port} ({reason}): choose another --port"
                ) from None
        return self._apis[api][1].url

    def _unpack(self, assembly: Assembly) -> None:
        for id, function in assembly.functions.items():
            code = function.get("code")
            if code and not (folder := self._code_root / code["sha256"]).exists():
                try:
                    with zipfile.ZipFile(io.BytesIO(assembly.read_code(code))) as archive:
                        archive.extractall(folder)
                except zipfile.BadZipFile as error:
                    shutil.rmtree(folder, ignore_errors=True)
                    raise NotationError(f"the code of {id} is not a valid zip: {error}") from None
                _locate_sources(folder / "bundle.mjs.map")

    def _run(self, deployed: Deployed) -> list[str]:
        specs = deployed.functions(self._aws.functions, self._code_root, self._cloud.variables)
        reloaded = self._functions.load(list(specs))
        for folder in set(self._code_root.glob("*")) - self._functions.code_in_use:
            shutil.rmtree(folder)

        apis = {spec.id: spec for spec in deployed.apis()}
        for id, (gateway, server) in list(self._apis.items()):
            if id in apis:
                gateway.load(apis[id])
            else:
                server.stop()
                del self._apis[id]

        consumers = set(deployed.consumers())
        for spec in self._consumers.keys() - consumers:
            self._consumers.pop(spec).stop()
        for spec in consumers - self._consumers.keys():
            self._consumers[spec] = Consumer(spec, self._aws.sqs, self._functions, self._console)

        streams = dict(deployed.streams())
        for key in self._streams.keys() - streams.keys():
            self._streams.pop(key).stop()
        for key, stream in streams.items():
            if key not in self._streams:
                self._streams[key] = StreamConsumer(
                    stream, self._aws, self._functions, self._console
                )
            self._streams[key].spec = stream

        self._events.limits = dict(deployed.retry_limits())
        self.scheduler.load(deployed.schedules())
        self._show_directory(deployed)
        return reloaded

    def _show_directory(self, deployed: Deployed) -> None:
        """Says where everything is, at first and whenever that changes."""
        lines = [f"AWS services: {self._cloud.url}"]
        for api in sorted(deployed.apis(), key=lambda api: api.id):
            url = self._apis[api.id][1].url
            if api.is_function_url:
                lines.append(f"Function URL {api.id}: {url}/")
            else:
                lines += [f"API {api.id}: {url}", *sorted(f"  {route.key}" for route in api.routes)]
        for schedule in deployed.schedules():
            fire = f"curl -X POST {self._cloud.url}{SCHEDULES_PATH}{schedule.id}"
            lines.append(f"Schedule {schedule.id}: {schedule.expression}. To fire it now: {fire}")
        if lines != self._directory:
            self._directory = lines
            self._console.say(_LABEL, "\n".join(lines))

    def _report(self, result: Result, reloaded: list[str], is_first: bool) -> None:
        for change in result.plan.data_losses:
            # A function's logs go to the console here.
            if change.removes and change.type not in (LogGroup.type, AccessLogs.type):
                lost = f"{change.id} was {change.action}d, and its local data is gone"
                self._console.say(_LABEL, lost)
        for id, reason in sorted(result.failed.items()):
            self._console.say(_LABEL, f"error: {id}: {reason}")
        if is_first:
            self._console.say(_LABEL, "Ready. Press Ctrl-C to stop.")
        elif result.plan.has_changes:
            self._console.say(_LABEL, f"Reloaded {', '.join(reloaded) or 'the app'}.")
        else:
            self._console.say(_LABEL, "Up to date.")

    def _destroy_custom_resources(self) -> None:
        """They may live outside moto, and the state that knows them is about to go."""
        if self._deployment is None:
            return
        key, records = self._deployment.key, self._deployment.records()
        in_moto = [id for id, record in records.items() if record.type in _AWS_TYPES]
        if len(in_moto) < len(records):
            with self._store.locked(key, Lock.new("destroy")) as write:
                write([], in_moto, self._store.read(key).identities)
            for id, reason in self._deployment.destroy(allow_data_loss=True).failed.items():
                self._console.say(_LABEL, f"error: could not delete {id}: {reason}")


def _locate_sources(source_map: Path) -> None:
    """A map names them from the build root, and Node would look for them beside the bundle."""
    if source_map.exists():
        root = Path(RunContext.of_this_process().build_root).resolve().as_uri()
        located = {**json.loads(source_map.read_bytes()), "sourceRoot": f"{root}/"}
        source_map.write_text(json.dumps(located), encoding="utf-8")
