// What an infra module exports, as data, and back again in an app that imports the module.
import type { Offer, OfferedValue } from "../messages.d.ts";
import { asConstruct } from "./constructs.ts";
import { grantMethod, type Method, methodOf, wiringMethod } from "./factories.ts";
import { outputValue, type Owner } from "./outputs.ts";
import { describe, Mistake, report } from "./problems.ts";
import type { Namespace } from "./stand-in.ts";
import { type Json, meaningOf, withMeaning } from "./values.ts";

/** Each value has a place in one list, so that shared and circular data keep their form. */
export function offerOf(namespace: Namespace): Offer {
  const places = new Map<unknown, number>();
  const waiting: unknown[] = [];
  function place(given: unknown): number {
    const value = behindStandIn(given);
    if (Object(value) !== value) return waiting.push(value) - 1;
    if (!places.has(value)) places.set(value, waiting.push(value) - 1);
    return places.get(value)!;
  }
  place(namespace);
  const values = [];
  for (const value of waiting) values.push(describeValue(value, place));
  return { values };
}

/** Of a runtime module's exports, infra has only its functions and its handlers' `function`. */
function behindStandIn(value: unknown): unknown {
  const meaning = meaningOf(value);
  if (!meaning?.exported) return value;
  const behind = meaning.exported();
  if (meaningOf(behind)) return behindStandIn(behind);
  return meaningOf(Object(behind).function) ? behind : () => {};
}

function describeValue(value: unknown, place: (member: unknown) => number): OfferedValue {
  const kind = typeof value;
  if (value === null) return { kind: "null" };
  if (kind === "symbol") return { kind: "other", text: "a symbol" };
  if (Object.is(value, -0)) return { kind: "number", text: "-0" };
  if (kind !== "object" && kind !== "function") return { kind, text: String(value) };
  const holder = value as object;
  const members = (names: string[]) => names.map((name) => ({ name, at: place(memberOf(holder, name)) }));

  const method = methodOf(holder);
  if (method) return { ...method.described, value: { $construct: method.owner.id() } };
  if (withheld.has(holder)) return { kind: "other", text: withheld.get(holder)! };
  const meaning = meaningOf(holder);
  if (meaning?.constructId !== undefined) {
    const construct = { $construct: meaning.constructId };
    return { kind: "construct", value: construct, members: members(Object.getOwnPropertyNames(holder)) };
  }
  const encoded = meaning?.encode(null);
  if (meaning && encoded !== undefined) {
    const { label: text, isOutput, mayBeFalsy = false } = meaning;
    return { kind: isOutput ? "output" : "grant", value: encoded, text, mayBeFalsy };
  }
  const prototype = meaning ? undefined : Object.getPrototypeOf(holder);
  if (prototype === Array.prototype) return { kind: "array", members: members([...Object.keys(holder), "length"]) };
  if (prototype === Object.prototype || prototype === null) {
    return { kind: "object", members: members(Object.keys(holder)) };
  }
  if (kind === "function") return { kind: "other", text: "a function" };
  return { kind: "other", text: describe(value) === "an object" ? "an instance of a class" : describe(value) };
}

// What each value that could not be had is, by the function that stands in its place.
const withheld = new WeakMap<object, string>();

function memberOf(holder: object, name: string): unknown {
  try {
    return Reflect.get(holder, name);
  } catch {
    const absent = () => {};
    withheld.set(absent, "not there, or a getter that throws");
    return absent;
  }
}

/** The module's namespace, with the other app's constructs. */
export function namespaceOf({ values }: Offer, module: string): Namespace {
  const names = new Map<number, string>();
  for (const { members = [] } of values) {
    for (const { name, at } of members) if (!names.has(at)) names.set(at, name);
  }
  const made = values.map((each, at) => revived(each, `${names.get(at)}, from ${module},`));
  values.forEach(({ members = [] }, holder) => {
    for (const { name, at } of members) {
      const isLength = Array.isArray(made[holder]) && name === "length";
      const property = isLength ? {} : { enumerable: true, configurable: true, writable: true };
      Object.defineProperty(made[holder], name, { ...property, value: made[at] });
    }
  });
  return made[0] as Namespace;
}

function revived(offered: OfferedValue, subject: string): unknown {
  const { kind, text = "" } = offered;
  const value = offered.value as Json;
  const id: string = Object(value).$construct;
  const owner: Owner = { label: id, id: () => id };
  switch (kind) {
    case "null":
      return null;
    case "undefined":
      return undefined;
    case "boolean":
      return text === "true";
    case "number":
      return Number(text);
    case "bigint":
      return BigInt(text);
    case "string":
      return text;
    case "array":
      return [];
    case "object":
      return {};
    case "output":
      return outputValue(text.replace(/^the output /, ""), () => value, offered.mayBeFalsy);
    case "grant":
      return withMeaning({}, { label: text, encode: () => value });
    case "construct":
      return asConstruct(owner, {});
    case "granting":
      return grantMethod(owner, offered.actions);
    case "wiring":
      return wiringMethod(offered.method as Method, owner);
    case "other":
      return refusing(subject, text);
  }
}

function refusing(subject: string, what: string): object {
  const message = `${subject} is ${what}, and an app takes only constructs, outputs, grants and plain data from another`;
  const help = "to share code, move it to a module that is under no app's `infra` globs";
  const refuse = (): never => {
    throw new Mistake(message, help);
  };
  const traps = { apply: refuse, construct: refuse, get: refuse, has: refuse, ownKeys: refuse, set: refuse };
  const value = new Proxy(function () {}, traps);
  withheld.set(value, what);
  return withMeaning(value, { label: subject, encode: (site) => void report(message, site, help) });
}
