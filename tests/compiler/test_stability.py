"""An edit changes only the inputs of the steps that it can affect."""

import pytest

from notation_core.builder.compiler.app import compile_unit
from notation_core.builder.compiler.link.program import Program
from notation_core.builder.compiler.link.unit import make_unit, summarise_infra
from support.compiled_app import runtime

MODULE = """
import { add } from "../lib/math";
const timeout: number = 5;
const first = lambda({ id: "first", timeout });
const second = standard("second", { memory: 256 });
function standard(id: string, settings: object) {
  const defaults = { timeout: 1 };
  return lambda({ ...defaults, ...settings, id });
}
export const one = first.handle.apiRequest(async () => {
  const items = [1, 2];
  return { sum: add(items[0], items[1]), url: orders.url };
});
export const two = second.handle.apiRequest(async () => "two");
"""
FILES = {
    "runtime/a.ts": runtime(MODULE),
    "lib/math.ts": "export const add = (a, b) => a + b;\nexport const unused = () => 1;\n",
    "lib/limits.ts": "export const limit = 9;",
}


def steps(app):
    bundles = {name: function.inputs.files for name, function in app.functions.items()}
    return {"evaluation": app.compiled.evaluated.inputs, **bundles}


def edited(*pairs):
    files = dict(FILES)
    for old, new in zip(pairs[::2], pairs[1::2]):
        assert any(old in text for text in files.values())
        files = {path: text.replace(old, new) for path, text in files.items()}
    return files


@pytest.mark.parametrize(
    ("edit", "changed"),
    [
        (('"two"', '{\n\nconsole.log(audit.url);\n return 2 }'), {"second"}),
        (("a + b", "b + a"), {"first"}),
        (("() => 1", "() => 2"), set()),
        (("= 5", "= 6"), {"evaluation"}),
        (("timeout });", 'timeout, grants: [audit.grant(["x"])] });'), {"evaluation"}),
        (("const timeout: number = 5", 'import { limit as timeout } from "../lib/limits"'), {"evaluation"}),
        (("memory: 256", "memory: large ? 512 : 256"), {"evaluation"}),
        (("timeout: 1 };", "timeout: 1 };\n  if (large) defaults.timeout++;"), {"evaluation"}),
        (('lambda({ id: "first", timeout })', 'large ? lambda({ id: "first" }) : lambda({ id: "x", timeout })'), {"evaluation"}),
        (("[1, 2]", "[\n    1, // one\n    /* two */ 2,\n  ]"), set()),
        (("const items", "// Items.\n  type Items = number[];\n\n  const items"), set()),
        (("export const two", "interface Two {}\n/** Two. */\nexport const two"), set()),
        ((";\n", "\n"), set()),
        (("\n", "\r\n"), set()),
    ],
)  # fmt: skip
def test_what_an_edit_changes(build, edit, changed):
    before, after = steps(build(files=FILES)), steps(build(files=edited(*edit)))

    assert {step for step in before if before[step] != after[step]} == changed


def test_types_and_quotes_change_no_bundle(build):
    files = edited("items =", "items: Array<\nnumber\n> =", '"two"', "'two' as string")
    before, after = build(files=FILES).functions, build(files=files).functions

    assert [each.text for each in before.values()] == [each.text for each in after.values()]


def test_moving_modules_changes_no_bundle(build):
    files = edited("../lib/math", "./deep/sums")
    files["runtime/b.ts"] = files.pop("runtime/a.ts")
    files["runtime/deep/sums.ts"] = files.pop("lib/math.ts")
    files["infra/main.ts"] = 'import "../runtime/b" with { type: "runtime" };'
    before, after = steps(build(files=FILES)), steps(build(files=files))

    assert [step for step in before if before[step] != after[step]] == ["evaluation"]


@pytest.mark.parametrize(
    ("path", "added", "linked"),
    [
        ("runtime/b.ts", "console.log(1);", ["runtime/b.ts"]),
        ("lib/math.ts", "console.log(1);", ["runtime/a.ts"]),
        ("infra/base.ts", 'queue({ id: "more" });', []),
        ("infra/main.ts", "export const more = 1;", []),
        ("infra/base.ts", "export const more = 1;", ["runtime/a.ts", "runtime/b.ts"]),
    ],
)
def test_an_edit_links_only_the_modules_that_can_see_it(build, path, added, linked):
    def units(program):
        infra = summarise_infra(program)
        roots = ("runtime/a.ts", "runtime/b.ts")
        return {
            root: compile_unit(make_unit((root,), program.sources, infra), "") for root in roots
        }

    files = {**FILES, "runtime/b.ts": runtime('lambda({ id: "b" });')}
    app = build(files=files)
    before = units(app.program)
    changed = build(files={**files, path: (app.source / path).read_text() + added}).program
    # As in the daemon, only the edited file is parsed again.
    after = units(Program(changed.layout, {**app.program.sources, path: changed.sources[path]}))

    assert [root for root in before if before[root] is not after[root]] == linked
