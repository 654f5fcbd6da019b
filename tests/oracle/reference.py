"""What a function does when plain Node runs its whole modules, with a fake of infra."""

import json
import re
import subprocess
from typing import NamedTuple

from support.compiled_app import ESBUILD, write

FAKE_INFRA = """
export const declared = {};
export const lambda = ({ id, ...settings }) => {
  declared[id] = JSON.parse(JSON.stringify(settings));
  return { handle: { apiRequest: (body) => body } };
};
const grant = (actions) => ({ $grant: { construct: "orders", actions } });
export const orders = { url: "orders.url", grant }, large = true;
"""
INFRA_IMPORT = re.compile(r'"[^"]+" with \{ type: "infra" \}')


class Invalid(Exception):
    """The generated app throws under plain Node, so there is nothing to compare."""


class Behaviour(NamedTuple):
    settings: dict
    replies: list
    printed: list


def erase_types(folder, files):
    """Each module stays a module. Only its types and its decorators are compiled away."""
    sources = {
        path: INFRA_IMPORT.sub('"../fake.js"', text)
        for path, text in files.items()
        if not path.startswith("infra/")
    }
    write(folder, {**sources, "fake.js": FAKE_INFRA, "package.json": '{ "type": "module" }'})
    typescript = [path for path in sources if path.endswith(".ts")]
    flags = ["--outdir=.", "--outbase=.", "--target=node20", "--keep-names", "--log-level=error"]
    done = subprocess.run(
        [ESBUILD, *typescript, *flags], cwd=folder, capture_output=True, text=True
    )
    if done.returncode:
        raise Invalid(done.stderr)


def behaviour(folder, function, handlers):
    lines = [
        f'import {{ {name} }} from "./{path.replace(".ts", ".js")}";' for name, path in handlers
    ]
    replies = ", ".join(f"await {name}()" for name, _ in handlers)
    lines.append('import { declared } from "./fake.js";')
    lines.append(f"console.log(JSON.stringify([declared.{function}, [{replies}]]));")
    write(folder, {f"{function}.js": "\n".join(lines)})
    command = ["node", f"{function}.js"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=60)
    if done.returncode:
        raise Invalid(done.stderr)
    *printed, last = done.stdout.splitlines()
    return Behaviour(*json.loads(last), printed)
