// Handlers: made by `handle`, named after their exports, and checked where infra wires them.
import type { HandlerKind } from "@notation/aws/lambda";
import type { RecordedHandler } from "../messages.d.ts";
import { declarationOf, prefer } from "./constructs.ts";
import type { Owner } from "./outputs.ts";
import { Mistake, report } from "./problems.ts";
import { callSite, type Site } from "./sites.ts";
import { type Json, labelOf, meaningOf, withMeaning } from "./values.ts";

export interface HandlerRecord {
  readonly owner: Owner;
  /** The object that `lambda()` returned. */
  readonly function: object;
  /** Undefined for prebuilt code that takes any event. */
  readonly kind: HandlerKind | undefined;
  readonly site: Site | null;
  name?: string;
  module?: string;
}

/** Gives the handler behind a reference after linking, or reports at `site` why there is none. */
type Resolve = (site: Site | null, wanted: string) => HandlerRecord | undefined;

const created = new Map<unknown, HandlerRecord>();
const references = new WeakMap<object, Resolve>();

export const createdHandler = (value: unknown): HandlerRecord | undefined => created.get(value);

export function asReference<T extends object>(value: T, resolve: Resolve): T {
  references.set(value, resolve);
  return value;
}

export function encodeHandler(handler: HandlerRecord, kind = handler.kind): Json | undefined {
  const [id, name] = [handler.owner.id(), handler.name];
  if (id === undefined || name === undefined) return undefined;
  return { $handler: { function: id, name, kind: kind ?? null } };
}

export function referenceTo<T extends object>(handler: HandlerRecord, value: T): T {
  withMeaning(value, {
    label: `a handler of ${handler.owner.label}`,
    encode: () => encodeHandler(handler),
    exported: () => ({ function: handler.function }),
  });
  return asReference(value, () => handler);
}

/** What `handle.kind(body)` returns in a stripped copy. */
export function createHandler(owner: Owner, declared: object, kind: HandlerKind): object {
  const handler = { owner, function: declared, kind, site: callSite() };
  const value = referenceTo(handler, () => {
    throw new Mistake(
      "a handler was called while its function was being declared",
      "handlers do not run during a build: move what the settings need into a plain function",
    );
  });
  created.set(value, handler);
  return value;
}

/** The `handler` setting of the wiring API `call`, which takes handlers of these kinds. */
export function wired(value: unknown, call: string, kinds: readonly HandlerKind[]): object {
  const wanted = `a handler made by ${kinds.map((kind) => `handle.${kind}`).join(" or ")}`;
  const resolve = references.get(value as object);
  const encode = (site: Site | null) => {
    if (!resolve) {
      const help = meaningOf(value)?.constructId
        ? "wire a function that has `code` through its handler()"
        : `export ${wanted} from a runtime module, and import that with { type: "runtime" }`;
      report(`${call} needs a handler, but got ${labelOf(value)}`, site, help);
      return undefined;
    }
    const handler = resolve(site, wanted);
    if (!handler) return undefined;
    const kind = handler.kind ?? kinds[0]!;
    if (kinds.includes(kind)) return encodeHandler(handler, kind);
    const needsToken = kind === "jwtAuthorizedApiRequest" && kinds.includes("apiRequest");
    report(
      `${call} needs ${wanted}, but ${handler.name ?? "this one"} was made by handle.${kind}`,
      site,
      needsToken
        ? "add its route through router(api).withJWTAuthorizer({ issuer, audience })"
        : `wire ${wanted}`,
      [{ message: "the handler is made here", site: handler.site }],
    );
    return undefined;
  };
  return withMeaning({}, { label: labelOf(value), isWiring: true, encode });
}

/** Names each handler that `module` exports, unless an earlier export has named it. */
export function nameHandlers(module: string, exports: Iterable<[string, unknown]>): void {
  for (const [name, value] of exports) {
    const handler = created.get(value);
    if (handler && handler.name === undefined) Object.assign(handler, { name, module });
  }
}

/** The named handlers. `allLoaded` is false when a module that might export the others threw. */
export function finishedHandlers(
  modules: ReadonlyMap<string, Record<string, unknown>>,
  allLoaded: boolean,
): RecordedHandler[] {
  const byFunction = new Map<object, Map<string, HandlerRecord>>();
  for (const [value, handler] of created) {
    const { owner, name, kind, module, site } = handler;
    if (name === undefined) {
      const help = `export it by name, as in: export const run = handle.${kind}(...)`;
      if (allLoaded) report(`this handler of ${owner.label} is not exported`, site, help);
      continue;
    }
    // Another run loaded this module too, and it is that one's handler that counts.
    if (modules.get(module!)?.[name] !== value) continue;
    const siblings = byFunction.get(declarationOf(owner)) ?? new Map<string, HandlerRecord>();
    byFunction.set(declarationOf(owner), siblings);
    const first = siblings.get(name);
    const rival = kind === "event" && [...siblings.values()].find((other) => other.kind === kind);
    if (rival) {
      const note = { message: "the other is made here", site: rival.site };
      const help = "it gets every event that no other handler claims, so have one do both jobs";
      report(`the function ${owner.label} has two handlers made by handle.event`, site, help, [note]);
    } else if (first) {
      const help = "a handler is named after its export: rename one of the two";
      const note = { message: `the other is exported by ${first.module}`, site: first.site };
      report(`the function ${owner.label} has two handlers named ${name}`, site, help, [note]);
    } else if (owner.id() !== undefined) {
      siblings.set(name, handler);
    }
  }
  return [...byFunction.values()].flatMap((siblings) => {
    // A function loads the module of its first handler first, so that one's settings are its own.
    const [first] = [...siblings.keys()].sort();
    if (first !== undefined) prefer(siblings.get(first)!.owner);
    return [...siblings.values()].map(({ owner, name, kind, module, site }) => {
      return { function: owner.id()!, name: name!, kind: kind!, module: module!, site };
    });
  });
}
