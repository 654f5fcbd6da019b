"""Apps that import each other, under Pants. tests/aws/test_imports.py has the deploys' rules."""

import json
import subprocess

import boto3
import pytest

from notation_core.cli import main
from support.aws_cloud import moto_server
from support.compiled_app import ESBUILD, TSC

# The two apps give one spelling, "../infra/data", to different modules.
OWNER = {
    "infra/data.ts": """
        import { concat } from "@notation/aws/core";
        import { queue } from "@notation/aws/sqs";
        import { kept } from "../../shared/kept";

        export interface Job { size: number }
        export const jobs = queue({ id: "jobs", fifo: true });
        export const nested = {
          address: concat`${jobs.url}/x`,
          mayPurge: jobs.grant(["PurgeQueue"]),
        };
        export const limits = { sizes: [1, 2], timeout: 7, big: 10n };
        export const another = (id: string) => queue({ id });
        export const ownKept = kept;
        export default jobs;
    """,
    "infra/wiring.ts": """
        import { api } from "@notation/aws/api-gateway";
        import { work } from "../runtime/work" with { type: "runtime" };
        import { jobs } from "./data";

        jobs.consume(work);
        export const worker = work.function;
        export const web = api({ name: "web" });
    """,
    "runtime/work.ts": """
        import { lambda } from "@notation/aws/lambda" with { type: "infra" };
        import { jobs } from "../infra/data" with { type: "infra" };

        const { handle } = lambda({ id: "work" });
        export const work = handle.queueMessage(() => console.log("first", jobs.url));
    """,
}
USER = {
    "infra/data.ts": """
        import { kept } from "../../shared/kept";
        import "../runtime/send" with { type: "runtime" };

        export const own = kept;
    """,
    "runtime/send.ts": """
        import { lambda } from "@notation/aws/lambda" with { type: "infra" };
        import { jobs, limits, nested } from "../../owner/infra/data" with { type: "infra" };
        import { worker } from "../../owner/infra/wiring" with { type: "infra" };
        import { own } from "../infra/data" with { type: "infra" };

        const { handle } = lambda({
          id: "send",
          timeout: limits.timeout + limits.sizes.length + Number(limits.big),
          grants: [jobs.grant(["SendMessage"]), nested.mayPurge, worker.grantInvoke()],
        });
        export const send = handle.event(() => [jobs.url, nested.address, worker.name, own.url]);
    """,
    "runtime/send.test.ts": """
        import assert from "node:assert/strict";
        import { setOutputs } from "@notation/aws/testing";
        import { send } from "./send";

        setOutputs({
          "../owner/infra/data#jobs.url": "a",
          "../owner/infra/data#nested.address": "b",
          "../owner/infra/wiring#worker.name": "c",
          "infra/data#own.url": "d",
        });
        assert.deepEqual(await send({}), ["a", "b", "c", "d"]);
    """,
}
SHARED = {
    "BUILD": 'files(sources=["*.ts"])',
    "kept.ts": """
        import { queue } from "@notation/aws/sqs";
        export const kept = queue({ id: "kept" });
    """,
}


@pytest.fixture
def repo(pants_repo):
    # Pants would take `borrower` first.
    pants_repo.write_app("owner", OWNER)
    pants_repo.write_app("borrower", USER)
    pants_repo.write(SHARED, under="shared")
    return pants_repo


@pytest.fixture
def cloud(monkeypatch):
    with moto_server() as url:
        monkeypatch.setenv("AWS_ENDPOINT_URL", url)
        yield boto3.Session()


def queues(cloud, env):
    urls = cloud.client("sqs").list_queues().get("QueueUrls", ())
    return {url.rpartition("/")[2]: url for url in urls if f"-{env}-" in url}


