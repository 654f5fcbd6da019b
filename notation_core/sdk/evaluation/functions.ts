// The members that every function has, whether infra holds the function or a stand-in for it.
import type { LambdaFunction } from "@notation/aws/lambda";
import { grantOn, type Owner, outputsOf } from "./outputs.ts";

/** From each result of `lambda()` to its construct. */
export const declaredFunctions = new WeakMap<object, Owner>();

export function functionMembers(owner: Owner): LambdaFunction {
  return {
    ...outputsOf(owner, ["id", "name", "arn", "logGroupName"]),
    grantInvoke: () => grantOn(owner, ["InvokeFunction"]),
  };
}
