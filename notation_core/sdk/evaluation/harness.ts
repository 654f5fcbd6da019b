// Evaluates one app: `node harness.mjs manifest.json evaluation.json`, in the app's folder.
import { readFileSync, writeFileSync } from "node:fs";
import path from "node:path";
import { setImmediate } from "node:timers/promises";
import { fileURLToPath, pathToFileURL } from "node:url";
import { finishedConstructs, progress } from "./constructs.ts";
import { finishedHandlers, nameHandlers } from "./handlers.ts";
import { limitEnvironment, watchOutside } from "./isolation.ts";
import { Mistake, problems, reportThrown } from "./problems.ts";
import { shapeOf } from "./shapes.ts";
import { type Site, trackSites } from "./sites.ts";
import { linkStandIns, type Namespace } from "./stand-in.ts";

interface Manifest {
  root: string;
  infra: { path: string; key: string }[];
  /** In dependency order, each with the names that it declares itself. */
  runtime: { path: string; exports: string[] }[];
  sources: string[];
  env: string[];
}

/** Pants caches a process only if it exits with 0. */
const EXIT_NOT_CACHEABLE = 75;

const manifest: Manifest = JSON.parse(readFileSync(process.argv[2]!, "utf8"));
const destination = path.resolve(process.argv[3]!);
const root = path.resolve(manifest.root);
const exit = process.exit.bind(process);
const neverSettles = new Mistake(
  "this module, or one that it imports, awaits a promise that never settles",
  "look at each top-level await",
);

let complete = true;
let cacheable = true;
let loading: Site | null = null;
let abandonLoad = (): void => {};

function fail(error: unknown): void {
  complete = false;
  reportThrown(error, loading);
}

function guardProcess(): void {
  process.exit = () => {
    const mistake = new Mistake(
      "process.exit() was called before evaluation had finished",
      "to stop the build, throw an error that says why",
    );
    fail(mistake); // Here, since the user's code might catch it.
    throw mistake;
  };
  process.on("uncaughtException", fail);
  process.on("unhandledRejection", fail);
  process.on("beforeExit", () => abandonLoad());
  limitEnvironment(manifest.env);
  const sdk = path.resolve(fileURLToPath(import.meta.url), "../..");
  watchOutside([root, sdk], () => (cacheable = false));
}

/** Loads each module by itself, so that independent mistakes are reported together. */
async function load(modules: readonly { path: string }[]): Promise<Map<string, Namespace>> {
  const loaded = new Map<string, Namespace>();
  for (const module of modules) {
    loading = { path: module.path, line: 1, column: 1 };
    const stuck = new Promise<never>((_, reject) => (abandonLoad = () => reject(neverSettles)));
    const url = pathToFileURL(path.join(root, `${module.path}.mjs`)).href;
    try {
      loaded.set(module.path, await Promise.race([import(url), stuck]));
    } catch (error) {
      fail(error);
    }
    // Lets a rejection that nothing handles surface while its module is still the one to blame.
    await setImmediate();
  }
  return loaded;
}

async function evaluate(): Promise<object> {
  const infra = await load(manifest.infra);
  progress.phase = "runtime";
  const runtime = await load(manifest.runtime);

  for (const module of manifest.runtime) {
    const namespace = runtime.get(module.path) ?? {};
    nameHandlers(
      module.path,
      module.exports.map((name) => [name, namespace[name]]),
    );
  }
  linkStandIns(runtime);
  const handlers = finishedHandlers(runtime.size === manifest.runtime.length);
  const constructs = finishedConstructs();
  const exports = manifest.infra.flatMap((module) =>
    Object.entries(infra.get(module.path) ?? {}).map(([name, value]) => [
      `${module.key}#${name}`,
      shapeOf(value),
    ]),
  );
  return {
    complete,
    constructs,
    handlers,
    exports: Object.fromEntries(exports),
    problems: problems(),
  };
}

trackSites(root, manifest.sources);
guardProcess();
try {
  writeFileSync(destination, JSON.stringify(await evaluate()));
  exit(cacheable ? 0 : EXIT_NOT_CACHEABLE); // Infra may have left timers running.
} catch (error) {
  console.error(error);
  exit(1);
}
