"""Seeded properties. The reference is the whole module, run by Node with a plain fake of infra."""

import json
import random
import subprocess

import pytest

from notation_core.assembly.assemble import assemble
from support.compiled_app import ESBUILD, node, runtime, write

FAKE_INFRA = """
const declared = {};
const lambda = ({ id, ...settings }) => {
  declared[id] = settings;
  return { handle: { apiRequest: (body) => body } };
};
const fake = (name) => ({ url: `${name}.url`, arn: `${name}.arn`, id: `${name}.id` });
const orders = fake("orders"), audit = fake("audit");
"""


class Generator:
    """Writes a module within the rules: top-level statements alone update what settings read."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.values, self.targets, self.lists, self.functions = ["1", "2"], [], [], []
        self.count = 0

    def pick(self, *options):
        return self.random.choice(options)

    def name(self):
        self.count += 1
        return self.pick("n", "größe", "$", "_") + str(self.count)

    def number(self, depth=2):
        if depth == 0:
            return self.pick(*self.values)
        a, b, c = (self.number(depth - 1) for _ in range(3))
        shadow = self.pick("orders", "lambda", *(v for v in self.values if v.isidentifier()))
        return self.pick(
            a,
            f"(({a} + {b}) % 97)",
            f"({a} > {b} ? {c} : 3)",
            f"({a} as number)",
            f"(({shadow}: number) => {shadow} + 1)({a})",
            f"[{a}, /* or */ {b}][1]",
            *(f"{function}({a})" for function in self.functions[-2:]),
        )

    def update(self, depth=1):
        if not self.targets:
            return "{}"
        target, value = self.pick(*self.targets), self.number(1)
        options = [f"{target} += {value}", f"{target}++", f"[{target}] = [{value}]"]
        options += [f"{each}.push({value})" for each in self.lists[-1:]]
        if "." in target:
            options.append(f"Object.assign({target.partition('.')[0]}, {{ a: {value} }})")
        if depth:
            one, two = self.update(depth - 1), self.update(depth - 1)
            options += [
                f"if ({value} % 2) {{ {one} }} else {{ {two} }}",
                f"for (let i = 0; i < 2; i++) {{ {one}; {two} }}",
                f"[1, 2].forEach(() => {{ {one} }})",
                f"if ({value}) {{ {one}; console.log('in a block', {self.number(0)}) }}",
            ]
        return self.pick(*options)

    def declaration(self):
        name, value, other = self.name(), self.number(), self.number(1)
        text, values, targets = self.pick(
            (f"const {name} = {value}", [name], []),
            (f"let {name} = {value}", [name], [name]),
            (f"var {name} = {value}, {name}b = {other}", [name, f"{name}b"], [name]),
            (f"const {name} = {{ a: {value}, b: {other} }}", [f"{name}.a", f"{name}.b"], [f"{name}.a"]),
            (f"const {{ a: {name}, ...{name}r }} = {{ a: {value}, b: {other} }}", [name, f"{name}r.b"], []),
            (f"const {name} = [{value}]", [f"{name}.length", f"{name}.at(-1)"], []),
            (f"enum {name} {{ A = {value}, B = A + 1 }}", [f"{name}.B"], []),
            (f"class {name} {{ static a = {value} }}", [f"{name}.a"], [f"{name}.a"]),
            (f"function {name}(x: number) {{ return x + {value} }}", [], []),
        )  # fmt: skip
        self.values += values
        self.targets += targets
        self.lists += [name] if f"{name}.length" in values else []
        self.functions += [] if values else [name]
        return text

    def function(self, function_id):
        settings = f'{{ id: "{function_id}", timeout: {self.number()}, memory: {self.number()} }}'
        read = self.pick("orders.url", "audit['arn']", "orders.id.length", "{ audit }", "null")
        body = f"async () => [{self.number()}, {self.number(0)}, {read}]"
        made = self.pick(
            f"lambda({settings}).handle.apiRequest({body})",
            f"declare({settings}).apiRequest({body})",
            f"define({{ settings: {settings}, body: {body} }})",
        )
        return f"export const {function_id} = {made}"

    def module(self):
        statements = [
            "const declare = (settings) => lambda(settings).handle",
            "function define({ settings, body }) { return declare(settings).apiRequest(body) }",
        ]
        for function_id in ("one", "two"):
            for _ in range(12):
                effect = f"console.log('effect', {self.number(0)})"
                kind = self.pick(self.declaration, self.declaration, self.update, None)
                statements.append(kind() if kind else effect)
            statements.append(self.function(function_id))
        return self.pick(";\n", "\n;").join(statements)


def reference(folder, module):
    report = "console.log(JSON.stringify([declared, await one(), await two()]));"
    write(folder, {"whole.ts": f"{FAKE_INFRA}{module};\n{report}"})
    command = [ESBUILD, "whole.ts", "--outfile=whole.mjs", "--log-level=error"]
    subprocess.run(command, cwd=folder, check=True)
    *printed, last = node("whole.mjs", cwd=folder).splitlines()
    return printed, *json.loads(last)


@pytest.mark.parametrize("seed", range(20))
def test_each_view_of_a_module_agrees_with_the_whole(build, tmp_path, seed):
    module = Generator(seed).module()
    printed, settings, *results = reference(tmp_path / "reference", module)

    app = build(module)

    assert app.settings == settings
    assert "effect" not in app.printed_at_plan
    for (name, function), result in zip(app.functions.items(), results, strict=True):
        assert (function.call(name), function.printed) == (result, printed)
    script = "console.log(JSON.stringify([await module.one(), await module.two()]));"
    *under_test, last = app.under_test("runtime/a.ts", script).splitlines()
    assert (json.loads(last), under_test) == (results, printed)


def shuffled_app(seed):
    shuffle = random.Random(seed).sample
    parts = [f"part{n}" for n in range(5)]
    files = {
        "infra/api.ts": 'import { api } from "@notation/aws/api-gateway"; export const shop = api({ name: "shop" });'
    }
    files["infra/0.ts"] = "".join(f'import "./{part}";' for part in shuffle(parts, len(parts)))
    for part in parts:
        imports = [
            'import { route } from "@notation/aws/api-gateway";',
            'import { queue } from "@notation/aws/sqs";',
            'import { shop } from "./api";',
            'import * as a from "../runtime/a" with { type: "runtime" };',
            f'import * as own from "../runtime/{part}" with {{ type: "runtime" }};',
        ]
        files[f"infra/{part}.ts"] = f"""{"".join(shuffle(imports, len(imports)))}
            export const jobs = queue({{ id: "{part}-jobs" }});
            jobs.consume(a.work);
            route(shop, "GET", "/{part}", a.run);
            route(shop, "PUT", "/{part}", own.run);"""
        files[f"runtime/{part}.ts"] = runtime(f"""
            import {{ jobs }} from "../infra/{part}" with {{ type: "infra" }};
            export const run = lambda({{ id: "{part}", grants: [jobs.grant(["SendMessage"])] }}).handle.apiRequest(() => 1);""")
    files["runtime/a.ts"] = runtime("""
        const { handle } = lambda({ id: "a" });
        export const run = handle.apiRequest(() => 1), work = handle.queueMessage(() => {});""")
    return files


def test_the_order_of_infra_imports_never_changes_the_assembly(build):
    records = [build(files=shuffled_app(seed)).record for seed in range(6)]
    request = {"stack": "s", "app_dir": "", "reads": {}, "extension": None}

    assemblies = [assemble({**request, "evaluation": each})["assembly"] for each in records]

    assert len({json.dumps([c["id"] for c in each["constructs"]]) for each in records}) > 1
    assert len(assemblies[0]["functions"]) == 6
    assert len({json.dumps(each, sort_keys=True) for each in assemblies}) == 1
