"""`resource()` under Pants: its types, its outputs and its refusals."""

import json

from notation_core.cli import main

APP = {
    "infra/main.ts": """
        import { resource } from "@notation/aws/cloud-control";
        import { byEnvironment } from "@notation/aws/core";
        import { topic } from "@notation/aws/sns";
        import "../runtime/ask" with { type: "runtime" };

        export const cache = resource("AWS::ElastiCache::ServerlessCache", {
          id: "cache",
          properties: { ServerlessCacheName: "c", Engine: "valkey" },
        });
        export const alarm = resource("AWS::CloudWatch::Alarm", {
          id: "alarm",
          properties: {
            AlarmActions: [topic({ id: "pager" }).arn],
            AlarmDescription: cache.Endpoint.Address,
            EvaluationPeriods: byEnvironment({ prod: 3, default: 1 }),
            Statistic: "Sum",
            MetricName: "Errors",
          },
        });
    """,
    "runtime/ask.ts": """
        import { lambda } from "@notation/aws/lambda" with { type: "infra" };
        import { alarm, cache } from "../infra/main" with { type: "infra" };

        const { handle } = lambda({ id: "ask" });
        export const run = handle.event(() => [cache.Endpoint.Address.trim(), alarm.Arn.length]);
    """,
}


def test_only_the_types_in_use_are_declared_and_handlers_read_their_outputs(pants_repo):
    pants_repo.write_app("any", APP)
    pants_repo.run("check", "package", "notation-types", "::")
    reads = json.loads(pants_repo.read("dist/any/assembly.json"))["functions"]["ask"]["reads"]
    assert reads == ["infra/main#alarm.Arn", "infra/main#cache.Endpoint.Address"]
    written = pants_repo.read("any/notation-env.d.ts")
    assert written.count("namespace AWS_") == 2

    pants_repo.write({"any/notation-env.d.ts": None})
    assert main(["types", str(pants_repo.root / "any")]) == 0
    assert pants_repo.read("any/notation-env.d.ts") == written

    pants_repo.edit("any/runtime/ask.ts", "Arn.length", "Arn.length + 1")
    assert pants_repo.run("package", "::").ran() == ["Bundle any:app#ask"]


def test_the_editor_and_the_build_both_refuse_a_wrong_property(pants_repo):
    pants_repo.write_app("any", APP)
    pants_repo.edit("any/infra/main.ts", '"Sum"', '"Total"')
    pants_repo.edit("any/infra/main.ts", "Engine:", "Motor:")
    pants_repo.edit("any/runtime/ask.ts", "alarm.Arn", "alarm.Ar")
    checked = pants_repo.fail("check", "::").output
    assert all(place in checked for place in ("main.ts:8:", "main.ts:16:", "ask.ts:5:"))
    built = pants_repo.fail("package", "::").output
    assert "properties has no Motor" in built and 'Statistic cannot be "Total"' in built


def test_a_type_that_cannot_be_used_is_refused_at_its_line(pants_repo):
    refusals = {
        '"AWS::SQS::QueuePolicy"': "Cloud Control cannot manage AWS::SQS::QueuePolicy",
        '"AWS::SQS::Qeue"': "did you mean AWS::SQS::Queue?",
        '"AWS::SNS::" + "Topic"': "written as one string",
    }
    start = 'import { resource } from "@notation/aws/cloud-control";\n'
    files = {
        f"infra/{index}.ts": f'{start}resource({type}, {{ id: "a{index}" }});'
        for index, type in enumerate(refusals)
    }
    pants_repo.write_app("any", files)
    failed = pants_repo.fail("package", "::").output
    for index, message in enumerate(refusals.values()):
        assert f"any/infra/{index}.ts:2:1" in failed and message in failed
