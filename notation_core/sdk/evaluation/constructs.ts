// The record of what an app declares. Python checks the settings and expands each construct.
import type { Factory } from "@notation/aws/core";
import type { Owner } from "./outputs.ts";
import { Mistake, report } from "./problems.ts";
import { callSite, type Site } from "./sites.ts";
import { capture, isRecord, type Json, labelOf, type Later, withMeaning } from "./values.ts";

type Phase = "infra" | "runtime";

interface Construct<Setting> {
  type: string;
  id: string | null;
  settings: Record<string, Setting>;
  site: Site | null;
  phase: Phase;
}

export const progress: { phase: Phase } = { phase: "infra" };

const constructs: Construct<Later>[] = [];

/** Adds the type-only mark that keeps a function callable in the runtime view. */
export const factory = <F>(make: F): F & Factory => make as F & Factory;

/** Records a construct at the user's call. One with no ID, such as a route, joins two others. */
export function record(type: string, id: string | null, given: Record<string, unknown>): void {
  const site = callSite();
  const entries = Object.entries(given).filter(([, value]) => value !== undefined);
  const settings = Object.fromEntries(
    entries.map(([name, value]) => [name, capture(value, name, site)]),
  );
  constructs.push({ type, id, settings, site, phase: progress.phase });
}

/** Records a construct that the setting `idKey` names. `call` is the factory's name. */
export function declare(call: string, type: string, given: unknown, idKey = "id"): Owner {
  const example = `${call}({ ${idKey}: "orders" })`;
  if (!isRecord(given)) {
    throw new Mistake(`${call}() takes an object, but got ${labelOf(given)}`, `write ${example}`);
  }
  const { [idKey]: id, ...settings } = given;
  if (typeof id !== "string") {
    const message = `${call}() needs a string as its ${idKey}, but got ${labelOf(id)}`;
    report(message, callSite(), `name it as in ${example}`);
    return { label: `${call}()`, id: () => undefined };
  }
  record(type, id, settings);
  return { label: id, id: () => id };
}

/** Makes `members` stand for the construct when it is used as a setting or exported. */
export function asConstruct<T extends object>(owner: Owner, members: T): T {
  return withMeaning(members, {
    label: `the construct ${owner.label}`,
    get constructId() {
      return owner.id();
    },
    encode() {
      const id = owner.id();
      return id === undefined ? undefined : { $construct: id };
    },
  });
}

/**
 * Every construct as JSON. What a reported mistake spoiled is left out, so that it causes no second
 * message: the one setting, or the whole construct if its purpose is to wire a handler.
 */
export function finishedConstructs(): Construct<Json>[] {
  return constructs.flatMap((construct) => {
    const all = Object.entries(construct.settings).map(([name, later]) => [name, later()] as const);
    const sound = all.filter((entry): entry is [string, Json] => entry[1] !== undefined);
    const wires = construct.id === null || construct.type === "aws/schedule";
    if (wires && sound.length < all.length) return [];
    return [{ ...construct, settings: Object.fromEntries(sound) }];
  });
}
