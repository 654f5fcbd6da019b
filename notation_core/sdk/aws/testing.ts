import type * as Public from "@notation/aws/testing";
import { testOutputs } from "../runtime/test-read.ts";

export const setOutputs: typeof Public.setOutputs = (outputs) => {
  for (const key of Object.keys(outputs)) {
    if (!/.#./.test(key)) {
      throw new Error(
        `${JSON.stringify(key)} is not an output key. A key is the module's path from the app, ` +
          'with no extension, then "#" and the export: "infra/orders#orderQueue.url".',
      );
    }
  }
  for (const [key, value] of Object.entries(outputs)) {
    for (const old of testOutputs.keys()) {
      if (old.startsWith(`${key}.`) || key.startsWith(`${old}.`)) testOutputs.delete(old);
    }
    store(key, value);
  }
};

export const resetOutputs: typeof Public.resetOutputs = () => testOutputs.clear();

/** Stores an object member by member, so that a read of a member that it lacks is an unset read. */
function store(key: string, value: unknown): void {
  testOutputs.delete(key);
  const isRecord = Object.prototype.toString.call(value) === "[object Object]";
  const members = isRecord ? Object.entries(value as object) : [];
  for (const [name, member] of members) store(`${key}.${name}`, member);
  if (members.length === 0 && value !== undefined) testOutputs.set(key, value);
}
