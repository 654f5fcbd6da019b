// Evaluation sees only the declared variables. What it does with the others is recorded.
import { syncBuiltinESMExports } from "node:module";
import type { UnsetVariable, VariableAccess } from "../messages.d.ts";
import { callerSite } from "./sites.ts";

const unset = new Map<string, UnsetVariable>();
const setByPackages = new Map<string, VariableAccess>();

/** The reads of variables that are not there, and the calls in which a package set one. */
export const variablesUsed = () => ({
  unset: [...unset.values()],
  setByPackages: [...setByPackages.values()],
});

export function limitEnvironment(declared: readonly string[]): void {
  // Node reads the time zone from the real environment, which the replacement then hides.
  if (!declared.includes("TZ")) process.env.TZ = "UTC";
  const real = process.env;
  const given = Object.entries(real).filter(([name]) => declared.includes(name));
  const visible = Object.fromEntries(given);

  function noteRead(name: string | symbol, trap: Function): void {
    if (typeof name !== "string" || name in visible || declared.includes(name)) return;
    const { site, isOwn } = callerSite(trap);
    if (site) unset.set(JSON.stringify([name, site, isOwn]), { name, site, isOwn });
  }

  process.env = new Proxy(visible, {
    get: function get(target, name) {
      noteRead(name, get);
      return Reflect.get(target, name);
    },
    has: function has(target, name) {
      noteRead(name, has);
      return Reflect.has(target, name);
    },
    set: function set(target, name, value) {
      const { site, isOwn } = callerSite(set);
      const access = site && { name: String(name), site };
      if (access && !isOwn) setByPackages.set(JSON.stringify(access), access);
      if (name === "TZ") real.TZ = String(value);
      // As in Node, a variable is always a string.
      return Reflect.set(target, name, String(value));
    },
  });
  syncBuiltinESMExports();
}
