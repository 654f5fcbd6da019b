"""Each mistake is reported at the user's line, with its cause and the way out."""

import re

import pytest

from notation_core.builder.compiler.emit.printer import Printer
from notation_core.builder.compiler.parse.formatting import Edit
from notation_core.shared.diagnostics import AppError
from support.compiled_app import runtime

FUNCTION = 'const { handle } = lambda({ id: "a" });'
RUN = 'export const run = handle.apiRequest(() => "ok");'
VALID = runtime(f"{FUNCTION} {RUN}")
HERE = "/*!*/"


def handler(body, before=""):
    module = (
        f"{before}\n{FUNCTION}\nexport const run = handle.apiRequest(async () => {{ {body} }});"
    )
    return {"runtime/a.ts": runtime(module)}


MISTAKES = {
    "does not run while its module loads": handler(f'{HERE}lambda({{ id: "b" }});'),
    "cannot change infra": handler(f'{HERE}orders.url = "x";'),
    "cannot use arn on the result of lambda": handler(f"return {HERE}fn.arn;", 'const fn = lambda({ id: "b" });'),
    "declare the resource in an infra module": handler(
        "return own.url;",
        f'import {{ queue }} from "@notation/aws/sqs" with {{ type: "infra" }}; const own = {HERE}queue({{ id: "q" }});',
    ),
    "namespace of infra": {
        **handler(f"return {HERE}all;", 'import * as all from "./barrel";'),
        "runtime/barrel.ts": 'export * from "../infra/base" with { type: "infra" };',
    },
    "did you mean orders?": handler(
        "return order.url;", f'import {{ {HERE}order }} from "../infra/base" with {{ type: "infra" }};'
    ),
    "did you mean audit?": handler(
        f"return {HERE}all.audi;", 'import * as all from "../infra/base" with { type: "infra" };'
    ),
    "does not export a value named runs": {
        "runtime/a.ts": VALID,
        "infra/main.ts": f'import * as a from "../runtime/a" with {{ type: "runtime" }};\nconsole.log({HERE}a.runs);',
    },
    "cannot tell which files it needs": handler(f"return {HERE}import(`./${{Date.now()}}`);"),
    "use an import statement": handler(f'await import({HERE}"../infra/base", {{ with: {{ type: "infra" }} }});'),
    '"infro" is not a type of import': handler("", f'import {HERE}"../infra/base" with {{ type: "infro" }};'),
    "its modules are": handler("", f'import {HERE}"@notation/aws/nothing";'),
    "is not an infra module": handler("", f'import {HERE}"@notation/aws/lambda.fn" with {{ type: "infra" }};'),
    'add with { type: "infra" }': {
        "runtime/a.ts": f'import {{ lambda }} from {HERE}"@notation/aws/lambda"; {FUNCTION} {RUN}'
    },
    "this is shared code": {
        **handler("return url;", 'import { url } from "../lib/url";'),
        "lib/url.ts": f'import {{ orders }} from {HERE}"../infra/base" with {{ type: "infra" }}; export const url = orders.url;',
    },
    "move this file under the app's `runtime` globs": {
        **handler("", 'import "../lib/setup";'),
        "lib/setup.ts": f'import {HERE}"../infra/base";',
    },
    "is infra, which runtime code must not load": {
        **handler("", 'import "../lib/leak";'),
        "lib/leak.ts": f'import {{ queue }} from {HERE}"@notation/aws/sqs"; queue({{ id: "leak" }});',
    },
    "move the import to an infra module": {
        "runtime/a.ts": VALID,
        "infra/other.ts": 'import "../lib/all";',
        "lib/all.ts": f'export * from {HERE}"../runtime/a";',
    },
    "holds only types": {
        **handler("return value;", f'import {{ value }} from {HERE}"../lib/only";'),
        "lib/only.d.ts": "export const value: number;",
    },
    "list it in the app's `assets`": {
        **handler("return sql;", f'import sql from {HERE}"./query.sql";'),
        "runtime/query.sql": "select 1",
    },
    "no longer declares its function": {
        "runtime/a.ts": VALID + 'import "./gone";',
        "runtime/old.ts": f'export const {HERE}config = {{ service: "aws/lambda" }} as const;',
    },
    "has already been declared": {"runtime/a.ts": VALID, "infra/twice.ts": f"let a;\nlet {HERE}a;"},
    "Unexpected": {
        "runtime/a.ts": runtime('import data from "./data.json"; lambda(data);'),
        "runtime/data.json": '{\n  "id": /*!*/}',
    },
    "two handlers named run": {
        "runtime/a.ts": runtime(f'import {{ handle }} from "./b";\nexport const run = handle.{HERE}apiRequest(() => 1);'),
        "runtime/b.ts": runtime(f"export {FUNCTION} {RUN}"),
    },
}  # fmt: skip


