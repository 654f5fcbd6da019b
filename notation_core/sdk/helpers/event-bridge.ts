import type * as Public from "@notation/aws/event-bridge";
import { Mistake } from "../evaluation/problems.ts";

export const rate: typeof Public.rate = (value, unit) => ({ rate: { value, unit } });

export const cron: typeof Public.cron = (expression) => ({ cron: expression });

export const once: typeof Public.once = (time) => {
  if (!(time instanceof Date)) return { once: time };
  if (Number.isNaN(time.getTime())) {
    throw new Mistake("once() got an invalid Date", 'write once("2030-01-01T09:00:00Z")');
  }
  return { once: time.toISOString() };
};
