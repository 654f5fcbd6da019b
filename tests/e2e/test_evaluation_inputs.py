"""Evaluation is replayed from a cache only when everything that it used is in the key."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

INFRA = 'import "../runtime/a" with { type: "runtime" };\n'


def write_app(repo, timeout, prelude="", **files):
    runtime = (
        'import { lambda } from "@notation/aws/lambda" with { type: "infra" };\n'
        f"{prelude}\n"
        f'const {{ handle }} = lambda({{ id: "a", timeout: {timeout} }});\n'
        'export const run = handle.apiRequest(() => "ok");\n'
    )
    repo.write_app("shop", {"infra/main.ts": INFRA, "runtime/a.ts": runtime, **files})


def build(repo, **env):
    """The function's timeout, and how many evaluations really ran."""
    result = repo.run("package", "shop::", env=env)
    assembly = json.loads(repo.read("dist/shop/assembly.json"))
    return assembly["functions"]["a"]["timeout"], len(result.ran("Evaluate "))


def test_declared_variables_are_in_the_key_and_others_are_refused(pants_repo):
    timeout = "+process.env.BASE! + +(process.env.EXTRA ?? 0) + +(process.env.HIDDEN ?? 0)"
    write_app(pants_repo, timeout, BUILD='notation_app(name="app", env=["BASE=10", "EXTRA"])')
    assert build(pants_repo, EXTRA="1", UNREAD="100") == (11, 1)
    assert build(pants_repo, EXTRA="2", UNREAD="100") == (12, 1)
    assert build(pants_repo, EXTRA="1", UNREAD="200") == (11, 0)

    # The evaluation comes from the cache, and the shell is still looked at.
    refused = pants_repo.fail("package", "shop::", env={"EXTRA": "1", "HIDDEN": "100"})
    assert refused.ran("Evaluate ") == []
    assert "shop/runtime/a.ts:3:" in refused.output
    assert "HIDDEN is set where Pants runs" in refused.output


def test_declared_files_are_in_the_key_and_others_are_unseen(pants_repo):
    prelude = 'import { readFileSync } from "node:fs";'
    write_app(pants_repo, '+readFileSync("limit.txt", "utf8")', prelude, **{"limit.txt": "21"})
    refused = pants_repo.fail("package", "shop::").output
    assert "shop/runtime/a.ts:3:" in refused and "`dependencies`" in refused

    declared = 'file(name="limit", source="limit.txt")\n'
    pants_repo.write({"shop/BUILD": declared + 'notation_app(name="app", dependencies=[":limit"])'})
    assert build(pants_repo) == (21, 1)
    pants_repo.write({"shop/limit.txt": "22"})
    assert build(pants_repo) == (22, 1)
    pants_repo.write({"shop/limit.txt": "21"})
    assert build(pants_repo) == (21, 0)


@pytest.fixture
def counting_server():
    """The URL of a server that answers 31, then 32, and so on."""
    answers = iter(range(31, 100))

    class Counter(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.end_headers()
            self.wfile.write(str(next(answers)).encode())

    with ThreadingHTTPServer(("127.0.0.1", 0), Counter) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/"
        server.shutdown()


def test_an_evaluation_that_used_the_network_runs_once_for_each_command(
    pants_repo, counting_server
):
    write_app(pants_repo, f'Number(await (await fetch("{counting_server}")).text())')
    assert [build(pants_repo) for _ in range(3)] == [(31, 1), (32, 1), (33, 1)]


def test_an_evaluation_that_hangs_ends_at_the_time_limit(pants_repo):
    pants_repo.write_app("shop", {"infra/main.ts": "for (;;);"})
    output = pants_repo.fail("--notation-evaluation-timeout=1", "package", "shop::").output
    assert "evaluation_timeout" in output and "1 second" in output


def test_an_early_exit_is_an_error(pants_repo):
    pants_repo.write_app("polite", {"infra/main.ts": "export {};\nprocess.exit(0);"})
    # The harness cannot intercept this one, and Node ends with the status of a success.
    pants_repo.write_app("abrupt", {"infra/main.ts": "(process as any).reallyExit(0);"})
    assert "polite/infra/main.ts:2:" in pants_repo.fail("package", "polite::").output
    assert "before" in pants_repo.fail("package", "abrupt::").output
    assert not (pants_repo.root / "dist").exists()
