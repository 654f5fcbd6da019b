import type * as Public from "@notation/aws/dynamodb";
import { asConstruct, declare, factory } from "../evaluation/constructs.ts";
import { grantOn, outputsOf } from "../evaluation/outputs.ts";

export const table: typeof Public.table = factory((settings: unknown) => {
  const owner = declare("table", "aws/table", settings);
  return asConstruct(owner, {
    ...outputsOf(owner, ["name", "arn", "id"]),
    grant: (actions: readonly string[]) => grantOn(owner, actions),
  });
});
