"""A running `dev` command, as its user sees it: output to wait for, and URLs to call."""

import http.client
import json
import re
import signal
import subprocess
import threading
from dataclasses import dataclass
from email.message import Message
from urllib.parse import urlsplit

import psutil


@dataclass
class Reply:
    status: int
    headers: Message
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)


def request(method, url, body=None, headers=None):
    parts = urlsplit(url)
    assert parts.hostname == "127.0.0.1"
    connection = http.client.HTTPConnection(parts.netloc, timeout=120)
    try:
        connection.request(method, url.partition(parts.netloc)[2], body, headers or {})
        response = connection.getresponse()
        return Reply(response.status, response.headers, response.read())
    finally:
        connection.close()


class DevSession:
    def __init__(self, command, patience=90, **options):
        self._patience = patience
        self.output = ""
        self._ended = False
        self._changed = threading.Condition()
        self._started = set()
        self.process = subprocess.Popen(
            list(map(str, command)),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            **options,
        )
        threading.Thread(target=self._read, daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        print(self.output)  # pytest shows it if the test fails.
        if self.process.poll() is None:
            self.watch(psutil.Process(self.process.pid))
            self.interrupt()
        for process in self.survivors(patience=0):
            process.kill()

    def _read(self):
        for line in self.process.stdout:
            with self._changed:
                self.output += line
                self._changed.notify_all()
        with self._changed:
            self._ended = True
            self._changed.notify_all()

    def expect(self, pattern, since=0):
        def search():
            return re.search(pattern, self.output[since:], re.MULTILINE)

        with self._changed:
            self._changed.wait_for(lambda: search() or self._ended, self._patience)
            assert search(), f"no {pattern!r} in:\n{self.output}"
            return search()

    def after(self, action, pattern):
        since = len(self.output)
        action()
        return self.expect(pattern, since)

    def url(self, label):
        self.expect(r"^\[dev\] Ready")
        return self.expect(rf"^\[dev\] {label}: (http\S+)")[1]

    def watch(self, process):
        """Notes `process` and its descendants, for `survivors`, and returns them."""
        family = [process, *process.children(recursive=True)]
        self._started.update(family)
        return family

    def interrupt(self):
        self.process.send_signal(signal.SIGINT)
        return self.process.wait(60)

    def survivors(self, patience=30):
        def is_gone(process):
            try:
                return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
            except psutil.NoSuchProcess:
                return True

        for _ in range(patience * 10):
            if all(map(is_gone, self._started)):
                break
            threading.Event().wait(0.1)
        return [process for process in self._started if not is_gone(process)]
