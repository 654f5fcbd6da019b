import type * as Public from "@notation/aws/lambda";
import { asConstruct, declare, progress } from "../evaluation/constructs.ts";
import { declaredFunctions, functionMembers } from "../evaluation/functions.ts";
import { createHandler, referenceTo } from "../evaluation/handlers.ts";
import type { Owner } from "../evaluation/outputs.ts";
import { describe, Mistake } from "../evaluation/problems.ts";
import { callSite } from "../evaluation/sites.ts";
import { FUNCTION, HANDLER_KINDS } from "../runtime/catalog.ts";

export const lambda = ((settings: unknown) => {
  const owner = declare(FUNCTION.call, FUNCTION.type, settings);
  const declared = asConstruct(owner, functionMembers(owner));
  declaredFunctions.set(declared, owner);
  const extras = progress.phase === "runtime" ? runtimeMembers : infraMembers;
  return Object.defineProperties(declared, extras(owner, declared));
}) as unknown as typeof Public.lambda;

function runtimeMembers(owner: Owner, declared: object): PropertyDescriptorMap {
  const makers = HANDLER_KINDS.map((kind) => [kind, () => createHandler(owner, declared, kind)]);
  const handle = new Proxy(Object.fromEntries(makers), {
    get(kinds, key) {
      if (typeof key === "symbol" || key === "then" || key in kinds) return kinds[key];
      throw unknownKind(`handle.${key}`);
    },
  });
  return { handle: { value: handle, enumerable: true } };
}

function infraMembers(owner: Owner, declared: object): PropertyDescriptorMap {
  function handler(kind?: Public.HandlerKind): object {
    if (kind !== undefined && !HANDLER_KINDS.includes(kind)) throw unknownKind(describe(kind));
    const entry = { owner, function: declared, kind, site: callSite(), name: "handler" };
    return referenceTo(entry, { function: declared });
  }

  function handle(): never {
    throw new Mistake(
      `infra cannot use the handle of ${owner.label}`,
      'call lambda() in a runtime module, which imports it with { type: "infra" }',
    );
  }

  return { handler: { value: handler, enumerable: true }, handle: { get: handle } };
}

function unknownKind(given: string): Mistake {
  return new Mistake(`${given} is not a kind of handler`, `the kinds: ${HANDLER_KINDS.join(", ")}`);
}
