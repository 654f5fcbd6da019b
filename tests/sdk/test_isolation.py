"""Evaluation sees only declared variables, and notices inputs that are not in its cache key."""

import pytest

from sdk.toolchain import evaluate

NOT_CACHEABLE = 75
SERVER = """
import http from "node:http";
const server = http.createServer((_, reply) => reply.end("hi"));
await new Promise((done) => server.listen(0, "127.0.0.1", done));
const url = `http://127.0.0.1:${server.address().port}`;
"""


def test_only_declared_variables_are_visible(tmp_path):
    code = """
import { env as imported } from "node:process";
queue({ id: "q", seen: [process.env, imported, new Date(0).getHours()] });"""
    env = {"STAGE": "test", "SECRET": "x", "TZ": "Asia/Tokyo"}
    found = evaluate(tmp_path, {"infra/a.ts": code}, declared=["STAGE", "UNSET"], env=env)
    assert found.settings("q")["seen"] == [{"STAGE": "test"}, {"STAGE": "test"}, 0]


def test_reading_a_file_in_the_sandbox_stays_cacheable(tmp_path):
    code = """
import { readFileSync } from "node:fs";
import { readFile } from "node:fs/promises";
const beside = await readFile(new URL("../size.txt", import.meta.url), "utf8");
queue({ id: "q", seen: [readFileSync("size.txt", "utf8"), beside] });"""
    found = evaluate(tmp_path, {"infra/a.ts": code, "size.txt": "5"})
    assert (found.status, found.settings("q")["seen"]) == (0, ["5", "5"])


@pytest.mark.parametrize(
    "code",
    [
        SERVER + "await (await fetch(url)).text();",
        SERVER + "await new Promise((done) => http.get(url, done));",
        'import { spawnSync } from "node:child_process"; spawnSync(process.execPath, ["-v"]);',
        'import { existsSync } from "node:fs"; existsSync("../outside.txt");',
        'import fs from "node:fs/promises"; await fs.readdir("..");',
    ],
    ids=["fetch", "http", "process", "file", "folder"],
)
def test_an_undeclared_input_makes_the_result_uncacheable(tmp_path, code):
    found = evaluate(tmp_path, {"infra/a.ts": code})
    assert (found.status, found.problems) == (NOT_CACHEABLE, [])
