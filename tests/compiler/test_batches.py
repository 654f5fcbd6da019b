"""A function's bundle is the same in any batch, and a batch is the same after most changes."""

import random

import pytest

from notation_core.builder.compiler import batch
from notation_core.builder.compiler.app import bundle_inputs, compile_unit, forget_foreseen
from notation_core.builder.compiler.esbuild import BundleOptions
from support.compiled_app import App, install, runtime

NAMES = [f"fn{number}" for number in range(200)]
# Each has names that the others have too, which esbuild must rename or minify.
MODULES = {
    "a": """
        import { total } from "../lib/sums";
        import shape from "shape";
        const items = [1, 2], dispatcher = 3;
        export const run = lambda({ id: "a" }).handle.apiRequest(async () => [
          total(items), dispatcher, shape, orders.url,
        ]);
        """,
    "b": """
        import { items, total } from "../lib/sums";
        import old from "../lib/old.cjs";
        class read {}
        const { handle } = lambda({ id: "node_modules" });
        export const run = handle.apiRequest(async () => [total(items), old, read.name, audit.url]);
        """,
    "c": """
        const zzzzzzzz = await Promise.resolve("zzzzzzzzzzzzzzzzzzzzzzzzzzzzzzzzzzzzzzzzzzzzzzzz");
        export const run = lambda({ id: "c" }).handle.apiRequest(async () => [
          zzzzzzzz, (await import("../lib/sums")).items,
        ]);
        """,
}


@pytest.fixture
def files(tmp_path):
    wiring = (f'import "../runtime/{name}" with {{ type: "runtime" }};' for name in MODULES)
    return {
        **install(tmp_path, {"shape": "module.exports = 'round';"}),
        **{f"runtime/{name}.ts": runtime(text) for name, text in MODULES.items()},
        "infra/main.ts": "\n".join(wiring),
        "lib/sums.ts": "export const items = [4]; export const total = (all) => all.length;",
        "lib/old.cjs": "module.exports = 'old';",
    }


def outputs_in(sandbox, function):
    folder = sandbox / batch.output_folder_of(function.id)
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.parametrize("minify", [False, True])
@pytest.mark.parametrize("source_map", [False, True])
def test_a_bundle_is_the_same_alone_and_in_any_batch(tmp_path, files, minify, source_map):
    app = App(tmp_path, files, bundling=BundleOptions(minify=minify, source_map=source_map))
    first, second, third = functions = list(app.functions.values())
    alone = {each: outputs_in(each.sandbox, each) for each in functions}

    for together in ([first, second, third], [third, second, first], [second, third]):
        sandbox = app.bundle_together(together)
        for each in together:
            assert outputs_in(sandbox, each) == alone[each] != {}


def test_foreseen_code_is_what_a_second_link_prints(tmp_path, files):
    app = App(tmp_path, files)

    for function in app.functions.values():
        handlers = function.declared.handlers
        unit = app.unit(handlers[0].module)
        [foreseen] = compile_unit(unit, "").foreseen.values()
        assert function.inputs.printed is foreseen.printed
        forget_foreseen(unit, "")
        again = bundle_inputs(handlers, unit, "")
        assert again.printed is not foreseen.printed
        assert (again.files, again.imports) == (function.inputs.files, function.inputs.imports)


def test_every_function_is_in_one_batch_of_a_fair_size():
    batches = batch.partition(NAMES)

    assert sorted(name for each in batches for name in each) == sorted(NAMES)
    assert max(map(len, batches)) <= 16
    assert len(batches) <= 25
    assert batch.partition(random.Random(1).sample(NAMES, len(NAMES))) == batches


def test_a_new_function_changes_only_the_batch_that_it_joins():
    before = set(batch.partition(NAMES))

    for number in range(50):
        assert len(before - set(batch.partition([*NAMES, f"new{number}"]))) <= 1


def test_a_large_app_has_larger_batches_and_not_many_more():
    assert len(batch.partition([f"fn{number}" for number in range(2000)])) <= 64
