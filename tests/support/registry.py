"""A private npm registry on loopback, with made-up packages, for the real npm and pnpm to use."""

import base64
import gzip
import hashlib
import io
import json
import os
import shutil
import subprocess
import tarfile
import tempfile
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote

TOKEN = "made-up-registry-token"


def archive(manifest, files):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as tar:
        for name, content in {"package.json": json.dumps(manifest), **files}.items():
            data = content if isinstance(content, bytes) else content.encode()
            entry = tarfile.TarInfo(f"package/{name}")
            entry.size = len(data)
            tar.addfile(entry, io.BytesIO(data))
    return gzip.compress(packed.getvalue(), mtime=0)


class Registry:
    def __init__(self, port, pages):
        self.url = f"http://127.0.0.1:{port}/"
        self._pages = pages
        self._versions = {}

    @property
    def npmrc(self):
        return (
            f"registry={self.url}\nfetch-retries=0\nupdate-notifier=false\naudit=false\n"
            f"{self.url.removeprefix('http:')}:_authToken=${{REGISTRY_TOKEN}}\n"
        )

    def host(self, name, data):
        """The address of a file that needs no token."""
        self._pages[f"public/{name}"] = data
        return f"{self.url}public/{name}"

    def publish(self, name, version, files=None, **fields):
        """By default a package exports its name and version, then its dependencies' exports."""
        needed = [*fields.get("dependencies", ()), *fields.get("peerDependencies", ())]
        parts = [json.dumps(f"{name}@{version}"), *(f"require({json.dumps(n)})" for n in needed)]
        manifest = {"name": name, "version": version, **fields}
        data = archive(
            manifest, {"index.js": f"module.exports = [{', '.join(parts)}];\n", **(files or {})}
        )
        path = f"{name}/-/{name.rpartition('/')[2]}-{version}.tgz"
        integrity = "sha512-" + base64.b64encode(hashlib.sha512(data).digest()).decode()
        versions = self._versions.setdefault(name, {})
        hashes = {"integrity": integrity, "shasum": hashlib.sha1(data).hexdigest()}
        versions[version] = {**manifest, "dist": {"tarball": self.url + path, **hashes}}
        listing = {"name": name, "dist-tags": {"latest": version}, "versions": versions}
        self._pages.update({path: data, name: json.dumps(listing).encode()})


@contextmanager
def serve_registry():
    pages = {}

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            page = pages.get(unquote(self.path[1:]))
            is_signed_in = self.headers.get("Authorization") == f"Bearer {TOKEN}"
            allowed = is_signed_in or self.path.startswith("/public/")
            body = page if page and allowed else b"{}"
            self.send_response(401 if not allowed else 200 if page else 404)
            self.send_header("Content-Length", str(len(body)))
            self.send_header("Cache-Control", "no-store")
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        yield Registry(server.server_port, pages)
        server.shutdown()


def write_lock(folder, command=("npm", "install", "--package-lock-only")):
    # pnpm reads variables in credentials only from the user's own file, so offer it as that too.
    with tempfile.TemporaryDirectory() as home:
        user_config = shutil.copy(folder / ".npmrc", home)
        env = {**os.environ, "REGISTRY_TOKEN": TOKEN, "npm_config_userconfig": user_config}
        env["npm_config_cache"] = home
        done = subprocess.run(
            [*command, "--ignore-scripts"], cwd=folder, env=env, capture_output=True, text=True
        )
    assert done.returncode == 0, done.stdout + done.stderr


def publish_barrel(registry, name, words):
    """A package with no effects, which exports each word from a module of its own."""
    files = {f"{word}.js": f'export const {word} = "{word}";' for word in words}
    files["index.js"] = "".join(f'export {{ {word} }} from "./{word}.js";' for word in words)
    registry.publish(name, "1.0.0", files, type="module", main="index.js", sideEffects=False)