def test_an_import_is_the_deployed_construct_and_apps_deploy_in_order(repo, cloud):
    alone = repo.fail("run", "borrower:app", "--", "deploy", "--yes", "--env=both").stderr
    assert "borrower/runtime/send.ts:6:20: owner.jobs: this state has nothing for owner" in alone
    assert queues(cloud, "both") == {}
    assert (
        "Other apps must be deployed first" in repo.run("run", "borrower:app", "--", "plan").stdout
    )

    repo.run("experimental-deploy", "::", "--", "--yes", "--env=both")

    made = queues(cloud, "both")
    assert sorted(made) == ["borrower-both-kept", "owner-both-jobs.fifo", "owner-both-kept"]
    function = cloud.client("lambda").get_function_configuration(FunctionName="borrower-both-send")
    assert function["Timeout"] == 19
    assert json.loads(function["Environment"]["Variables"]["NOTATION_RUNTIME"])["outputs"] == {
        "../owner/infra/data#jobs.url": made["owner-both-jobs.fifo"],
        "../owner/infra/data#nested.address": made["owner-both-jobs.fifo"] + "/x",
        "../owner/infra/wiring#worker.name": "owner-both-work",
        "infra/data#own.url": made["borrower-both-kept"],
    }
    outputs = repo.run("run", "borrower:app", "--", "outputs", "--json", "--env=both").stdout
    assert {key.partition("#")[0] for key in json.loads(outputs)} == {"infra/data"}


def test_an_app_is_not_deployed_after_one_that_it_imports_has_failed(repo, cloud):
    repo.run("experimental-deploy", "::", "--", "--yes", "--env=halt")
    repo.edit("owner/infra/data.ts", "export default", 'queue({ id: "taken" });\nexport default')
    repo.edit("borrower/runtime/send.ts", "limits.timeout", "1")
    cloud.client("sqs").create_queue(QueueName="owner-halt-taken")

    def timeout():
        function = cloud.client("lambda").get_function(FunctionName="borrower-halt-send")
        return function["Configuration"]["Timeout"]

    stopped = repo.fail("experimental-deploy", "::", "--", "--yes", "--env=halt")
    assert "this app imports owner, whose deploy did not finish" in stopped.stderr
    assert timeout() == 19

    repo.run("experimental-deploy", "borrower:app", "--", "--yes", "--env=halt")
    assert timeout() == 13


def test_a_handlers_edit_rebuilds_nothing_in_the_other_app(repo):
    repo.run("package", "::")
    repo.edit("owner/runtime/work.ts", "first", "second")
    assert repo.run("package", "::").ran() == ["Bundle owner:app#work"]
    repo.edit("borrower/runtime/send.ts", "own.url]", "own.url, 1]")
    assert repo.run("package", "::").ran() == ["Bundle borrower:app#send"]


def test_a_change_to_an_imported_module_selects_and_checks_the_importer(repo):
    repo.git("init", "--quiet")
    repo.git("add", ".")
    repo.git("commit", "--quiet", "--message=Start")
    assert "warning" not in repo.run("check", "test", "package", "::").output

    repo.edit("owner/infra/data.ts", "const limits", "const bounds")
    changed = ("--changed-since=HEAD", "--changed-dependents=transitive")
    assert "borrower:app#_assembly" in repo.run(*changed, "list").stdout.split()
    failed = repo.fail(*changed, "package").stderr
    assert "borrower/runtime/send.ts:2:16" in failed
    assert "owner/infra/data.ts does not export a value named limits" in failed


def test_imports_are_typed(repo):
    repo.edit("borrower/runtime/send.ts", "worker.name", "worker.nam")
    errors = repo.fail("check", "borrower::").output
    assert "borrower/runtime/send.ts:11:74" in errors and "'nam'" in errors
    assert "owner/runtime" not in errors


def test_types_and_tests_work_without_pants(repo, monkeypatch, capsys):
    repo.edit("borrower/runtime/send.ts", '"../infra/data"', '"../infra/data.js"')
    repo.run("notation-types", "::")
    written = repo.read("borrower/notation-env.d.ts")
    checked = subprocess.run([TSC, "-p", "borrower"], cwd=repo.root, capture_output=True, text=True)
    assert checked.stdout == ""

    repo.write({"borrower/notation-env.d.ts": None})
    assert main(["types", str(repo.root / "borrower")]) == 0
    assert repo.read("borrower/notation-env.d.ts") == written
    monkeypatch.setenv("NOTATION_ESBUILD", ESBUILD)
    assert main(["test-modules", str(repo.root / "borrower/runtime/send.test.ts")]) == 0
    assert "../owner/infra/data#jobs" in capsys.readouterr().out


