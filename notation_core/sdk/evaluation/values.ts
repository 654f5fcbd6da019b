// Settings as JSON. They are copied at the call, and the references in them resolve at the end.
import { describe, report } from "./problems.ts";
import type { Site } from "./sites.ts";

export type Json = null | boolean | number | string | Json[] | { [name: string]: Json };

/** Gives a value's JSON once stand-ins are linked, or undefined after a mistake was reported. */
export type Later = () => Json | undefined;

/** What the SDK knows about an object that it gave to the user's code. */
export interface Meaning {
  /** For messages, such as "the output orders.url". */
  readonly label: string;
  readonly isOutput?: boolean;
  /** Of an output: whether testing it for truth could give the wrong answer. */
  readonly mayBeFalsy?: boolean;
  /** Whether it is a handler that the construct is there to wire. */
  readonly isWiring?: boolean;
  /** `site` is the call that the object was passed to. */
  encode(site: Site | null): Json | undefined;
  /** The object that stands for this one in an infra module's exports. */
  exported?(): unknown;
  /** The ID, if the object is a construct. */
  readonly constructId?: string | undefined;
}

const MAX_DEPTH = 64;
const meanings = new WeakMap<object, Meaning>();

export function withMeaning<T extends object>(value: T, meaning: Meaning): T {
  meanings.set(value, meaning);
  return value;
}

export const meaningOf = (value: unknown): Meaning | undefined => meanings.get(value as object);

export const labelOf = (value: unknown): string => meaningOf(value)?.label ?? describe(value);

export const isRecord = (value: unknown): value is Record<string, unknown> =>
  !meaningOf(value) && Object.prototype.toString.call(value) === "[object Object]";

export const allDefined = (items: (Json | undefined)[]): items is Json[] =>
  !items.includes(undefined);

/** Copies `value`, which the user calls `name`, so that later changes to it have no effect. */
export function capture(
  value: unknown,
  name: string,
  site: Site | null,
  holders: readonly unknown[] = [],
): Later {
  const refuse = (what: string, help: string): Later => {
    report(`the setting ${name} ${what}`, site, help);
    return () => undefined;
  };
  const inner = (item: unknown, step: string) =>
    capture(item, name + step, site, [...holders, value]);

  const meaning = meaningOf(value);
  if (meaning) return () => meaning.encode(site);
  if (value === null || ["string", "boolean"].includes(typeof value) || Number.isFinite(value)) {
    return () => value as Json;
  }
  if (holders.includes(value)) return refuse("contains itself", "settings cannot hold a cycle");
  if (holders.length >= MAX_DEPTH) {
    return refuse(`is nested too deeply`, `the limit is ${MAX_DEPTH} levels`);
  }
  if (Array.isArray(value)) {
    const items = Array.from(value, (item, index) => inner(item, `[${index}]`));
    return () => {
      const encoded = items.map((item) => item());
      return allDefined(encoded) ? encoded : undefined;
    };
  }
  if (isRecord(value)) {
    const entries = Object.entries(value).filter(([, item]) => item !== undefined);
    const items = entries.map(([key, item]) => inner(item, `.${key}`));
    return () => {
      const encoded = items.map((item) => item());
      if (!allDefined(encoded)) return undefined;
      const record = Object.fromEntries(entries.map(([key], index) => [key, encoded[index]!]));
      return entries.some(([key]) => key.startsWith("$")) ? { $object: record } : record;
    };
  }
  return refuse(
    `is ${describe(value)}`,
    value instanceof Promise
      ? "await it first"
      : "settings hold strings, finite numbers, booleans, arrays, plain objects and outputs",
  );
}
