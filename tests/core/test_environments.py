"""Environments, their contracts and hooks."""

import json
import re
import subprocess
from pathlib import Path

import pytest
from dotenv import dotenv_values
from hypothesis import given, settings
from hypothesis import strategies as st

from notation_core.api import (
    Boundary,
    Derivation,
    EnvContract,
    EnvError,
    Environment,
    EnvRef,
    Hooks,
    Policy,
    ResourceError,
    parse_env,
    to_entries,
)
from notation_core.cloud.deploy.selection import select_environment
from notation_core.cloud.deploy.variable_files import (
    dotenv_line,
    read_dotenv,
    shell_line,
    update_dotenv,
)
from notation_core.shared.errors import NotationError
from support.evaluations import construct_shape, declared, output, store

quick = settings(max_examples=60, derandomize=True, deadline=None, database=None)

POLICY = Policy(
    ci=lambda build: build.variables.get("PULL_REQUEST"),
    git=lambda branch: {"main": "prod", "scratch": None}.get(branch, branch),
    stage=lambda name: "production" if name == "prod" else "preview",
)


@pytest.mark.parametrize(
    ("explicit", "variables", "branch", "expected"),
    [
        ("qa", {"CI": "true", "PULL_REQUEST": "pr-7"}, "main", ("qa", "preview", "explicit")),
        (None, {"CI": "true", "PULL_REQUEST": "pr-7"}, "main", ("pr-7", "preview", "ci")),
        (None, {"CI": "1", "GITHUB_REF_NAME": "main"}, None, ("prod", "production", "ci")),
        (None, {"CI": "false", "PULL_REQUEST": "pr-7"}, "main", ("prod", "production", "git")),
        (None, {}, "feature/Big_Thing", ("feature/Big_Thing", "preview", "git")),
        (None, {}, "scratch", ("dev", "preview", "default")),
        (None, {}, None, ("dev", "preview", "default")),
    ],
)
def test_explicit_wins_then_ci_then_git(explicit, variables, branch, expected):
    chosen = select_environment(POLICY, explicit, variables, lambda: branch)
    assert chosen == Environment(*expected)


def test_without_a_policy_neither_ci_nor_git_has_a_say():
    chosen = select_environment(Policy(), None, {"CI": "1", "BRANCH_NAME": "x"}, lambda: "main")
    assert chosen == Environment("dev", "dev", "default")


@pytest.mark.parametrize("name", ["", "a b", "a\t", "\na", "a\0", "a\u00a0b"])
def test_names_reject_whitespace_and_nul(name):
    with pytest.raises(NotationError, match="not a valid environment name"):
        select_environment(Policy(), name, {}, lambda: None)
    with pytest.raises(NotationError, match="not a valid stage name"):
        select_environment(Policy(stage=lambda _: name), "ok", {}, lambda: None)


def cloud_name(environment, id="orders", limit=64, **options):
    where = {"stack": "shop", "environment": Environment(environment)}
    return Derivation(id=id, first_id=id, config={}, deps={}, **where).cloud_name(limit, **options)


@quick
@given(st.sets(st.text("aB_/.-é", min_size=1, max_size=80), min_size=2, max_size=8), st.booleans())
def test_cloud_names_are_valid_and_distinct(environments, lowercase):
    names = {cloud_name(name, limit=63, lowercase=lowercase) for name in environments}
    pattern = r"[a-z0-9][a-z0-9-]{1,61}[a-z0-9]" if lowercase else r"[A-Za-z0-9_-]{1,63}"
    assert len(names) == len(environments)
    assert all(re.fullmatch(pattern, name) for name in names)


def test_a_cloud_name_is_plain_unless_it_cannot_be():
    assert cloud_name("dev", suffix=".fifo") == "shop-dev-orders.fifo"
    assert re.fullmatch(r"shop-feature-Big_Thing-orders-\w{8}", cloud_name("feature/Big_Thing"))
    assert len(cloud_name("dev", "x" * 200, 80, suffix=".fifo")) == 80


