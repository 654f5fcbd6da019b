"""A mistake in an app locks no one out of what is deployed."""

import json

from support.aws_cloud import moto_server

INFRA = """
import { concat, deployment } from "@notation/aws/core";
import { queue } from "@notation/aws/sqs";
export const jobs = queue({ id: "jobs" });
export const where = concat`${deployment.region}/${jobs.id}`;
"""


def test_state_commands_work_and_a_deploy_does_not(pants_repo):
    with moto_server() as url:

        def notation(*arguments, run=pants_repo.run):
            return run(
                "run", "shop:app", "--", *arguments, "--env=broken", env={"AWS_ENDPOINT_URL": url}
            )

        pants_repo.write_app("shop", {"infra/main.ts": INFRA})
        notation("deploy", "--yes")
        outputs = json.loads(notation("outputs", "--json").stdout)
        assert outputs["infra/main#where"] == "us-east-1/jobs"

        pants_repo.write({"shop/infra/main.ts": INFRA + "const = ;"})
        shown = notation("outputs", "--json")
        assert json.loads(shown.stdout) == outputs
        assert "shop/infra/main.ts:" in shown.output and "goes by state alone" in shown.output
        assert notation("state").stdout.split() == ["jobs", "aws/sqs/Queue"]
        assert "is not locked" in notation("unlock").stdout
        assert "has mistakes" in notation("deploy", "--yes", run=pants_repo.fail).output
        assert "Destroyed" in notation("destroy", "--yes", "--allow-data-loss").stdout
        assert "State has nothing" in notation("state").stdout
