// What infra gets from a `type: "runtime"` import. The runtime module has not run yet, so a stand-in
// does not know whether it is a handler, a function's declaration or neither until it is linked.
import { inspect } from "node:util";
import { FUNCTION_MEMBERS } from "../runtime/catalog.ts";
import { progress } from "./constructs.ts";
import { declaredFunctions, functionMembers } from "./functions.ts";
import { asReference, createdHandler, encodeHandler } from "./handlers.ts";
import type { Owner } from "./outputs.ts";
import { Mistake, report } from "./problems.ts";
import { callSite, type Site } from "./sites.ts";
import { meaningOf, withMeaning } from "./values.ts";

export type Namespace = Record<string, unknown>;

const isFunctionMember = (key: string) => FUNCTION_MEMBERS.some((member) => member === key);
const SHARE_HELP =
  "infra can only wire a runtime module's handlers and pass on its functions; " +
  'move other shared code to a module with no type: "infra" import';

const standIns = new Map<string, object>();
const checks: (() => void)[] = [];
let loaded: ReadonlyMap<string, Namespace> = new Map();
let noneThrew = true;

/** `modules` holds those that declare something and ran to their end. */
export function linkStandIns(modules: ReadonlyMap<string, Namespace>, allLoaded: boolean): void {
  loaded = modules;
  noneThrew = allLoaded;
  for (const check of checks) check();
}

export function standIn(module: string, name: string): object {
  const key = JSON.stringify([module, name]);
  if (!standIns.has(key)) standIns.set(key, createStandIn(module, name));
  return standIns.get(key)!;
}

function createStandIn(module: string, name: string): object {
  const target = () => loaded.get(module)?.[name];
  const ownFunction = () => (declaredFunctions.has(target() as object) ? target() : undefined);
  // A module that threw has been reported, and nothing is known about its exports.
  const complain = (message: string, site: Site | null, help: string): undefined => {
    if (noneThrew || loaded.has(module)) report(message, site, help);
  };
  const notAHandler = `${name}, exported by ${module}, is not a handler`;

  const viaHandler = lazyFunction(`${name}.function`, () => createdHandler(target())?.function);
  const direct = lazyFunction(name, ownFunction);

  function member(key: string): unknown {
    const site = callSite();
    if (key === "function") {
      checks.push(() => {
        if (createdHandler(target())) return;
        const help = ownFunction() ? `${name} is the function itself: drop .function` : SHARE_HELP;
        complain(notAHandler, site, help);
      });
      return viaHandler;
    }
    if (!isFunctionMember(key)) {
      throw new Mistake(`infra cannot use ${name}.${key}, from ${module}`, SHARE_HELP);
    }
    checks.push(() => {
      if (ownFunction()) return;
      const help = createdHandler(target()) ? `write ${name}.function.${key}` : SHARE_HELP;
      complain(`${name}, exported by ${module}, is not the result of lambda()`, site, help);
    });
    return Reflect.get(direct, key);
  }

  function called(): never {
    throw new Mistake(`infra cannot call ${name}, which is runtime code in ${module}`, SHARE_HELP);
  }

  const value = opaque(name, called, member);
  withMeaning(value, {
    label: `the runtime export ${name}`,
    exported: target,
    encode(site) {
      const handler = createdHandler(target());
      if (handler) return encodeHandler(handler);
      if (ownFunction()) return meaningOf(target())!.encode(site);
      return complain(`${notAHandler} or a function, so infra cannot use it`, site, SHARE_HELP);
    },
  });
  return asReference(value, (site, wanted) => {
    return createdHandler(target()) ?? complain(notAHandler, site, `wire ${wanted}`);
  });
}

/** A function whose outputs and grants can be passed on before `resolve` can find it. */
function lazyFunction(label: string, resolve: () => unknown): object {
  const owner: Owner = { label, id: () => declaredFunctions.get(resolve() as object)?.id() };
  let members: object | undefined;
  const value = opaque(label, {}, (key) => {
    if (key === "id" && progress.phase === "infra") throw notKnownYet(label, `${label}.id`);
    if (isFunctionMember(key)) return Reflect.get((members ??= functionMembers(owner)), key);
    const help = `infra can use these: ${FUNCTION_MEMBERS.join(", ")}`;
    throw new Mistake(`${label} has no member ${key} in infra`, help);
  });
  return withMeaning(value, {
    label: `the function ${label}`,
    exported: resolve,
    encode: (site) => meaningOf(resolve())?.encode(site),
  });
}

/** An object that can be logged and awaited, cannot become a value, and gets the rest by `member`. */
function opaque(label: string, target: object, member: (key: string) => unknown): object {
  // Node prints a proxy's target.
  Object.defineProperty(target, inspect.custom, { value: () => `[${label}]`, configurable: true });
  return new Proxy(target, {
    get(_, key) {
      if (key === Symbol.toPrimitive || key === "toString" || key === "toJSON") {
        throw notKnownYet(label, "as a string or a number");
      }
      const isProbe = typeof key === "symbol" || key === "then" || key === "constructor";
      return isProbe ? Reflect.get(target, key) : member(key);
    },
  });
}

function notKnownYet(label: string, use: string): Mistake {
  return new Mistake(
    `${label} isn't known yet: infra used it as a value (${use}) while infra was being evaluated`,
    "runtime modules run after all infra. Until then, infra can wire a handler, and pass on its " +
      "function's name, arn, logGroupName and grantInvoke()",
  );
}
