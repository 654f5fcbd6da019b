"""One assembly, with other settings in each environment."""

import json

import pytest

from notation_core.cli import main
from support.aws_apps import AppSketch, by_environment, construct, grant
from support.evaluations import Project, output_shape, store

STAGES = 'policy=Policy(stage=lambda name: "live" if name in ("eu", "us") else "preview")'


def test_each_environment_gets_its_branch_and_its_own_resources(aws, deployer):
    app = (
        AppSketch()
        .add("queue", "q")
        .add("api", "web", accessLogs=by_environment(prod={}, default=None))
    )
    app.function(
        "f",
        memory=by_environment(prod=1024, default=None),
        grants=[by_environment(prod=None, default=grant("q", "PurgeQueue"))],
    )
    assert deployer.plan(app, env="prod").keys() - deployer.plan().keys() == {"web-logs"}
    for env, memory in (("dev", 128), ("prod", 1024)):
        deployer.deploy(env=env)
        assert aws.configuration(f"shop-{env}-f")["MemorySize"] == memory
        shown = deployer.of(env=env).assembly.functions["f"]
        assert (shown["memory"], bool(shown["grants"]), "code" in shown) == (
            memory,
            env == "dev",
            True,
        )


@pytest.mark.parametrize(
    ("env", "chosen"), [("eu", "by name"), ("us", "by stage"), ("pr-1", "by default")]
)
def test_the_name_comes_before_the_stage_and_that_before_the_default(tmp_path, capsys, env, chosen):
    project = Project(tmp_path)
    project.extend(STAGES)
    value = by_environment(default="by default", live="by stage", eu="by name")
    other = by_environment(live="live", default="not live")
    exports = {"infra/a#value": output_shape(value), "infra/a#other": output_shape(other)}
    project.build(store("a"), exports=exports)
    main(["plan", str(project.folder), "--json", f"--env={env}", f"--state={project.state}"])
    assert json.loads(capsys.readouterr().out)["outputs"] == {
        "infra/a#other": "not live" if env == "pr-1" else "live",
        "infra/a#value": chosen,
    }


def test_every_branch_is_checked_at_build_and_each_mistake_shown_once():
    app = AppSketch().add("queue", "q", visibilityTimeout=10, delaySeconds=-1)
    app.add("queue", "jobs", visibilityTimeout=10)
    app.function("f", timeout=by_environment(prod=60, default=3)).consume("jobs", "f.take")
    app.function("g", memory=by_environment(test=64, default=128))
    errors = [line for line in app.report().splitlines() if ": error: " in line]
    assert [line[:40] for line in errors] == [
        "app.ts:1:1: error: the queue q: delaySec",
        "app.ts:2:1: error: in prod: the visibili",
        "app.ts:5:1: error: in test: the function",
    ]


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("architecture", {"architecture": by_environment(default="arm64")}),
        ("code", {"code": {"type": "zip", "path": by_environment(prod="a.zip", default="b.zip")}}),
    ],
)
def test_what_decides_a_zip_cannot_differ(name, settings):
    app = AppSketch().add("lambda", "f", "infra" if name == "code" else "runtime", **settings)
    assert f"the {name} of f cannot differ between environments" in app.report()


def reading(value):
    app = AppSketch().add("queue", "q").function("f")
    app.exports["infra/app#value"] = output_shape(value)
    app.reads["f"] = [{"key": "infra/app#value", "path": [], "called": False}]
    return app


def test_a_handler_cannot_read_a_branch_that_is_undefined_or_a_construct():
    assert (
        "in prod: a branch of value is undefined"
        in reading(by_environment(prod=None, default=1)).report()
    )
    assert "holds a construct" in reading(by_environment(default=construct("q"))).report()


def test_the_deployment_and_plain_variables_are_shown_and_secrets_are_not(aws, deployer):
    names = ("environment", "stage", "aws.account", "aws.region")
    variables = {f"V{n}": {"$deployment": name} for n, name in enumerate(names)}
    variables |= {"PLAIN": {"$plainEnv": "PLAIN"}, "HIDDEN": {"$env": "HIDDEN"}}
    app = reading({"$deployment": "aws.account"})
    app.settings("f")["environment"] = variables
    source = {"env_source": {"PLAIN": "in plain sight", "HIDDEN": "out of sight"}}

    first = deployer.of(app, **source).plan()
    assert first.outputs == {"infra/app#value": "(known after deploy)"}
    assert "in plain sight" in repr(first) and "out of sight" not in repr(first)
    deployer.deploy(**source)
    deployed = aws.configuration("shop-dev-f")["Environment"]["Variables"]
    assert [deployed[f"V{n}"] for n in range(4)] == ["dev", "dev", "123456789012", "us-east-1"]
    assert deployer.of().outputs() == {"infra/app#value": "123456789012"}
    assert "123456789012" not in (deployer.folder / "assembly.json").read_text()
