"""Code and sources that other targets make."""

import json

import pytest

from support.zips import reply_of, zip_of

CHANGED = ("--changed-since=HEAD", "--changed-dependents=transitive")
PYTHON = {
    "BUILD": """
        python_sources(name="sources")
        function = python_awslambda if PANTS_VERSION < "2.18" else python_aws_lambda_function
        function(name="code", handler="main.py:handle", runtime="python3.13")
    """,
    "main.py": "from py.words import WORD\ndef handle(event, context): return WORD\n",
    "words.py": 'WORD = "one"\n',
}


def function_of(address, runtime="python3.13", more=""):
    return f"""
        import {{ lambda }} from "@notation/aws/lambda";
        lambda({{ id: "py", runtime: "{runtime}", code: {{ type: "target", address: "{address}" }}, {more} }});
    """  # noqa: E501


def commit(repo):
    repo.git("init", "--quiet")
    repo.git("add", ".")
    repo.git("commit", "--quiet", "--message=Start")


def test_a_function_is_rebuilt_when_its_targets_sources_change(polyglot_repo):
    repo = polyglot_repo
    repo.write(PYTHON, under="py")
    repo.write_app("app", {"infra/main.ts": function_of("py:code")})
    commit(repo)
    repo.run("package", "app::")
    assert zip_of(repo, "app", "py").read("py/words.py") == b'WORD = "one"\n'

    repo.edit("py/words.py", "one", "two")
    rebuilt = repo.run(*CHANGED, "--filter-target-type=notation_assembly", "package")
    assert zip_of(repo, "app", "py").read("py/words.py") == b'WORD = "two"\n'
    assert rebuilt.ran("Evaluate") == rebuilt.ran("Assemble") == []


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (function_of("py:cod"), "py:cod is not one target"),
        (function_of("py:a:b"), "py:a:b is not one target"),
        (function_of("py/main.py:sources"), "is a `python_source`, which makes no package"),
        (function_of(":app"), ":app is Notation's own"),
        (function_of("py:code", "python3.12"), "is built for the runtime python3.13"),
        (function_of("py:code", more='handler: "main.handle"'), "has no main, where python3.13"),
    ],
)
def test_a_target_that_would_not_run_is_refused_at_its_line(polyglot_repo, function, message):
    polyglot_repo.write(PYTHON, under="py")
    polyglot_repo.write_app("app", {"infra/main.ts": function})
    polyglot_repo.run("dependencies", "app::")
    failed = polyglot_repo.fail("package", "app::").stderr
    assert "app/infra/main.ts:2:1" in failed and message in failed


# To infer what the generator's Python file depends on, Pants needs every target, the app's too.
GENERATING = {
    "BUILD": """
        notation_app(name="app", dependencies=[":generate"], assets=["made/*.txt"])
        shell_sources(name="scripts")
        python_source(name="helper", source="helper.py")
        file(name="word", source="word.txt")
        shell_command(
            name="generate",
            command="bash generate.sh",
            tools=["bash", "cat", "mkdir"],
            execution_dependencies=[":helper", ":scripts", ":word"],
            output_files=["made/word.ts", "made/note.txt", "infra/made.ts"],
        )
    """,
    "helper.py": "import json",
    "word.txt": "one",
    "generate.sh": r"""
        mkdir -p made infra
        echo "export const word: string = '$(cat word.txt)';" > made/word.ts
        echo 17 > made/note.txt
        echo 'import { queue } from "@notation/aws/sqs";
        export const jobs = queue({ id: "jobs" });' > infra/made.ts
    """,
    "infra/main.ts": """
        import { readFileSync } from "node:fs";
        import "../runtime/say" with { type: "runtime" };
        import "../runtime/apart" with { type: "runtime" };
        export const timeout = Number(readFileSync("made/note.txt", "utf8"));
    """,
    "runtime/say.ts": """
        import { json } from "@notation/aws/lambda.fn";
        import { lambda } from "@notation/aws/lambda" with { type: "infra" };
        import { jobs } from "../infra/made" with { type: "infra" };
        import { timeout } from "../infra/main" with { type: "infra" };
        import { word } from "../made/word";
        const { handle } = lambda({ id: "say", timeout, grants: [jobs.grant(["SendMessage"])] });
        export const run = handle.apiRequest(() => json(word));
    """,
    "runtime/apart.ts": """
        import { lambda } from "@notation/aws/lambda" with { type: "infra" };
        const name = "apart" as const;
        const { handle } = lambda({ id: name, memory: 256 });
        export const run = handle.apiRequest(() => "apart");
    """,
    "word.test.ts": """
        import assert from "node:assert/strict";
        import { word } from "./made/word";
        assert.equal(word, "one");
    """,
}


def test_generated_files_are_modules_infra_assets_and_data(polyglot_repo):
    repo = polyglot_repo
    repo.write_app("gen", GENERATING)
    # An old copy on disk counts for nothing.
    repo.write({"gen/made/word.ts": "export const word = 0;"})
    assert "warning" not in repo.run("check", "test", "package", "::").output
    repo.edit("gen/BUILD", '"made/*.txt"', '"made/*.txt", "mad/*"')
    assert "has mad/*, which matches no file" in repo.run("package", "::").output
    assert reply_of(repo, "gen", "say") == "one"
    assert zip_of(repo, "gen", "say").read("made/note.txt") == b"17\n"
    functions = json.loads(repo.read("dist/gen/assembly.json"))["functions"]
    assert (sorted(functions), functions["say"]["timeout"]) == (["apart", "say"], 17)

    repo.write({"gen/made": None})
    commit(repo)
    repo.edit("gen/word.txt", "one", "two")
    selected = repo.run(*CHANGED, "list").stdout.split()
    assert {"gen:app#say", "gen:app#_assembly", "gen/word.test.ts:app"} <= set(selected)
    repo.run("package", "gen:app#say")
    assert reply_of(repo, "gen", "say") == "two"
    repo.fail("test", "::")

    repo.edit("gen/word.txt", "two", "one")
    repo.edit("gen/runtime/apart.ts", "256", "512")
    assert "gen:app#_assembly" in repo.run(*CHANGED, "list").stdout.split()


def test_an_app_imports_from_one_that_generates(polyglot_repo):
    repo = polyglot_repo
    repo.write_app("gen", {**GENERATING, "infra/offer.ts": 'export * from "./made";'})
    user = 'import { jobs } from "../../gen/infra/offer";\nexport const url = jobs.url;'
    repo.write_app("user", {"infra/main.ts": user})
    repo.run("list", "::")
    repo.run("package", "user::")
    assert json.loads(repo.read("dist/user/assembly.json"))["constructs"] == {
        "gen.jobs": "aws/queue:existing"
    }
