import boto3
import pytest

from support.aws_cloud import moto_server

JOBS_APP = {
    "infra/jobs.ts": """
        import { queue } from "@notation/aws/sqs";
        export const jobs = queue({ id: "jobs" });
    """
}


@pytest.fixture
def cloud(monkeypatch):
    with moto_server() as url:
        monkeypatch.setenv("AWS_ENDPOINT_URL", url)
        yield


def queue_names(stack):
    urls = boto3.Session().client("sqs").list_queues(QueueNamePrefix=stack).get("QueueUrls", [])
    return sorted(url.rpartition("/")[2] for url in urls)


def test_deploys_each_app_with_the_arguments_given(pants_repo, cloud):
    pants_repo.write_app("goal-a", JOBS_APP)
    pants_repo.write_app("goal-b", JOBS_APP)

    pants_repo.fail("experimental-deploy", "::")
    assert queue_names("goal-") == [], "nobody agreed to it"

    pants_repo.run("experimental-deploy", "::", "--", "--yes", "--env", "stage")
    assert queue_names("goal-") == ["goal-a-stage-jobs", "goal-b-stage-jobs"]


def test_an_error_from_aws_starts_at_the_line_that_declares_the_resource(pants_repo, cloud):
    pants_repo.write_app("taken", JOBS_APP)
    boto3.Session().client("sqs").create_queue(QueueName="taken-dev-jobs")

    result = pants_repo.fail("run", "taken:app", "--", "deploy", "--yes")

    assert "taken/infra/jobs.ts:2:21: jobs (aws/sqs/Queue)" in result.stderr


def test_a_dry_run_only_plans(pants_repo, cloud):
    if pants_repo.run("--version").stdout.startswith("2.17."):
        pytest.skip("Pants 2.17 has no --dry-run")
    pants_repo.write_app("dry", JOBS_APP)

    result = pants_repo.run("experimental-deploy", "--dry-run", "::", "--", "-y", "--fail-fast")

    assert "jobs" in result.stdout
    assert queue_names("dry-") == []
