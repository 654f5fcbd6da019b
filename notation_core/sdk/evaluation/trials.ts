// A trial is a statement that runs at plan only because it may change what settings read. Nobody
// asked for it there, so it is stopped before it reaches the network, a process or a file to write.
import { AsyncLocalStorage } from "node:async_hooks";
import childProcess from "node:child_process";
import dgram from "node:dgram";
import dns from "node:dns";
import fs from "node:fs";
import { syncBuiltinESMExports } from "node:module";
import net from "node:net";
import workerThreads from "node:worker_threads";
import { beforeEachCall } from "./isolation.ts";
import { describeThrown, Mistake } from "./problems.ts";
import { callSite, type Site, withoutSandbox } from "./sites.ts";

const HELP =
  "if settings do not need it, write `// notation: function-only` above the statement; " +
  "if they do, write `// notation: both`";
const FILE_WRITES =
  /^(append|l?ch[mo]|copy|cp|createWrite|link|mk|rename|rm|symlink|truncate|unlink|l?utimes|writeFile)/;
const NAME_LOOKUPS = /^(lookup|resolve|reverse)/;

// It follows the statement into its callbacks and its awaits.
const trial = new AsyncLocalStorage<{ site: Site | null } | undefined>();
let unfinished: { site: Site | null } | undefined;

export function beginTrial(): void {
  unfinished = { site: callSite() };
  trial.enterWith(unfinished);
}

/** Gives back the value of the expression that was tried, if it was one. */
export function endTrial(value?: unknown): unknown {
  unfinished = undefined;
  trial.enterWith(undefined);
  return value;
}

/** The mistake to report for `error`, which may have ended a trial. */
export function explainFailedTrial(error: unknown): unknown {
  if (!unfinished) return error;
  const cause = error instanceof Mistake ? error.message : withoutSandbox(describeThrown(error));
  const message = `this statement may change what settings read, but it fails at plan: ${cause}`;
  return new Mistake(message, HELP, unfinished.site);
}

/** What a stripped copy has in place of a function's body that the compiler saw no call of. */
export function unforeseen(): Mistake {
  return new Mistake(
    "this function was called at plan, in a way that the build could not follow",
    "write `// notation: both` above the top-level statement that passes it on",
  );
}

export function guardTrials(stopped: (mistake: Mistake) => void): void {
  const refuse = (what: string) => () => {
    const current = trial.getStore();
    if (!current) return;
    const message = `this statement may change what settings read, but at plan it would ${what}`;
    const mistake = new Mistake(message, HELP, current.site);
    stopped(mistake);
    throw mistake;
  };
  const network = refuse("use the network");
  beforeEachCall(net.Socket.prototype, network, /^connect$/);
  beforeEachCall(net.Server.prototype, network, /^listen$/);
  beforeEachCall(dgram.Socket.prototype, network, /^(bind|connect|send)$/);
  for (const resolver of [dns, dns.promises, dns.Resolver.prototype, dns.promises.Resolver.prototype]) {
    beforeEachCall(resolver, network, NAME_LOOKUPS);
  }
  beforeEachCall(childProcess, refuse("start a process"));
  beforeEachCall(workerThreads, refuse("start a thread"), /^Worker$/);
  const write = refuse("write a file");
  const open = (_: unknown, [, flags]: unknown[]) => {
    if (typeof flags === "string" ? /[aw+]/.test(flags) : Number(flags) & 3) write();
  };
  for (const module of [fs, fs.promises]) {
    beforeEachCall(module, write, FILE_WRITES);
    beforeEachCall(module, open, /^open(Sync)?$/);
  }
  syncBuiltinESMExports();
}
