import type * as Public from "@notation/aws/event-bridge";
import { asConstruct, declare, factory } from "../evaluation/constructs.ts";
import { wired } from "../evaluation/handlers.ts";
import { outputsOf } from "../evaluation/outputs.ts";
import { Mistake } from "../evaluation/problems.ts";
import { isRecord } from "../evaluation/values.ts";

export const schedule: typeof Public.schedule = factory((given: unknown) => {
  const settings = isRecord(given)
    ? { ...given, handler: wired(given.handler, "schedule()", ["eventBridgeScheduledEvent"]) }
    : given;
  const owner = declare("schedule", "aws/schedule", settings, "name");
  return asConstruct(owner, outputsOf(owner, ["arn", "name", "id"]));
});

export const rate: typeof Public.rate = (value, unit) => ({ rate: { value, unit } });

export const cron: typeof Public.cron = (expression) => ({ cron: expression });

export const once: typeof Public.once = (time) => {
  if (!(time instanceof Date)) return { once: time };
  if (Number.isNaN(time.getTime())) {
    throw new Mistake("once() got an invalid Date", 'write once("2030-01-01T09:00:00Z")');
  }
  return { once: time.toISOString() };
};
