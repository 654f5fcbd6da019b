// Makes a construct's factory from its description, which is generated from its Python declaration.
import type { HandlerKind } from "@notation/aws/lambda";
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
interface Method extends Call {
  readonly owner: string;
  readonly example: string;
}

interface Description extends Call {
  readonly namedBy: string;
  readonly outputs: readonly string[];
  /** With `actions`, the method takes none. */
  readonly grant?: { readonly method: string; readonly actions?: readonly string[] };
  readonly methods?: readonly Method[];
}

export function constructFactory<Signature>(description: Description): Signature {
  const { call, type, namedBy } = description;
  return ((given: unknown) => {
    const settings = isRecord(given)
      ? { ...given, ...wiredHandlers(description, (name) => given[name]) }
      : given;
    const owner = declare(call, type, settings, namedBy);
    const members = asConstruct(owner, membersOf(owner, description));
    for (const method of description.methods ?? []) {
      members[method.call] = (handler: unknown, options: unknown = {}) =>
        wire(method, members, handler, options);
    }
    return members;
  }) as Signature;
}

/** The construct's outputs, and its way to grant. */
export function membersOf(owner: Owner, { outputs, grant }: Description): Record<string, unknown> {
  const members: Record<string, unknown> = outputsOf(owner, outputs);
  if (grant) {
    members[grant.method] = (actions: readonly string[]) => grantOn(owner, grant.actions ?? actions);
  }
  return members;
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
