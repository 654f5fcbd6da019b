"""A library's own tsconfig governs its files, and any file can be imported as text."""

import json

import pytest

MODULE = """
import { work } from "../lib/work";
const { handle } = lambda({ id: "a", environment: { SEEN: JSON.stringify(work()) } });
export const run = handle.apiRequest(async () => work());
"""


def everywhere(app):
    """What `work` gives, which must be the same at plan, in a function and in a test."""
    called = app.functions["a"].call()
    assert json.loads(app.settings["a"]["environment"]["SEEN"]) == called
    tested = app.under_test("runtime/a.ts", "console.log(JSON.stringify(await module.run({})))")
    assert json.loads(tested) == called
    return called


def tsconfig(**options):
    return json.dumps({"compilerOptions": options})


CLASS = """
    let given = "";
    const column = (_: any, second: any) => void (given = typeof second);
    class Row { @column total = 0; unset?: number }
    export const seen = [given, "unset" in new Row()];
"""
OLD, NEW = ["string", False], ["object", True]
OLD_OPTIONS = tsconfig(experimentalDecorators=True, target="ES2020")


@pytest.mark.parametrize(
    "of_app, of_library, expected",
    [("{}", OLD_OPTIONS, [NEW, OLD, NEW]), (OLD_OPTIONS, "\ufeff// New.\r\n{}", [OLD, NEW, OLD])],
)
def test_each_class_has_the_options_of_its_own_tsconfig(build, of_app, of_library, expected):
    files = {
        "tsconfig.json": of_app,
        "own.ts": CLASS,
        "model/tsconfig.json": of_library,
        "model/src/row.ts": CLASS,
        "plain/row.ts": CLASS,
        "lib/work.ts": """
            import { seen as own } from "../own";
            import { seen as model } from "../model/src/row";
            import { seen as plain } from "../plain/row";
            export const work = () => [own, model, plain];
            """,
    }

    assert everywhere(build(MODULE, files)) == expected


def test_a_librarys_aliases_jsx_and_imports_are_its_own(build):
    files = {
        "tsconfig.json": tsconfig(paths={"~/*": ["./lib/*"], "@app/*": ["./lib/*"]}),
        "lib/name.ts": 'export const name = "app";',
        "lib/work.ts": 'import { view } from "../ui/view"; export const work = () => view;',
        "ui/tsconfig.json": json.dumps({"files": [], "references": [{"path": "./lib.json"}]}),
        "ui/lib.json": tsconfig(
            jsx="react", jsxFactory="h", verbatimModuleSyntax=True, paths={"~/*": ["./src/*"]}
        ),
        "ui/src/name.ts": 'export const name = "library";',
        "ui/src/effect.ts": "export type T = 1; globalThis.ran = true;",
        "ui/view.tsx": """
            import { type T } from "~/effect";
            import { name } from "~/name";
            import { name as other } from "@app/name";
            const h = (...all) => all;
            export const view = <p>{name}{other}{globalThis.ran}</p>;
            """,
    }

    assert everywhere(build(MODULE, files)) == ["p", None, "library", "app", True]


def test_text_is_the_files_own_characters(build):
    text = 'é🛒 "\' `${a}` \\n */ </script>\r\n\u2028\0 require("x")\n'
    files = {
        "tsconfig.json": tsconfig(paths={"~/*": ["./lib/*"]}),
        "lib/a b.sql": b"\xef\xbb\xbf" + text.encode() + b"\xff",
        "lib/LICENSE": b"",
        "lib/code.ts": b"export default 1;",
        "lib/data.json": b"[1 ,2]",
        "lib/barrel.ts": 'export { default as empty } from "./LICENSE" with { type: "text" };',
        "lib/work.ts": """
            import query from "~/a b.sql" with { type: "text" };
            import code from "./code.ts" with { type: "text" };
            import value from "./code.ts";
            import { empty } from "./barrel";
            const data = await import("./data.json", { with: { type: "text" } });
            export const work = () => [query, code, value, empty, data.default];
            """,
    }

    assert everywhere(build(MODULE, files)) == [
        text + "\ufffd",
        "export default 1;",
        1,
        "",
        "[1 ,2]",
    ]


@pytest.mark.parametrize(
    "statement, words",
    [
        ('import a from "./code.js" with { type: "text" };', 'Cannot find "./code.js"'),
        ('import a from "ms/readme.md" with { type: "text" };', "cannot be imported as text"),
        ('import { a } from "./q.sql" with { type: "text" };', "lib/q.sql does not export"),
        ('import a from "./q.sql";', 'add with { type: "text" }'),
    ],
)
def test_mistakes_with_text(build, statement, words):
    files = {"package.json": '{"dependencies": {"ms": "2"}}', "lib/code.ts": "", "lib/q.sql": ""}
    app = build(MODULE, {**files, "lib/work.ts": statement + "export const work = () => a;"})

    assert "lib/work.ts:1:" in app.messages and words in app.messages
