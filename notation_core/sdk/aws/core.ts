import type * as Public from "@notation/aws/core";
import { factory } from "../evaluation/constructs.ts";
import { constructFactory } from "../evaluation/factories.ts";
import { outputValue } from "../evaluation/outputs.ts";
import { Mistake } from "../evaluation/problems.ts";
import { allDefined, labelOf, type Later, meaningOf } from "../evaluation/values.ts";

export const concat: typeof Public.concat = factory((...given: unknown[]) => {
  const [first, ...rest] = given;
  const isTemplate = Array.isArray(first) && "raw" in first;
  const parts: unknown[] = isTemplate
    ? first.flatMap((text, index) => (index < rest.length ? [text, rest[index]] : [text]))
    : given;
  const captured = parts.filter((part) => part !== "").map(capturePart);
  return outputValue("concat(...)", () => {
    const encoded = captured.map((part) => part());
    return allDefined(encoded) ? { $concat: encoded } : undefined;
  });
});

function capturePart(part: unknown): Later {
  if (typeof part === "string" || Number.isFinite(part)) return () => String(part);
  const meaning = meaningOf(part);
  if (meaning?.isOutput) return () => meaning.encode(null);
  throw new Mistake(
    `concat cannot join ${labelOf(part)}`,
    "its parts are strings, numbers and outputs, such as queue.url",
  );
}

export const env: typeof Public.env = factory((name: string) => {
  if (typeof name !== "string" || name === "") {
    const message = `env() takes the name of a variable, but got ${labelOf(name)}`;
    throw new Mistake(message, 'write env("API_KEY")');
  }
  return outputValue(`env(${JSON.stringify(name)})`, () => ({ $env: name }));
});

export const defineConstruct = ((type: string, outputs: readonly string[]) => {
  const areNames = Array.isArray(outputs) && outputs.every((name) => typeof name === "string");
  if (typeof type !== "string" || !areNames) {
    throw new Mistake(
      "defineConstruct() takes a resource type and the names of its outputs",
      'write defineConstruct("acme/topic", ["arn"])',
    );
  }
  return constructFactory({ call: type, type, namedBy: "id", outputs });
}) as typeof Public.defineConstruct;
