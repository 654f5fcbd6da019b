import type * as Public from "@notation/aws/s3";
import { asConstruct, declare, factory } from "../evaluation/constructs.ts";
import { grantOn, outputsOf } from "../evaluation/outputs.ts";

export const bucket: typeof Public.bucket = factory((settings: unknown) => {
  const owner = declare("bucket", "aws/bucket", settings);
  return asConstruct(owner, {
    ...outputsOf(owner, ["name", "arn", "id"]),
    grant: (actions: readonly string[]) => grantOn(owner, actions),
  });
});
