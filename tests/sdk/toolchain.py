"""Runs the SDK as a build does, with the real esbuild and Node and without the compiler."""

import json
import os
import re
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

import notation_core

PACKAGE = Path(notation_core.__file__).parent
SDK = PACKAGE / "sdk"
TOOLS = PACKAGE / "tools" / "node_modules"
[ESBUILD] = TOOLS.glob("@esbuild/*/bin/esbuild")
[TSC] = TOOLS.glob("@typescript/*/lib/tsc")
NODE = os.environ.get("NOTATION_TEST_NODE") or shutil.which("node")


def write(root, files):
    for name, content in files.items():
        path = root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())


def run(*command, cwd, env=None):
    return subprocess.run(
        [str(part) for part in command],
        cwd=cwd,
        env={**os.environ, "NO_COLOR": "1", **(env or {})},
        capture_output=True,
        text=True,
        timeout=120,
    )


def esbuild(root, *arguments):
    done = run(ESBUILD, "--bundle", "--format=esm", "--platform=node", *arguments, cwd=root)
    assert done.returncode == 0, done.stderr


def run_script(root, script, env=None):
    """Bundle `script`, in which "sdk/..." names an SDK file, and return the JSON that it prints."""
    write(root, {"script.ts": script.replace('"sdk/', f'"{SDK}/')})
    esbuild(root, "script.ts", "--outfile=script.mjs")
    done = run(NODE, "script.mjs", cwd=root, env=env)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


@dataclass
class Evaluation:
    status: int
    printed: str
    result: dict

    @property
    def problems(self):
        """Each problem as (path:line, message and help)."""
        return [
            ("{path}:{line}".format(**problem["site"]), f"{problem['message']} {problem['help']}")
            for problem in self.result["problems"]
        ]

    def settings(self, id_or_type):
        [found] = [c for c in self.result["constructs"] if id_or_type in (c["id"], c["type"])]
        return found["settings"]


# On the first line of every module, so that line numbers stay as the test wrote them.
PRELUDE = "".join(
    f'import {{ {names} }} from "../sdk/{module}.ts.mjs";'
    for module, names in {
        "aws/api-gateway": "api, route, router",
        "aws/core": "concat, defineConstruct, env",
        "aws/dynamodb": "table",
        "aws/event-bridge": "cron, once, rate, schedule",
        "aws/lambda": "lambda",
        "aws/s3": "bucket",
        "aws/sqs": "queue",
        "evaluation/stand-in": "standIn",
    }.items()
)


def evaluate(root, files, *, declared=(), env=None):
    """Evaluate modules in infra/ and runtime/. They import each other as "./name.ts.mjs"."""
    modules = [name for name in files if name.endswith(".ts")]
    write(root, {**files, **{name: PRELUDE + files[name] for name in modules}})
    shutil.copytree(SDK, root / "sdk")
    sdk = [
        str(f.relative_to(root))
        for d in ("aws", "evaluation")
        for f in (root / "sdk" / d).iterdir()
    ]
    entries = [f"{name}={name}" for name in (*modules, *sdk)]
    flags = ["--splitting", "--sourcemap", "--outdir=.", "--out-extension:.js=.mjs"]
    esbuild(root, *entries, *flags, "--external:*.mjs")

    def declaring(module):
        exports = re.findall(r"export const (\w+)", files[module])
        return {"path": module, "stem": module, "exports": exports}

    manifest = {
        "root": ".",
        "infra": [{"path": m, "stem": m, "key": m[:-3]} for m in modules if m.startswith("infra/")],
        "runs": [{"modules": [declaring(m)]} for m in modules if m.startswith("runtime/")],
        "sources": modules,
        "env": list(declared),
        "imported": {},
        "resourceTypes": {},
    }
    write(root, {"manifest.json": json.dumps(manifest)})
    harness = "sdk/evaluation/harness.ts.mjs"
    done = run(NODE, harness, "manifest.json", "evaluation.json", "offers.json", cwd=root, env=env)
    assert (root / "evaluation.json").exists(), done.stderr
    result = json.loads((root / "evaluation.json").read_text())
    return Evaluation(done.returncode, done.stdout, result)