def test_a_cycle_is_refused_at_its_imports_and_either_half_builds(repo):
    back = 'import { own } from "../../borrower/infra/data";\nexport const theirs = own.url;'
    repo.run("package", "::")
    repo.write({"owner/infra/back.ts": back})
    assert "owner:app#_assembly" in repo.run("list", "::").stdout
    failed = repo.fail("experimental-deploy", "::", "--", "--yes").stderr
    assert "borrower:app -> owner:app -> borrower:app" in failed
    assert "owner/infra/back.ts:1:" in failed and "borrower/runtime/send.ts:2:" in failed

    repo.write({"borrower/runtime": None})
    repo.edit("borrower/infra/data.ts", 'import "../runtime/send"', "//")
    repo.run("package", "::")


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ('data.another("x");', "another, from owner/infra/data.ts, is a function"),
        ('route(web, "GET", "/", own.handler());', "owner.web is another app's"),
        ("data.jobs.consume(own.handler(), { batchWindow: 5 });", "owner.jobs is a FIFO queue"),
        (
            "data.default.consume(own.handler(), { filters: [{ body: ['a'] }] });",
            "would delete messages that owner consumes",
        ),
    ],
)
def test_a_misuse_is_explained_at_its_line(repo, code, message):
    misuse = f"""
        import {{ route }} from "@notation/aws/api-gateway";
        import {{ lambda }} from "@notation/aws/lambda";
        import * as data from "../../owner/infra/data";
        import {{ web }} from "../../owner/infra/wiring";
        const own = lambda({{ id: "own", code: {{ type: "s3", bucket: "b", key: "k" }} }});
        {code}
    """
    repo.write({"borrower/infra/misuse.ts": misuse})
    failed = repo.fail("package", "borrower::").stderr
    assert "borrower/infra/misuse.ts:6:" in failed and message in failed


def test_a_mistake_in_the_imported_app_is_shown_with_the_import(repo):
    repo.edit("owner/infra/wiring.ts", "jobs.consume(work);", 'throw new Error("no");')
    failed = repo.fail("package", "borrower::").stderr
    assert "owner/infra/wiring.ts:5:7" in failed
    assert "borrower/runtime/send.ts:2:" in failed and "owner:app, which has mistakes" in failed


def test_a_construct_keeps_its_owner_through_a_third_app(repo):
    repo.write_app("third", {"infra/on.ts": 'export { jobs } from "../../borrower/infra/on";'})
    repo.write({"borrower/infra/on.ts": 'export { jobs } from "../../owner/infra/data";'})
    repo.run("package", "third::")
    resources = json.loads(repo.read("dist/third/assembly.json"))["resources"]
    assert {each["id"]: each["config"].get("stack") for each in resources} == {
        "owner.jobs-existing": None,
        "owner.jobs-output-arn": "owner",
    }

    repo.write({"third/BUILD": 'notation_app(name="app", stack="owner")'})
    assert "both have the stack owner" in repo.fail("package", "third::").stderr


def test_an_app_that_holds_another_depends_on_what_that_ones_infra_imports(pants_repo):
    inner = {
        "infra/data.ts": """
            import { queue } from "@notation/aws/sqs";
            import { id } from "../name";
            export const jobs = queue({ id });
        """,
        "name.ts": 'export const id = "jobs";',
    }
    pants_repo.write_app("outer/inner", inner)
    pants_repo.write_app("outer", {"infra/on.ts": 'export * from "../inner/infra/data";'})
    needed = pants_repo.run("dependencies", "--transitive", "outer:app#_assembly").stdout.split()
    assert "outer/inner/name.ts:app" in needed


def test_tailor_finds_an_app_that_another_imports(repo):
    repo.write({"owner/BUILD": None, "borrower/BUILD": None})
    repo.run("tailor", "::")
    assert all("notation_app" in repo.read(f"{app}/BUILD") for app in ("owner", "borrower"))