@pytest.mark.parametrize("words", MISTAKES)
def test_a_mistake_is_the_only_error_and_is_at_its_place(build, words):
    files = MISTAKES[words]
    [(path, before)] = [(p, text.partition(HERE)[0]) for p, text in files.items() if HERE in text]
    place = f"{path}:{before.count(chr(10)) + 1}:{len(before.rpartition(chr(10))[2]) + 1}"

    messages = build(files={p: text.replace(HERE, "") for p, text in files.items()}).messages

    assert re.findall(r"^(\S+): error:", messages, re.M) == [place], messages
    assert words in messages


def test_independent_mistakes_come_together(build):
    files = handler('orders.url = "x";', 'import "./gone";')
    messages = build(files={**files, "infra/broken.ts": "let = ;"}).messages

    places = re.findall(r"^(\S+):\d+: error:", messages, re.M)
    assert places == ["infra/broken.ts:1", "runtime/a.ts:2", "runtime/a.ts:4"]


def test_an_ordinary_config_and_unreached_mistakes_are_left_alone(build):
    files = {
        "runtime/other.ts": 'export const config = { service: "mail" };',
        "runtime/draft.ts": "let =",
    }

    assert build(files={"runtime/a.ts": VALID, **files}).diagnostics == []


def test_shared_code_may_use_infra_for_settings_alone(build):
    grants = 'import { orders } from "../infra/base"; export const send = () => orders.grant(["SendMessage"]);'
    module = f'import {{ send }} from "../lib/grants"; const {{ handle }} = lambda({{ id: "a", grants: [send()] }}); {RUN}'

    assert build(module, {"lib/grants.ts": grants}).functions["a"].call() == "ok"


def test_a_file_under_both_globs_goes_by_its_imports(build):
    wiring = 'import "./b.fn" with { type: "runtime" };'

    assert list(build(files={"infra/main.ts": wiring, "infra/b.fn.ts": VALID}).functions) == ["a"]


def test_a_function_that_infra_never_reaches_gets_a_warning(build):
    files = {
        "runtime/a.ts": VALID,
        "runtime/helper.ts": runtime("export const make = (id) => lambda({ id });"),
        "runtime/b.ts": 'import { make } from "./helper";\nmake("b");',
    }
    app = build(files=files)

    assert re.findall(r"^\S+ warning", app.messages, re.M) == ["runtime/b.ts:2:1: warning"]
    assert list(app.functions) == ["a"]


def test_a_test_cannot_load_infra(build):
    app = build(files={"runtime/a.ts": VALID, "runtime/a.test.ts": 'import "../infra/base";'})

    with pytest.raises(AppError, match=r"a\.test\.ts:1:8: error: .* is infra"):
        app.under_test("runtime/a.test.ts", "")


def test_edits_that_overlap_stop_the_build(build, monkeypatch):
    def overlapping(printer):
        start = printer.module.syntax.text.find(b"100 + 200")
        return [Edit(start, start + 5, b"1"), Edit(start + 4, start + 9, b"2")] * (start >= 0)

    monkeypatch.setattr(Printer, "_main_checks", overlapping)
    module = 'export const run = lambda({ id: "a" }).handle.apiRequest(() => 100 + 200);'
    with pytest.raises(AppError, match=r"runtime/a.ts:2:68: error: the compiler made two edits"):
        build(module).functions["a"].call()
