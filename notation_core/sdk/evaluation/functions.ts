// The members that every function has, whether infra holds the function or a stand-in for it.
import { FUNCTION } from "../runtime/catalog.ts";
import { membersOf } from "./factories.ts";
import type { Owner } from "./outputs.ts";
import { Mistake } from "./problems.ts";

/** From each result of `lambda()` to its construct. */
export const declaredFunctions = new WeakMap<object, Owner>();

export const functionMembers = (owner: Owner): object => membersOf(owner, FUNCTION);

/** For a helper of infra whose result's `handle` is used. A bundle has `lambda()` in its place. */
export function checkDeclared(result: unknown): unknown {
  const mistake = new Mistake(
    "this helper of infra does not return the result of lambda(), so a function cannot use its handle",
    "return that result as it is, or move the helper to a runtime module",
  );
  const check = (value: unknown) => {
    if (!declaredFunctions.has(value as object)) throw mistake;
    return value;
  };
  return result instanceof Promise ? result.then(check) : check(result);
}
