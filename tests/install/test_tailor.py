from support.hello_app import HELLO_APP

APP_BUILD = 'notation_app(\n    name="app",\n)\n'
QUEUE = 'import { queue } from "@notation/aws/sqs";\nexport const jobs = queue({ id: "jobs" });\n'


def build_files(repo):
    found = (path.relative_to(repo.root).as_posix() for path in repo.root.rglob("BUILD"))
    return {path: repo.read(path) for path in found if not path.startswith(".")}


def test_adds_apps_and_only_apps(pants_repo):
    pants_repo.write(HELLO_APP, under="services/shop")
    pants_repo.write(
        {
            "infra/jobs/infra/queues/main.ts": QUEUE,
            "cdk/infra/stack.ts": 'import { Stack } from "aws-cdk-lib";',
            "tested/infra/notes.md": '"@notation/aws/sqs"',
            "elsewhere/BUILD": 'notation_app(name="mine", infra=["src/infra/*"])',
            "elsewhere/src/infra/main.ts": QUEUE,
        }
    )

    pants_repo.run("tailor", "::")

    assert build_files(pants_repo) == {
        "services/shop/BUILD": APP_BUILD,
        "infra/jobs/BUILD": APP_BUILD,
        "elsewhere/BUILD": 'notation_app(name="mine", infra=["src/infra/*"])',
    }
    assert "services/shop:app#greeter" in pants_repo.run("list", "services::").stdout


def test_gives_imported_files_an_owner_in_the_same_run(pants_repo):
    pants_repo.write(
        {
            "shop/infra/main.ts": """
                import "@notation/aws/sqs";
                import "../../patterns/infra/jobs";
                import "../../libs/money";
                import "../../owned/a";
            """,
            "patterns/infra/jobs.ts": QUEUE,
            "libs/money.ts": """
                import rates from "./[rates].json" with { type: "json" };
                export const euro = rates.euro;
            """,
            "libs/[rates].json": '{"euro": 1}',
            "unused/a.ts": "",
            "owned/a.ts": "",
            "owned/BUILD": 'files(sources=["a.ts"])',
        }
    )

    pants_repo.run("tailor", "::")

    assert sorted(build_files(pants_repo)) == [
        "libs/BUILD",
        "owned/BUILD",
        "patterns/infra/BUILD",
        "shop/BUILD",
    ]
    assert pants_repo.read("owned/BUILD") == 'files(sources=["a.ts"])'
    assert pants_repo.run("tailor", "--check", "::").stdout == ""
    assert "no target owns" not in pants_repo.run("package", "shop::").stderr
    assert "shop/infra/main.ts:../app" in pants_repo.run("dependents", "libs/money.ts").stdout


def test_stays_within_the_folders_asked_for(pants_repo):
    pants_repo.write(
        {
            "one/infra/main.ts": QUEUE + 'import "../../libs/a";',
            "two/infra/main.ts": QUEUE,
            "libs/a.ts": "",
        }
    )

    pants_repo.run("tailor", "one::")

    assert build_files(pants_repo) == {"one/BUILD": APP_BUILD}


def test_a_broken_app_still_gets_its_target(pants_repo):
    pants_repo.write({"shop/infra/main.ts": QUEUE + 'import "./missing"; const = ;'})

    pants_repo.run("tailor", "::")

    assert build_files(pants_repo) == {"shop/BUILD": APP_BUILD}
