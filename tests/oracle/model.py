"""A generated app: modules that are lists of statements. Imports follow from the names in them."""

import json
import re
from dataclasses import dataclass, field, replace
from pathlib import PurePath

NAME = re.compile(r"\bx\d+\b")
LAMBDA = 'import { lambda } from "@notation/aws/lambda" with { type: "infra" };'
INFRA = 'import { orders, large } from "../infra/base" with { type: "infra" };'


@dataclass(frozen=True)
class Statement:
    text: str
    declares: tuple = ()
    # The function that it makes a handler for, and the handler's name.
    handler: tuple = ()


@dataclass(frozen=True)
class Module:
    path: str
    statements: tuple = ()
    # How it imports each other module: "named", "namespace", "barrel", "star" or "bare".
    imports: dict = field(default_factory=dict)

    @property
    def is_commonjs(self):
        return self.path.endswith(".cjs")

    @property
    def names(self):
        return [name for statement in self.statements for name in statement.declares]


@dataclass(frozen=True)
class GeneratedApp:
    modules: tuple
    legacy_decorators: bool
    # Whether to load it as a test would, too. That doubles the time.
    is_tested: bool = False

    @property
    def handlers(self):
        """For each function, its handlers' names and modules, in the order that they load."""
        found = {}
        for module in self.modules:
            for function, name in (each.handler for each in module.statements if each.handler):
                found.setdefault(function, []).append((name, module.path))
        return {function: sorted(own) for function, own in found.items()}

    def with_module(self, changed):
        modules = (changed if each.path == changed.path else each for each in self.modules)
        return replace(self, modules=tuple(modules))

    def imported_by(self, paths):
        by_path = {module.path: module for module in self.modules}
        found = list(paths)
        for path in found:
            found += [each for each in by_path[path].imports if each not in found]
        return found

    def files(self):
        options = {"experimentalDecorators": self.legacy_decorators, "target": "es2022"}
        files = {"tsconfig.json": json.dumps({"compilerOptions": options})}
        wired = sorted({path for own in self.handlers.values() for _, path in own})
        lines = (f'import "{_specifier(path)}" with {{ type: "runtime" }};' for path in wired)
        files["infra/main.ts"] = "\n".join(lines)
        for module in self.modules:
            files.update(self._rendered(module))
        return files

    def _rendered(self, module):
        by_path = {each.path: each for each in self.modules}
        body = "\n".join(f"{statement.text};" for statement in module.statements)
        used, head, files = set(NAME.findall(body)), [], {}
        if module.path.startswith("runtime/"):
            head += [LAMBDA, INFRA]
        if re.search(r"\bkit\.", body):
            head.append(
                'const kit = require("kit");' if module.is_commonjs else 'import kit from "kit";'
            )
        for at, (path, style) in enumerate(module.imports.items()):
            names = [name for name in by_path[path].names if name in used]
            listed, source = ", ".join(names), _specifier(path)
            if module.is_commonjs:
                head.append(f'const {{ {listed} }} = require("{source}");')
            elif not names:
                head.append(f'import "{source}";')
            elif style == "namespace":
                head.append(f'import * as ns{at} from "{source}";')
                body = re.sub(rf"\b({'|'.join(names)})\b", rf"ns{at}.\1", body)
            elif style in ("barrel", "star"):
                barrel = f"{path.rpartition('.')[0]}-{style}-{PurePath(module.path).stem}.ts"
                passed = "*" if style == "star" else f"{{ {listed} }}"
                files[barrel] = f'export {passed} from "{source}";'
                head.append(f'import {{ {listed} }} from "{_specifier(barrel)}";')
            else:
                head.append(f'import {{ {listed} }} from "{source}";')
        if module.is_commonjs:
            tail = [f"exports.{name} = {name};" for name in module.names]
        else:
            tail = [f"export {{ {', '.join(module.names)} }};"]
        return {**files, module.path: "\n".join([*head, body, *tail]) + "\n"}


def _specifier(path):
    return "../" + path.replace(".ts", ".js")
