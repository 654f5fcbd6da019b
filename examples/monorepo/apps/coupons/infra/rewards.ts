import { resource } from "@notation/aws/cloud-control";
import { lambda } from "@notation/aws/lambda";
import { coupons, purchases } from "./data";

const reward = lambda({
  id: "reward",
  runtime: "python3.13",
  code: { type: "target", address: "./reward" },
  environment: { TABLE: coupons.name },
  grants: [coupons.grant(["PutItem"])],
});

purchases.consume(reward.handler());

export const failures = resource("AWS::CloudWatch::Alarm", {
  id: "failures",
  properties: {
    AlarmDescription: "Customers are not getting their coupons.",
    Namespace: "AWS/Lambda",
    MetricName: "Errors",
    Dimensions: [{ Name: "FunctionName", Value: reward.name }],
    Statistic: "Sum",
    Period: 300,
    EvaluationPeriods: 1,
    Threshold: 0,
    ComparisonOperator: "GreaterThanThreshold",
    TreatMissingData: "notBreaching",
  },
});
