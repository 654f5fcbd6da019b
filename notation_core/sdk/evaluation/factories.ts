// Makes a construct's factory from its description, which is generated from its Python declaration.
import type { HandlerKind } from "@notation/aws/lambda";
import type { OfferedValue } from "../messages.d.ts";
import { asConstruct, declare, record } from "./constructs.ts";
import { wired } from "./handlers.ts";
import { grantOn, outputsOf, type Owner } from "./outputs.ts";
import { Mistake } from "./problems.ts";
import { isRecord, labelOf } from "./values.ts";

interface Call {
  readonly call: string;
  readonly type: string;
  /** The kinds that each setting takes, of those that take a handler. */
  readonly handlers?: Readonly<Record<string, readonly HandlerKind[]>>;
}

/** A method that wires a handler to the construct, which it records as the setting `owner`. */
export interface Method extends Call {
  readonly owner: string;
  readonly example: string;
}

interface Description extends Call {
  readonly namedBy: string;
  readonly outputs: readonly string[];
  /** For some outputs, the setting without which the construct lacks them. */
  readonly needs?: Readonly<Record<string, string>>;
  /** The type that `.existing()` records, if the factory has that. */
  readonly existing?: string;
  /** With `actions`, the method takes none. */
  readonly grant?: { readonly method: string; readonly actions?: readonly string[] };
  readonly methods?: readonly Method[];
}

export function constructFactory<Signature>(description: Description): Signature {
  const { call, existing } = description;
  const make = maker(description);
  if (existing) {
    Object.assign(make, { existing: maker({ ...description, call: `${call}.existing`, type: existing }) });
  }
  return make as Signature;
}

function maker(description: Description): (given: unknown) => object {
  const { call, type, namedBy } = description;
  return (given) => {
    const settings = isRecord(given)
      ? { ...given, ...wiredHandlers(description, (name) => given[name]) }
      : given;
    const owner = declare(call, type, settings, namedBy);
    const members = asConstruct(owner, membersOf(owner, description));
    for (const method of description.methods ?? []) {
      members[method.call] = wiringMethod(method, owner);
    }
    for (const [output, setting] of Object.entries(description.needs ?? {})) {
      if (Object(given)[setting] === undefined) withhold(members, owner, output, setting);
    }
    return members;
  };
}

function withhold(members: object, owner: Owner, output: string, setting: string): void {
  Object.defineProperty(members, output, {
    enumerable: false,
    get() {
      throw new Mistake(`${owner.label} has no ${output}`, `give it the setting ${setting}`);
    },
  });
}

/** The construct's outputs, and its way to grant. */
export function membersOf(owner: Owner, { outputs, grant }: Description): Record<string, unknown> {
  const members: Record<string, unknown> = outputsOf(owner, outputs);
  if (grant) members[grant.method] = grantMethod(owner, grant.actions);
  return members;
}

// What each method of a construct does, so that an app that imports the construct can make it again.
const methods = new WeakMap<object, { owner: Owner; described: OfferedValue }>();

export const methodOf = (value: object) => methods.get(value);

export function grantMethod(owner: Owner, fixed?: readonly string[]): object {
  const method = fixed
    ? (options?: unknown) => grantOn(owner, fixed, options)
    : (actions: readonly string[], options?: unknown) => grantOn(owner, actions, options);
  methods.set(method, { owner, described: { kind: "granting", ...(fixed && { actions: [...fixed] }) } });
  return method;
}

export function wiringMethod(description: Method, owner: Owner): object {
  const method = (handler: unknown, options: unknown = {}) =>
    wire(description, asConstruct(owner, {}), handler, options);
  methods.set(method, { owner, described: { kind: "wiring", method: description } });
  return method;
}

function wire(method: Method, construct: object, handler: unknown, options: unknown): void {
  const { call, type, owner, example } = method;
  if (!isRecord(options)) {
    const message = `${call}() takes an object after the handler, but got ${labelOf(options)}`;
    throw new Mistake(message, `write ${call}(handler, ${example})`);
  }
  record(type, null, { ...options, [owner]: construct, ...wiredHandlers(method, () => handler) });
}

function wiredHandlers({ call, handlers = {} }: Call, given: (setting: string) => unknown): object {
  const entries = Object.entries(handlers);
  return Object.fromEntries(
    entries.map(([setting, kinds]) => [setting, wired(given(setting), `${call}()`, kinds)]),
  );
}
