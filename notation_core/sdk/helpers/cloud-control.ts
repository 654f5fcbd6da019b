import type * as Public from "@notation/aws/cloud-control";
import { asConstruct, declare } from "../evaluation/constructs.ts";
import { outputOf } from "../evaluation/outputs.ts";
import { Mistake } from "../evaluation/problems.ts";
import { resourceTypes } from "../evaluation/resource-types.ts";
import { isRecord, labelOf } from "../evaluation/values.ts";

const EXAMPLE = 'write resource("AWS::CloudWatch::Alarm", { id, properties })';

export const resource = ((type: string, settings: unknown) => {
  const known = resourceTypes.get(type);
  if (!known) {
    const message = `resource() takes the name of a type, written as one string, but got ${labelOf(type)}`;
    throw new Mistake(message, EXAMPLE);
  }
  if (!known.outputs) throw new Mistake(known.refusal!, known.help!);
  if (!isRecord(settings) || "type" in settings) {
    throw new Mistake("after the type, resource() takes id, properties, retain and renamedFrom", EXAMPLE);
  }
  const owner = declare("resource", "aws/resource", { ...settings, type });
  const members = {};
  for (const name of [...known.outputs, "id", "identifier"]) {
    const steps = name.split(".");
    const last = steps.pop()!;
    let holder: Record<string, unknown> = members;
    for (const step of steps) holder = (holder[step] ??= {}) as Record<string, unknown>;
    holder[last] = outputOf(owner, name);
  }
  return asConstruct(owner, members);
}) as unknown as typeof Public.resource;
