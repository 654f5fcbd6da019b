// Outputs and grants: values that infra passes on and cannot look into.
import type { Grant, OutputValue } from "@notation/aws/core";
import { inspect } from "node:util";
import { describe, Mistake } from "./problems.ts";
import { callSite } from "./sites.ts";
import { capture, type Later, meaningOf, withMeaning } from "./values.ts";

/** A construct, which for a stand-in's function is known only after linking. */
export interface Owner {
  readonly label: string;
  id(): string | undefined;
}

class Output {
  readonly #label: string;

  constructor(label: string) {
    this.#label = label;
  }

  [inspect.custom](): string {
    return `[output ${this.#label}]`;
  }

  static {
    const stringMembers = Object.getOwnPropertyNames(String.prototype);
    for (const member of [...stringMembers, Symbol.toPrimitive, "toJSON"]) {
      if (member === "constructor") continue;
      Object.defineProperty(Output.prototype, member, {
        get(this: Output) {
          throw new Mistake(
            `${this.#label} isn't known yet: it is an output, which has no value until it is ` +
              "deployed, and it was used as a string while infra was being evaluated",
            "pass it on as it is, or build a string from it with concat`...${output}...` " +
              "from @notation/aws/core",
          );
        },
      });
    }
  }
}

export function outputValue(label: string, encode: Later, mayBeFalsy = false): OutputValue<string> {
  const meaning = { label: `the output ${label}`, isOutput: true, mayBeFalsy, encode };
  return withMeaning(new Output(label), meaning) as unknown as OutputValue<string>;
}

/** An evaluated module passes a value through this where it compares it with a literal. */
export function compared<T>(value: T): T {
  const meaning = meaningOf(value);
  if (!meaning?.isOutput) return value;
  throw new Mistake(
    `${meaning.label} isn't known yet, so it cannot decide anything while infra is being evaluated`,
    "one build deploys everywhere: give the setting as byEnvironment({ prod: ..., default: ... })",
  );
}

/** Likewise where it tests one for truth. Code may rightly ask whether it was given an output. */
export const tested = <T>(value: T): T => (meaningOf(value)?.mayBeFalsy ? compared(value) : value);

export function outputOf(owner: Owner, name: string): OutputValue<string> {
  return outputValue(`${owner.label}.${name}`, () => {
    const construct = owner.id();
    return construct === undefined ? undefined : { $output: { construct, name } };
  });
}

export function outputsOf<const Name extends string>(
  owner: Owner,
  names: readonly Name[],
): Record<Name, OutputValue<string>> {
  const entries = names.map((name) => [name, outputOf(owner, name)]);
  return Object.fromEntries(entries);
}

export function grantOn(owner: Owner, actions: readonly string[], given?: unknown): Grant {
  if (!Array.isArray(actions)) {
    throw new Mistake(
      `grant() takes a list of actions, but got ${describe(actions)}`,
      "put the action in brackets: grant([action])",
    );
  }
  const captured = capture(actions, "actions", callSite());
  const later = given === undefined ? undefined : capture(given, "options", callSite());
  const encode = () => {
    const [construct, actions, options] = [owner.id(), captured(), later?.()];
    if (construct === undefined || !actions || (later && options === undefined)) return undefined;
    return { $grant: { construct, actions, ...(options !== undefined && { options }) } };
  };
  return withMeaning({} as Grant, { label: `a grant on ${owner.label}`, encode });
}
