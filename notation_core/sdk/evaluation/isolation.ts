// Keeps evaluation honest about its inputs: using anything that is not in its cache key is noticed.
// This guards the cache. It is not a security boundary.
import { createHook } from "node:async_hooks";
import childProcess from "node:child_process";
import fs from "node:fs";
import { syncBuiltinESMExports } from "node:module";
import path from "node:path";
import { fileURLToPath } from "node:url";

// The names under which Node starts a connection, a name lookup, a process or a thread.
const OUTSIDE_RESOURCES = new Set([
  "TCPCONNECTWRAP",
  "PIPECONNECTWRAP",
  "UDPWRAP",
  "GETADDRINFOREQWRAP",
  "GETNAMEINFOREQWRAP",
  "QUERYWRAP",
  "PROCESSWRAP",
  "WORKER",
]);

let isWatching = true;

/** For the harness's own use of a thread. */
export function unwatched(action: () => void): void {
  isWatching = false;
  action();
  isWatching = true;
}

/** Calls `notice` whenever the program uses the network, a process or a file outside `folders`. */
export function watchOutside(folders: readonly string[], notice: () => void): void {
  createHook({ init: (_, type) => isWatching && OUTSIDE_RESOURCES.has(type) && notice() }).enable();
  beforeEachCall(childProcess, notice);
  const checkPath = (first: unknown) => {
    const given = first instanceof URL && first.protocol === "file:" ? fileURLToPath(first) : first;
    if (typeof given !== "string" && !Buffer.isBuffer(given)) return;
    const place = path.resolve(String(given)) + path.sep;
    if (!folders.some((folder) => place.startsWith(folder + path.sep))) notice();
  };
  beforeEachCall(fs, checkPath);
  beforeEachCall(fs.promises, checkPath);
  syncBuiltinESMExports();
}

export function beforeEachCall(
  module: object,
  observe: (firstArgument: unknown, all: unknown[]) => void,
  names = /^[a-z]/,
): void {
  for (const name of Object.getOwnPropertyNames(module).filter((key) => names.test(key))) {
    const original: unknown = Reflect.get(module, name);
    if (typeof original !== "function") continue;
    const observed = new Proxy(original, {
      apply(target, self, args) {
        observe(args[0], args);
        return Reflect.apply(target, self, args);
      },
      construct(target, args, newTarget) {
        observe(args[0], args);
        return Reflect.construct(target, args, newTarget);
      },
    });
    Reflect.set(module, name, observed);
  }
}
