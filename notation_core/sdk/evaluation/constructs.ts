// The record of what an app declares. Python checks the settings and expands each construct.
import { AsyncLocalStorage } from "node:async_hooks";
import type { Factory } from "@notation/aws/core";
import type { RecordedConstruct } from "../messages.d.ts";
import type { Owner } from "./outputs.ts";
import { Mistake, report } from "./problems.ts";
import { callSite } from "./sites.ts";
import { capture, isRecord, type Json, labelOf, type Later, meaningOf, withMeaning } from "./values.ts";

type Phase = RecordedConstruct["phase"];

interface Construct extends RecordedConstruct {
  settings: Record<string, Later>;
  /** Whether its purpose is to wire a handler. */
  wires: boolean;
}

/** The records of one declaration, from each run that loaded its module. The first one counts. */
type Repeats = Construct[];

export const progress: { phase: Phase; run: number } = { phase: "infra", run: 0 };

const recorded = new Map<unknown, Repeats>();
const repeatsOf = new WeakMap<Owner, { own: Construct; all: Repeats }>();
const statement = new AsyncLocalStorage<string>();
const counts = new Map<string, number>();

/** A stripped copy calls this before each statement that declares, with a name for it. */
export const declaring = (name: string): void => statement.enterWith(name);

function repeatsFor(type: string): Repeats {
  const name = progress.phase === "runtime" ? statement.getStore() : undefined;
  let key: unknown = {};
  if (name !== undefined) {
    const inThisRun = `${progress.run} ${type} ${name}`;
    counts.set(inThisRun, (counts.get(inThisRun) ?? 0) + 1);
    key = `${counts.get(inThisRun)} ${type} ${name}`;
  }
  if (!recorded.has(key)) recorded.set(key, []);
  return recorded.get(key)!;
}

/** What stands for the declaration, whichever run made `owner`. */
export const declarationOf = (owner: Owner): object => repeatsOf.get(owner)?.all ?? owner;

/** Makes the run that made `owner` the one whose settings count. */
export function prefer(owner: Owner): void {
  const found = repeatsOf.get(owner);
  found?.all.unshift(found.own);
}

/** Adds the type-only mark that keeps a function callable in the runtime view. */
export const factory = <F>(make: F): F & Factory => make as F & Factory;

/** Records a construct at the user's call. One with no ID, such as a route, joins two others. */
export function record(type: string, id: string | null, given: Record<string, unknown>): Repeats {
  const site = callSite();
  const entries = Object.entries(given).filter(([, value]) => value !== undefined);
  const settings = Object.fromEntries(
    entries.map(([name, value]) => [name, capture(value, name, site)]),
  );
  const repeats = repeatsFor(type);
  const wires = entries.some(([, value]) => meaningOf(value)?.isWiring);
  repeats.push({ type, id, settings, site, phase: progress.phase, wires });
  return repeats;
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
  const all = record(type, id, settings);
  const owner = { label: id, id: () => all[0]!.id! };
  repeatsOf.set(owner, { own: all.at(-1)!, all });
  return owner;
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
export function finishedConstructs(): RecordedConstruct[] {
  return [...recorded.values()].flatMap((repeats) => {
    const { wires, ...construct } = repeats[0]!;
    const all = Object.entries(construct.settings).map(([name, later]) => [name, later()] as const);
    const sound = all.filter((entry): entry is [string, Json] => entry[1] !== undefined);
    if (wires && sound.length < all.length) return [];
    return [{ ...construct, settings: Object.fromEntries(sound) }];
  });
}