def test_one_assembly_deploys_to_environments_side_by_side(project, notation, cloud):
    policy = """Policy(
        git=lambda branch: branch,
        stage=lambda name: "preview",
        target=lambda environment: {"fake": {"zone": environment.source}},
        state=lambda environment: f"{environment.stage}.db",
    )"""
    project.extend(f"policy={policy}")
    project.build(store("db"))
    subprocess.run(["git", "init", "--quiet", "--initial-branch=feature/Big_Thing"], check=True)
    seen = []
    cloud.on("before create db", lambda context: seen.append((context.stack, context.environment)))

    notation("deploy", "--yes")
    notation("deploy", "--yes", "--env", "feature-Big_Thing")
    assert seen == [
        ("shop", Environment("feature/Big_Thing", "preview", "git")),
        ("shop", Environment("feature-Big_Thing", "preview", "explicit")),
    ]
    assert json.loads(notation("state", "--json").out)["providers"]["fake"]["zone"] == "git"
    assert Path("preview.db").exists()
    notation("destroy", "--allow-data-loss", stdin="y\n")
    assert cloud.names() == ["shop-feature-Big_Thing-db"]


@pytest.mark.parametrize(
    ("policy", "message"),
    [
        ("target=lambda _: {'fake': {'account': 'two'}}", "policy asks for the fake account two"),
        ("target=lambda _: {'fkae': {}}", "names fkae, but the providers are: aws, fake"),
        ("target=lambda _: {'region': 'x'}", "must return a record such as"),
        ("stage=lambda name: {}[name]", "the stage policy failed: KeyError: 'dev'"),
    ],
)
def test_a_policy_that_cannot_be_met_stops_a_deploy(project, notation, cloud, policy, message):
    project.extend(f"policy=Policy({policy})")
    project.build(store("db"))
    assert message in notation("deploy", "--yes", status=1).err
    assert cloud.log == []


CONTRACT = EnvContract()
ROOT = CONTRACT.scope("root")
ROOT.field("api.url", key="API_URL", source="m#url")
ROOT.field("api.port", key="PORT", source="m#port", projection="integer")
PREVIEW = CONTRACT.scope("preview", inherits=ROOT)
PREVIEW.field("api.url", key="PREVIEW_URL", source="m#url")
PREVIEW.field("debug", key="DEBUG", source=EnvRef("DEBUG"), projection="boolean", recovery="omit")
PREVIEW.field("extra", key="EXTRA", source="m#extra", projection="json", ownership="user")


def test_a_scope_inherits_and_overrides_fields():
    assert [(field.key, field.scope) for field in CONTRACT.scopes["preview"]] == [
        ("PORT", "root"),
        *((key, "preview") for key in ("PREVIEW_URL", "DEBUG", "EXTRA")),
    ]
    assert [field.key for field in CONTRACT.scopes["preview"] if field.sensitive] == ["DEBUG"]


@quick
@given(
    st.fixed_dictionaries(
        {
            "api": st.fixed_dictionaries({"url": st.text(), "port": st.integers()}),
            "extra": st.none() | st.text() | st.dictionaries(st.text(), st.lists(st.integers())),
        },
        optional={"debug": st.booleans()},
    )
)
def test_parse_env_and_to_entries_are_inverses(values):
    entries = to_entries(CONTRACT, PREVIEW, values)
    assert parse_env(CONTRACT, PREVIEW, entries) == values
    assert to_entries(CONTRACT, "preview", parse_env(CONTRACT, "preview", entries.get)) == entries


def test_everything_missing_or_malformed_is_reported_at_once(monkeypatch):
    monkeypatch.setenv("PREVIEW_URL", "not an injected source")
    with pytest.raises(EnvError) as parsing:
        parse_env(CONTRACT, PREVIEW, {"PORT": "true", "DEBUG": "hunter2"})
    with pytest.raises(EnvError) as projecting:
        to_entries(CONTRACT, PREVIEW, {"api": {"port": "80"}})
    assert re.findall("[A-Z_]{4,}", str(parsing.value)) == ["PORT", "PREVIEW_URL", "DEBUG", "EXTRA"]
    assert "hunter2" not in str(parsing.value)
    assert re.findall("[A-Z_]{4,}", str(projecting.value)) == ["PORT", "PREVIEW_URL", "EXTRA"]


@pytest.mark.parametrize("bad", [{"key": "A-B"}, {"key": "A\n"}, {"recovery": "retry"}])
def test_a_malformed_field_is_refused(bad):
    with pytest.raises(ValueError, match=re.escape(repr(*bad.values()))):
        EnvContract().scope("root").field("a", **{"key": "A", "source": "s", **bad})


@quick
@given(st.lists(st.text("a'\"\\\n\r#$ `{}=é", max_size=8), min_size=1, max_size=4))
def test_any_values_survive_a_dotenv_file(tmp_path_factory, values):
    path = tmp_path_factory.mktemp("env") / ".env"
    entries = {f"K{index}": value for index, value in enumerate(values)}
    update_dotenv(path, entries)
    assert read_dotenv(path) == dotenv_values(path, interpolate=False) == entries


