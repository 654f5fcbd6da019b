import type * as Public from "@notation/aws/core";
import { factory } from "../evaluation/constructs.ts";
import { constructFactory } from "../evaluation/factories.ts";
import { outputValue } from "../evaluation/outputs.ts";
import { Mistake, report } from "../evaluation/problems.ts";
import { callSite, type Site } from "../evaluation/sites.ts";
import { allDefined, capture, isRecord, labelOf, type Later, meaningOf } from "../evaluation/values.ts";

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

const variables = new Map<string, { sensitive: boolean; site: Site | null }>();

export const env: typeof Public.env = factory((name: string, options: unknown = {}) => {
  if (typeof name !== "string" || name === "") {
    const message = `env() takes the name of a variable, but got ${labelOf(name)}`;
    throw new Mistake(message, 'write env("API_KEY")');
  }
  // `names.map(env)` passes an index.
  const { sensitive = true, ...others } = isRecord(options) ? options : {};
  if (typeof sensitive !== "boolean" || Object.keys(others).length > 0) {
    throw new Mistake("env() has one option", `write env("${name}", { sensitive: false })`);
  }
  const first = variables.get(name) ?? { sensitive, site: callSite() };
  variables.set(name, first);
  if (first.sensitive !== sensitive) {
    const note = { message: "it is also read here", site: first.site };
    report(`${name} is sensitive in one place only`, callSite(), "give both the same option", [note]);
  }
  return outputValue(`env(${JSON.stringify(name)})`, () => ({ [sensitive ? "$env" : "$plainEnv"]: name }));
});

export const byEnvironment = ((branches: unknown) => {
  const example = "write byEnvironment({ prod: 1024, default: 128 })";
  if (!isRecord(branches)) {
    throw new Mistake(`byEnvironment() takes an object, but got ${labelOf(branches)}`, example);
  }
  if (!Object.hasOwn(branches, "default")) {
    const help = `${example}. With default: undefined, other environments leave the setting out`;
    throw new Mistake("byEnvironment() needs a default", help);
  }
  const entries = Object.entries(branches).map(([key, value]): Later => {
    if (!/^[^\s\0]+$/.test(key)) {
      throw new Mistake(`no environment or stage can be named ${JSON.stringify(key)}`, example);
    }
    if (value === undefined) return () => [key];
    const captured = capture(value, `byEnvironment.${key}`, callSite());
    return () => {
      const branch = [key, captured()];
      return allDefined(branch) ? branch : undefined;
    };
  });
  const encode = () => {
    const encoded = entries.map((entry) => entry());
    return allDefined(encoded) ? { $byEnvironment: encoded } : undefined;
  };
  const mayBeFalsy = Object.values(branches).some((value) => !value || meaningOf(value)?.mayBeFalsy);
  return outputValue("byEnvironment(...)", encode, mayBeFalsy);
}) as unknown as typeof Public.byEnvironment;

const settled = (name: string, key = name) =>
  outputValue(`deployment.${name}`, () => ({ $deployment: key }));

export const deployment: typeof Public.deployment = Object.freeze({
  environment: settled("environment"),
  stage: settled("stage"),
  account: settled("account", "aws.account"),
  region: settled("region", "aws.region"),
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
