"""A small app that takes seeded random edits, renames and deletions, and always stays valid."""

import json
import random
from dataclasses import dataclass, field

SDK = 'import { lambda } from "@notation/aws/lambda" with { type: "infra" };'


@dataclass
class Function:
    module: str
    export: str = "run"
    reply: int = 0
    timeout: int = 3
    route: int = 0
    reads: str = "url"
    helpers: set = field(default_factory=set)


class ChangingApp:
    def __init__(self, seed, word):
        """`word` goes into every bundle, so that earlier runs' caches do not answer."""
        self.random = random.Random(seed)
        self.word = word
        self.counter = 0
        self.queues = "queues"
        self.alias = "east"
        self.helpers = {"tax": 1, "fee": 2}
        # lib/NAME.ts hides lib/NAME/index.ts, with no change to the modules that import it.
        self.shadows = {}
        self.functions = {
            "a": Function("a", helpers={"tax", "fee"}),
            "b": Function("b", helpers={"tax"}),
            "c": Function("c", helpers={"fee"}),
        }

    def changes(self):
        """Every kind of change, in a random order."""
        changes = [getattr(self, name) for name in dir(self) if name.startswith("change_")]
        self.random.shuffle(changes)
        return changes

    def files(self):
        paths = {"#region": [f"./lib/regions/{self.alias}.ts"]}
        files = {
            "BUILD": 'notation_app(name="app", stack="changing")\n',
            "package.json": '{"name": "changing"}',
            "package-lock.json": '{"lockfileVersion": 3, "packages": {"": {"name": "changing"}}}',
            "tsconfig.json": json.dumps({"compilerOptions": {"paths": paths}}),
            "lib/regions/east.ts": "export const region = 1;\n",
            "lib/regions/west.ts": "export const region = 2;\n",
            f"infra/{self.queues}.ts": 'import { queue } from "@notation/aws/sqs";\n'
            'import { region } from "#region";\n'
            f'export const jobs = queue({{ id: "{self.word}", delaySeconds: region }});\n',
            "infra/api.ts": self._api(),
        }
        for pattern, helpers in (("lib/%s/index.ts", self.helpers), ("lib/%s.ts", self.shadows)):
            files |= {pattern % name: f"export const value = {n};\n" for name, n in helpers.items()}
        for name, function in self.functions.items():
            files[f"runtime/{function.module}.ts"] = self._module(name, function)
        return files

    def change_a_handler(self):
        self._function().reply = self._number()

    def change_a_setting(self):
        self._function().timeout += 1

    def change_a_route(self):
        self._function().route = self._number()

    def change_a_read(self):
        function = self._function()
        function.reads = {"url": "arn", "arn": "url"}[function.reads]

    def change_a_helper(self):
        name = self._helper()
        (self.shadows if name in self.shadows else self.helpers)[name] = self._number()

    def change_what_an_alias_means(self):
        self.alias = {"east": "west", "west": "east"}[self.alias]

    def change_which_file_an_import_finds(self):
        name = self._helper()
        if self.shadows.pop(name, None) is None:
            self.shadows[name] = self._number()

    def change_by_deleting_a_helper(self):
        """Its users then fall back on the file that it hid, or stop importing it."""
        if self.shadows:
            del self.shadows[self.random.choice(sorted(self.shadows))]
            return
        gone, new = self._helper(), f"helper{self._number()}"
        del self.helpers[gone]
        self.helpers[new] = self._number()
        for function in self.functions.values():
            function.helpers.discard(gone)
        self._function().helpers.add(new)

    def change_by_adding_a_function(self):
        name = f"f{self._number()}"
        self.functions[name] = Function(name, helpers={self._helper()})

    def change_by_deleting_a_function(self):
        gone = self.functions.pop(self.random.choice(sorted(self.functions)))
        self._function().helpers |= gone.helpers

    def change_a_functions_id(self):
        old = self.random.choice(sorted(self.functions))
        self.functions[f"f{self._number()}"] = self.functions.pop(old)

    def change_a_handlers_name(self):
        self._function().export = f"run{self._number()}"

    def change_by_swapping_two_modules_names(self):
        one, other = self.random.sample(list(self.functions.values()), 2)
        one.module, other.module = other.module, one.module

    def change_an_infra_modules_name(self):
        self.queues = f"queues{self._number()}"

    def _number(self):
        self.counter += 1
        return self.counter + 10

    def _function(self):
        return self.functions[self.random.choice(sorted(self.functions))]

    def _helper(self):
        return self.random.choice(sorted(self.helpers))

    def _api(self):
        lines = [
            'import { api, router } from "@notation/aws/api-gateway";',
            'const routes = router(api({ name: "api" }));',
        ]
        for name, function in self.functions.items():
            module = f'"../runtime/{function.module}" with {{ type: "runtime" }}'
            lines.append(f"import * as {name} from {module};")
            lines.append(f'routes.get("/{name}/{function.route}", {name}.{function.export});')
        return "\n".join(lines) + "\n"

    def _module(self, name, function):
        helpers = sorted(function.helpers)
        values = [
            f'"{self.word}"',
            str(function.reply),
            f"jobs.{function.reads}",
            "region",
            *helpers,
        ]
        lines = [
            SDK,
            f'import {{ jobs }} from "../infra/{self.queues}" with {{ type: "infra" }};',
            'import { region } from "#region";',
            *(f'import {{ value as {helper} }} from "../lib/{helper}";' for helper in helpers),
            f'const {{ handle }} = lambda({{ id: "{name}", timeout: {function.timeout} }});',
            f"const reply = () => [{', '.join(values)}].join();",
            f"export const {function.export} = handle.apiRequest(reply);",
        ]
        return "\n".join(lines) + "\n"