def test_a_shell_and_node_read_what_is_printed(tmp_path):
    values = ["", "a b", "$(echo x) `echo y`", "it's", '{"a":"b\\"c"}', "two\nlines", "#é"]
    entries = {f"K{index}": value for index, value in enumerate(values)}
    show = f"console.log(JSON.stringify({list(entries)}.map((key) => process.env[key])))"
    (tmp_path / "show.js").write_text(show)
    (tmp_path / "vars").write_text("".join(dotenv_line(*entry) for entry in entries.items()))
    exports = "".join(shell_line(*entry) for entry in entries.items())
    for script in (f"{exports} node show.js", "node --env-file=vars show.js"):
        assert json.loads(subprocess.check_output(["sh", "-c", script], cwd=tmp_path)) == values


def test_a_file_that_does_not_parse_is_left_alone(tmp_path):
    (path := tmp_path / ".env").write_text(text := "A=1\n\nB='open secret\n")
    with pytest.raises(NotationError, match=r"\.env:3: this line is not NAME=value$"):
        update_dotenv(path, {"A": "2"})
    assert path.read_text() == text


def test_with_no_contract_every_output_is_a_variable(project, notation):
    exports = {
        "infra/a#mainDb": construct_shape("db", "size"),
        "infra/a#same": construct_shape("db", "id"),
        "infra/b#same": construct_shape("db", "name"),
        "infra/c#same": construct_shape("db", "name"),
    }
    project.build(store("db"), exports=exports).deploy()
    assert notation("env").out.split() == [
        "MAIN_DB_SIZE=1",
        "SAME_ID=db",
        "INFRA_B_SAME_NAME=shop-dev-db",
        "INFRA_C_SAME_NAME=shop-dev-db",
    ]


APP_CONTRACT = """
    contract = EnvContract()
    root = contract.scope("root")
    root.field("db.name", key="DB", source="m#db.name")
    root.field("db.size", key="SIZE", source="m#db.size", projection="integer", ownership="user")
    root.field("tags", key="TAGS", source="m#db.tags", projection="json", recovery="omit")
    preview = contract.scope("preview", inherits=root)
    preview.field("token", key="TOKEN", source=EnvRef("TOKEN"), recovery="keep")
"""


@pytest.fixture
def contracted(project):
    stage = "lambda name: name.partition('-')[0]"
    project.extend(f"env=contract, policy=Policy(stage={stage})", APP_CONTRACT)
    exports = {"m#db": construct_shape("db", "name", "size", "tags")}
    return project.build(store("db"), exports=exports).deploy().deploy(env="preview-1")


def test_env_follows_the_scope_of_the_stage(contracted, notation, monkeypatch):
    assert json.loads(notation("env", "--json").out) == {"DB": "shop-dev-db", "SIZE": "1"}
    assert "give TOKEN with --env-file" in notation("env", "--env", "preview-1", status=1).err
    assert "one of: preview, root" in notation("env", "--scope", "nope", status=1).err

    monkeypatch.setenv("TOKEN", "t o k")
    command = ("env", "--env", "preview-1", "--from-environment", "--shell")
    assert "Left out as sensitive: TOKEN" in notation(*command).err
    assert "export TOKEN='t o k'\n" in notation(*command, "--show-sensitive").out


def test_writing_a_file_respects_ownership_recovery_and_other_lines(contracted, notation):
    Path(".env").write_text("# mine\n\nexport DB=old\nSIZE=7\nTAGS=stale\nTOKEN=kept\nOWN=1")
    notation("env", "--env", "preview-1", "--write", ".env")
    expected = "# mine\n\nexport DB=shop-preview-1-db\nSIZE=7\nTOKEN=kept\nOWN=1\n"
    assert Path(".env").read_text() == expected
    assert Path(".env").stat().st_mode & 0o077 == 0


def test_a_contract_must_name_an_exported_output(project):
    project.extend("env=contract", APP_CONTRACT)
    report = project.report(store("db"), exports={"m#db": construct_shape("db", "name", "tags")})
    assert "app/ops.py:1:1: error: the variable SIZE comes from m#db.size, which is not" in report


