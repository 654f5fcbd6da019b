"""A variable is never one thing at plan and, in silence, another in the shell or the function."""

import pytest

from support.compiled_app import install

RUN = "\nexport const run = handle.apiRequest(async () => %s);"


@pytest.mark.parametrize(
    ("before", "reply"),
    [
        ("", "process.env.STAGE"),
        ("", 'process.env["STAGE"]'),
        ("", "globalThis.process.env.STAGE"),
        ("const { STAGE } = process.env;", "STAGE"),
        ("const { env } = process;", "env.STAGE"),
        ('import { env } from "node:process";', "env.STAGE"),
        ("const need = (name) => process.env[name];", 'need("STAGE")'),
        ('if (process.env.STAGE === "prod") console.log("production");', "1"),
    ],
)
def test_a_function_may_not_read_a_variable_that_only_the_build_has(build, before, reply):
    module = before + 'const { handle } = lambda({ id: "a"%s });' + RUN % reply
    given = ", environment: { STAGE: process.env.STAGE }"

    assert "reads STAGE" in build(module % "", env={"STAGE": "prod"}).variable_messages({})
    assert build(module % given, env={"STAGE": "prod"}).variable_messages({}) == ""


@pytest.mark.parametrize(
    ("before", "reply"),
    [
        ('const config = { stage: process.env.STAGE, page: 5 };', "config.page"),
        ('const stage = String(process.env.STAGE), unused = () => process.env.STAGE;', "1"),
        ('process.env.STAGE = "own";', "process.env.STAGE"),
        ("", '[process.env.OTHER, process.env.AWS_REGION, "STAGE"]'),
    ],
)  # fmt: skip
def test_code_that_the_function_does_not_use_may_read_it(build, before, reply):
    module = before + 'const { handle } = lambda({ id: "a", memory: process.env.STAGE.length });'
    app = build(module + RUN % reply, env={"STAGE": "prod", "AWS_REGION": "eu-west-1"})

    assert app.variable_messages({}) == ""


@pytest.mark.parametrize(
    "read", ["process.env.LIMIT", '"LIMIT" in process.env', "(({ LIMIT }) => LIMIT)(process.env)"]
)
def test_a_variable_of_the_shell_must_be_declared_to_be_read_at_plan(build, read):
    app = build(f'lambda({{ id: "a", memory: {read} ? 256 : 128 }});')

    assert app.variable_messages({"OTHER": "1"}) == ""
    assert app.variable_messages({"LIMIT": "1"}).startswith("runtime/a.ts:2:")
    assert 'add "LIMIT" to the app\'s `env`' in app.variable_messages({"LIMIT": "1"})


def test_a_package_that_reads_a_variable_counts_if_the_app_names_it(build, tmp_path):
    schema = "exports.parse = (keys, all) => (all.DEBUG, Object.keys(keys).map((key) => all[key]));"
    module = 'import { parse } from "schema"; lambda({ id: "a", memory: parse({ LIMIT: 1 }, process.env).length });'
    app = build(module, install(tmp_path, {"schema": schema}))

    assert app.variable_messages({"DEBUG": "1"}) == ""
    assert "LIMIT is set where Pants runs" in app.variable_messages({"LIMIT": "1"})
