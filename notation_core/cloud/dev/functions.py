"""Runs deployed functions in Node: one event at a time in each process, reused while it is warm."""

from __future__ import annotations

import json
import os
import signal
import socket
import subprocess
import threading
import time
import uuid
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from importlib import resources
from pathlib import Path

from notation_core.cloud.dev.console import Console
from notation_core.cloud.dev.reaper import Reaper
from notation_core.shared.messages.dev import Invocation, WorkerReply

_WORKER = resources.files("notation_core") / "sdk/dev/worker.mjs"
_START_SECONDS = 30
_MAX_PROCESSES = 32
_PAYLOAD_LIMIT = 6 * 1024 * 1024


class InvocationError(Exception):
    def __init__(self, kind: str, message: str) -> None:
        super().__init__(message)
        self.kind = kind


@dataclass(frozen=True)
class FunctionSpec:
    """All that a process depends on. A function whose spec is unchanged stays warm."""

    id: str
    name: str
    arn: str
    runtime: str
    handler: str
    timeout: int
    memory: int
    code: Path
    environment: Mapping[str, str]


@dataclass(frozen=True)
class Host:
    """What the workers of all functions share."""

    node: str
    console: Console
    reaper: Reaper
    inspected: str | None = None
    """The ID of the function to debug. It has one process, and no time limit."""
    inspect_port: int = 0


class _Worker:
    def __init__(self, spec: FunctionSpec, host: Host) -> None:
        self._reaper = host.reaper
        self._ending = threading.Lock()
        self.has_loaded = False
        flags = ["--enable-source-maps"]
        if spec.id == host.inspected:
            flags.append(f"--inspect=127.0.0.1:{host.inspect_port}")
        self._socket, theirs = socket.socketpair()
        self._replies = self._socket.makefile("rb")
        with theirs:
            self._process = subprocess.Popen(
                [host.node, *flags, str(_WORKER), str(theirs.fileno())],
                cwd=spec.code,
                env={
                    "PATH": os.environ.get("PATH", os.defpath),
                    "TZ": "UTC",
                    "LANG": "en_US.UTF-8",
                    **spec.environment,
                    "_HANDLER": spec.handler,
                    "LAMBDA_TASK_ROOT": str(spec.code),
                    "AWS_LAMBDA_FUNCTION_NAME": spec.name,
                    "AWS_LAMBDA_FUNCTION_VERSION": "$LATEST",
                    "AWS_LAMBDA_FUNCTION_MEMORY_SIZE": str(spec.memory),
                },
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                pass_fds=[theirs.fileno()],
                # So that what a handler has started ends with it.
                start_new_session=True,
            )
        self._reaper.toggle(self._process.pid)
        threading.Thread(target=self._relay_logs, args=(spec, host.console), daemon=True).start()

    def _relay_logs(self, spec: FunctionSpec, console: Console) -> None:
        assert self._process.stdout
        with self._process.stdout as lines:
            for line in lines:
                console.say(spec.id, line.decode("utf-8", "replace"))

    @property
    def is_running(self) -> bool:
        return self._process.poll() is None

    def exchange(self, request: Invocation | None, seconds: float | None) -> WorkerReply:
        """Sends `request`, unless it is None, and waits for a reply."""
        try:
            self._socket.settimeout(seconds)
            if request is not None:
                self._socket.sendall(json.dumps(request).encode() + b"\n")
            reply: WorkerReply = json.loads(self._replies.readline())
        except TimeoutError:
            message = f"Task timed out after {seconds:.2f} seconds"
            raise InvocationError("Sandbox.Timedout", message) from None
        except (OSError, ValueError):
            raise InvocationError("Runtime.ExitError", "Node exited before it replied") from None
        return reply

    def kill(self) -> None:
        # Only once: the number may then be another process's.
        if self._ending.acquire(blocking=False):
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._process.pid, signal.SIGKILL)
            self._reaper.toggle(self._process.pid)
        self._process.wait()

    def close(self) -> None:
        self.kill()
        self._replies.close()
        self._socket.close()