def test_checkout_points_later_commands_at_an_environment(contracted, notation):
    def current():
        return json.loads(notation("plan", "--json").out)["environment"]["name"]

    values = Path(".notation/shop.env")
    notation("checkout", "preview-1", "--scope", "root")
    assert (current(), read_dotenv(values)["DB"]) == ("preview-1", "shop-preview-1-db")
    assert "environment dev" in notation("plan", "--env", "dev").out

    notation("checkout", "a b", status=1)
    notation("checkout", "new", "--write", "web.env", status=1)
    assert current() == "preview-1"
    assert "not deployed yet" in notation("checkout", "new").out
    assert (current(), values.exists()) == ("new", False)
    notation("checkout", "-")
    assert current() == "dev"


HOOKED = """
    from dataclasses import replace

    def hook(moment):
        def run(context):
            line = f"{context.operation}.{moment} {context.id or 'stack'}"
            cloud.log.append(line)
            cloud._announce(line, context)
        return run

    each = Boundary(before=hook("before"), after=hook("after"), on_failure=hook("on_failure"))
    hooks = Hooks(CheckoutHooks(each, each, each, each), apply=each, fetch_env=each, destroy=each)
    own = EnvContract()
    own.scope("root").field("name", key="{id}_NAME", source="name")
    Hooked = replace(Store, type="x/y/Hooked", hooks=hooks, scopes=own.scopes)
"""


@pytest.fixture
def hooked(project):
    """z comes before a, which needs it."""
    project.extend("hooks=hooks, infra=[define_infra('x/hooked', resource=Hooked)]", HOOKED)
    return project.build(
        declared("x/hooked", "a", note=output("z", "url")), declared("x/hooked", "z")
    )


def around(operation, *inside):
    before, after = (
        [f"{operation}.{moment} {id}" for id in ("stack", "z", "a")]
        for moment in ("before", "after")
    )
    return [*before, *inside, *after]


def unwinding(operation, *ids):
    return [f"{operation}.on_failure {id}" for id in ids]


def test_hooks_run_stack_first_then_in_definition_order(hooked, notation, cloud):
    seen = {}
    cloud.on("apply.after a", lambda context: seen.update(context.outputs))
    notation("deploy", "--yes")
    assert notation("env").out == "Z_NAME=shop-dev-z\nA_NAME=shop-dev-a\n"
    notation("checkout", "dev")
    notation("destroy", "--yes", "--allow-data-loss", "--env", "dev")

    steps = ("resolve", "prepare", "env", "activate")
    assert cloud.mutations() == [
        *around("apply", "create z", "create a"),
        *around("fetch_env"),
        *(line for step in steps for line in around(f"checkout.{step}")),
        *around("destroy", "delete a", "delete z"),
    ]
    assert seen["name"] == "shop-dev-a"


def test_hooks_never_run_for_a_plan_an_inspection_or_a_refused_deploy(hooked, notation, cloud):
    notation("deploy", status=1)
    assert cloud.mutations() == []
    hooked.deploy()
    cloud.log.clear()
    for command in ("plan", "outputs", "graph", "state"):
        notation(command)
    assert cloud.mutations() == []


def test_a_failed_operation_unwinds_in_reverse_with_the_stack_last(hooked, notation, cloud):
    cloud.fail("before create z", ResourceError("no room"))
    errors = []
    cloud.on("apply.on_failure stack", lambda context: errors.append(str(context.error)))
    notation("deploy", "--yes", status=1)
    assert cloud.mutations() == [*around("apply")[:3], *unwinding("apply", "a", "z", "stack")]
    assert errors == ["z: no room"]


def test_a_failed_hook_stops_the_operation_and_unwinds_what_had_begun(hooked, notation, cloud):
    cloud.fail("apply.before z", RuntimeError("frozen"))
    cloud.fail("apply.on_failure z", RuntimeError("stuck"))
    assert notation("deploy", "--yes", status=1).err == (
        "error: the apply.before hook of z failed: RuntimeError: frozen\n"
        "then the apply.on_failure hook of z failed: RuntimeError: stuck\n"
    )
    assert cloud.mutations() == [*around("apply")[:2], *unwinding("apply", "z", "stack")]


def test_a_checkout_that_fails_points_where_it_did(hooked, notation, cloud):
    cloud.fail("checkout.activate.before a", RuntimeError("no"))
    notation("checkout", "qa", status=1)
    assert "environment dev" in notation("plan").out


def test_hooks_are_functions_only():
    with pytest.raises(TypeError, match="must be a function"):
        Boundary(before="npm run migrate")
    with pytest.raises(TypeError, match=r"apply takes a Boundary"):
        Hooks(apply=print)
