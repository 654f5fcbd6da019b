import json
import re
import subprocess
from pathlib import Path

import pytest

import notation_core
from notation_core.cli.describe_extension import describe
from notation_core.shared.diagnostics import Diagnostic, render
from support.evaluations import declared

PACKAGE = Path(notation_core.__file__).parent


def problems(folder, module="ops"):
    return render(map(Diagnostic.from_json, describe(folder, module, "app")["diagnostics"]), {})


@pytest.mark.parametrize(
    ("arguments", "code", "message"),
    [
        ("", "x = (", "app/ops.py:2:1: error: '(' was never closed"),
        ("", "\n\n1 / 0", "app/ops.py:3:1: error: ZeroDivisionError"),
        ("", "import not_installed", "can import the standard library, boto3"),
        ("", "raise SystemExit(0)", "app/ops.py:2:1: error: SystemExit"),
        ("", "define_resource('x', schema={}, create=id, delete=id)", "ops.py:2:1: error: Value"),
        ("", "Extension = dict", "must set `extension = Extension(...)`"),
        ("infra=[Store]", "", "infra takes Infra, not ResourceType"),
        ("infra=[define_infra('aws/queue', resource=Store)]", "", "aws/queue is defined twice"),
        ("infra=[define_infra('other/store', resource=Store)]", "", "would both be store"),
    ],
)
def test_a_mistake_is_shown_in_the_users_file(project, arguments, code, message):
    project.extend(arguments, code)
    assert message in problems(project.folder)


def test_an_extension_cannot_shadow_another_module(project):
    (project.folder / "extension/secrets.py").write_text("")
    assert "cannot be named secrets" in problems(project.folder, "secrets")


def test_a_package_is_loaded_afresh_each_time(project):
    package = project.folder / "extension/tools"
    package.mkdir()
    (package / "__init__.py").write_text("from tools.parts import extension")
    for text in ("one", "two"):
        (package / "parts.py").write_text(f"raise ValueError('{text}')")
        assert (
            problems(project.folder, "tools")
            == f"app/tools/parts.py:1:1: error: ValueError: {text}"
        )


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("return {}['x']", "cannot expand the thing t: KeyError: 'x'\napp/ops.py:2:1: note"),
        ("group.add(Store, '', {'note': len})", "an assembly cannot hold a builtin_function"),
        (
            "group.add(replace(Store, type='a/b'), '', {})",
            "no provider lists the resource type a/b",
        ),
    ],
)
def test_a_faulty_expansion_is_reported_at_the_construct(project, body, message):
    project.extend(
        "infra=[define_infra('x/thing', settings=Settings, expand=expand)]",
        f"def expand(thing, group, app): {body}\nfrom dataclasses import replace",
    )
    report = project.report(declared("x/thing", "t"))
    assert report.startswith("app.ts:1:1: error: ")
    assert message in report


TYPED = """
    from typing import Annotated, Literal
    from pydantic import BaseModel, Field

    class Rule(BaseModel):
        days: int
        nested: "Rule | None" = None

    Archive = define_resource(
        "x/y/Archive",
        schema={
            "tier": param(Literal["hot", 'co"ld'], description="Ends a comment: */ here"),
            "copy": param(list[Annotated[int, Field(gt=0)]], optional=True),
            "rules": param(dict[str, Rule], optional=True),
            "total_bytes": computed(int),
            "internal": computed(str, hidden=True),
        },
        create=print,
        delete=print,
    )

    class Site(Settings):
        home_page: Input
        backend: ConstructRef | None = None

    infra = [
        define_infra("x/archive", resource=Archive),
        define_infra("x/new", settings=Site, outputs={"hosts": list[str]}),
    ]
"""

USAGE = """
import type { OutputValue } from "@notation/aws/core";
import { archive, new as site, store } from "@notation/custom";
const db = store({ id: "db", adminPassword: "x", renamedFrom: "old" });
const rules = { x: { days: db.size } };
const old = archive({ id: "a", tier: 'co"ld', copy: [1, db.size], rules });
export const bytes: OutputValue<number> = old.totalBytes;
const made = site({ id: "s", homePage: db.url, backend: db });
export const hosts: OutputValue<readonly string[]> = made.hosts;
archive({ id: "b" }); // wrong
archive({ id: "b", tier: "warm" }); // wrong
archive({ id: "b", tier: "hot", copy: [db.url] }); // wrong
archive({ id: "b", tier: "hot", rules: { x: { days: "1" } } }); // wrong
archive({ id: "not safe", tier: "hot" }); // wrong
store({ id: "c", sise: 1 }); // wrong
site({ id: "t", homePage: 3 }); // wrong
old.internal; // wrong
"""


def test_tsc_holds_the_factories_to_the_python_schema(project, tmp_path):
    project.extend("infra=infra", TYPED)
    described = describe(project.folder, "ops", "app")
    (tmp_path / "custom.d.ts").write_text(described["declarations"])
    (tmp_path / "factories.ts").write_text(described["module"])
    (tmp_path / "usage.ts").write_text(USAGE)
    files = ["custom.d.ts", "factories.ts", "usage.ts", str(PACKAGE / "sdk/types/core.d.ts")]
    options = {"strict": True, "noEmit": True, "types": []}
    (tmp_path / "tsconfig.json").write_text(
        json.dumps({"compilerOptions": options, "files": files})
    )
    [tsc] = PACKAGE.glob("tools/node_modules/@typescript/*/lib/tsc")
    printed = subprocess.run([tsc], cwd=tmp_path, capture_output=True, text=True).stdout

    lines = enumerate(USAGE.splitlines(), 1)
    expected = [("usage.ts", str(number)) for number, line in lines if line.endswith("// wrong")]
    assert re.findall(r"^(\S+)\((\d+),", printed, re.MULTILINE) == expected, printed