class LocalFunction:
    def __init__(self, spec: FunctionSpec, host: Host) -> None:
        self.spec = spec
        self._host = host
        self._console = host.console
        self._is_inspected = spec.id == host.inspected
        self._turns = threading.Semaphore(1 if self._is_inspected else _MAX_PROCESSES)
        self._lock = threading.Lock()
        self._idle: list[_Worker] = []
        self._busy: set[_Worker] = set()
        self._in_progress = 0
        self._retired = False
        self._stopped = False
        if self._is_inspected and spec.runtime.startswith("nodejs"):
            # Now, so that a debugger can attach before the first event.
            self._idle.append(_Worker(spec, host))

    def invoke(self, event: object) -> str:
        """The handler's result as JSON. Raises InvocationError, which is already in the log."""
        try:
            reply = self._run(event)
            if len(reply.get("payload", "").encode()) > _PAYLOAD_LIMIT:
                raise InvocationError("Function.ResponseSizeTooLarge", "The reply exceeds 6 MB")
        except InvocationError as error:
            self._console.say(self.spec.id, str(error))
            raise
        if "error" in reply:
            raise InvocationError(reply["error"]["errorType"], reply["error"]["errorMessage"])
        return reply["payload"]

    def retire(self) -> None:
        """Ends idle processes now, and busy ones as they finish."""
        with self._lock:
            self._retired = True
            idle, self._idle = self._idle, []
        for worker in idle:
            worker.close()

    def stop(self) -> None:
        self.retire()
        with self._lock:
            self._stopped = True
            for worker in self._busy:
                worker.kill()

    @property
    def is_busy(self) -> bool:
        return self._in_progress > 0

    def _run(self, event: object) -> WorkerReply:
        """Waits for its turn, where Lambda would start another instance."""
        with self._lock:
            self._in_progress += 1
        try:
            with self._turns:
                return self._run_on(self._take(), event)
        finally:
            with self._lock:
                self._in_progress -= 1

    def _run_on(self, worker: _Worker, event: object) -> WorkerReply:
        to_start, to_run = (
            (None, None) if self._is_inspected else (_START_SECONDS, self.spec.timeout)
        )
        reusable = False
        try:
            if not worker.has_loaded and "error" in (started := worker.exchange(None, to_start)):
                return started
            worker.has_loaded = True
            reply = worker.exchange(self._request(event), to_run)
            reusable = True
            return reply
        finally:
            with self._lock:
                self._busy.discard(worker)
                if reusable and not self._retired:
                    self._idle.append(worker)
                else:
                    worker.close()

    def _take(self) -> _Worker:
        if not self.spec.runtime.startswith("nodejs"):
            message = f"Only Node functions run locally, and this one uses {self.spec.runtime}"
            raise InvocationError("Runtime.Unsupported", message)
        with self._lock:
            while self._idle and not self._idle[-1].is_running:
                self._idle.pop().close()
            if self._stopped:
                raise InvocationError("Runtime.ExitError", "This version has been stopped")
            worker = self._idle.pop() if self._idle else _Worker(self.spec, self._host)
            self._busy.add(worker)
            return worker

    def _request(self, event: object) -> Invocation:
        context = {
            "awsRequestId": str(uuid.uuid4()),
            "functionName": self.spec.name,
            "functionVersion": "$LATEST",
            "invokedFunctionArn": self.spec.arn,
            "memoryLimitInMB": str(self.spec.memory),
            "logGroupName": f"/aws/lambda/{self.spec.name}",
            "logStreamName": "local",
        }
        deadline = int((time.time() + self.spec.timeout) * 1000)
        return {"event": event, "context": context, "deadline": deadline}


class Functions:
    """The functions that are deployed now, by name or ARN."""

    def __init__(self, host: Host) -> None:
        self._host = host
        self._current: dict[str, LocalFunction] = {}
        self._draining: list[LocalFunction] = []

    def load(self, specs: list[FunctionSpec]) -> list[str]:
        """Switches to `specs`, and returns the IDs of the functions that are new or changed."""
        old = self._current
        kept = {s.name: old[s.name] for s in specs if s.name in old and old[s.name].spec == s}
        changed = [spec for spec in specs if spec.name not in kept]
        replaced = [function for name, function in old.items() if name not in kept]
        for function in replaced:
            if function.spec.id == self._host.inspected:
                function.stop()  # Its successor needs the debugger's port.
        self._current = kept | {spec.name: LocalFunction(spec, self._host) for spec in changed}
        for function in replaced:
            function.retire()
        self._draining = [function for function in self._draining if function.is_busy] + replaced
        return sorted(spec.id for spec in changed)

    def find(self, name_or_arn: str) -> LocalFunction | None:
        name = name_or_arn.rpartition("function:")[2].partition(":")[0]
        return self._current.get(name)

    def invoke(self, name_or_arn: str, event: object) -> str:
        function = self.find(name_or_arn)
        if function is None:
            raise InvocationError("ResourceNotFoundException", f"No function {name_or_arn}")
        return function.invoke(event)

    @property
    def code_in_use(self) -> set[Path]:
        return {function.spec.code for function in (*self._current.values(), *self._draining)}

    def stop(self) -> None:
        functions, self._current = [*self._current.values(), *self._draining], {}
        for function in functions:
            function.stop()
