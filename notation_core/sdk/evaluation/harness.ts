// Evaluates one app: `node harness.mjs manifest.json evaluation.json offers.json`, in the app's folder.
import { readFileSync, writeFileSync } from "node:fs";
import path from "node:path";
import { setImmediate } from "node:timers/promises";
import { fileURLToPath, pathToFileURL } from "node:url";
import { format } from "node:util";
import type { EvaluationRecord, Manifest, ManifestRun, Offer } from "../messages.d.ts";
import { declaring, finishedConstructs, progress } from "./constructs.ts";
import { checkDeclared } from "./functions.ts";
import { finishedHandlers, nameHandlers } from "./handlers.ts";
import { unwatched, watchOutside } from "./isolation.ts";
import { namespaceOf, offerOf } from "./offers.ts";
import { compared, tested } from "./outputs.ts";
import { Mistake, problems, reportThrown } from "./problems.ts";
import { resourceTypes } from "./resource-types.ts";
import { ownInstances, saveProcess } from "./runs.ts";
import { shapeOf } from "./shapes.ts";
import { type Site, trackSites } from "./sites.ts";
import { linkStandIns, type Namespace } from "./stand-in.ts";
import { beginTrial, endTrial, explainFailedTrial, guardTrials, unforeseen } from "./trials.ts";
import { limitEnvironment, variablesUsed } from "./variables.ts";

/** Pants caches a process only if it exits with 0. */
const EXIT_NOT_CACHEABLE = 75;

const manifest: Manifest = JSON.parse(readFileSync(process.argv[2]!, "utf8"));
const destination = path.resolve(process.argv[3]!);
const offersFile = path.resolve(process.argv[4]!);
const root = path.resolve(manifest.root);
const sdk = path.resolve(fileURLToPath(import.meta.url), "../..");
const urlOf = (stem: string) => pathToFileURL(path.join(root, `${stem}.mjs`)).href;
const exit = process.exit.bind(process);
const neverSettles = new Mistake(
  "this module, or one that it imports, awaits a promise that never settles",
  "look at each top-level await",
);

const infra = new Map<string, Namespace | undefined>();
const imported = new Map(
  Object.entries(manifest.imported).map(([module, offer]) => [module, namespaceOf(offer, module)]),
);

let complete = true;
let cacheable = true;
let loading: Site | null = null;
let abandonLoad = (_reason: Mistake): void => {};
let hasStoppedTrial = false;

function fail(error: unknown): void {
  complete = false;
  // What follows from a stopped trial, such as a client's own error, is no second mistake.
  if (!hasStoppedTrial) reportThrown(explainFailedTrial(error), loading);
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
  process.on("beforeExit", () => abandonLoad(neverSettles));
  limitEnvironment(manifest.env);
  watchOutside([root, sdk], () => (cacheable = false));
  guardTrials((mistake) => {
    complete = false;
    hasStoppedTrial = true;
    reportThrown(mistake, loading);
    abandonLoad(mistake);
  });
  // What the stripped copies call.
  const plan = {
    beginTrial,
    endTrial,
    unforeseen,
    declaring,
    compared,
    tested,
    declared: checkDeclared,
    imported: (module: string, name: string) => imported.get(module)![name],
    place: (file: string) => path.join(root, file),
    unheard: (...logged: unknown[]) => void format(...logged),
  };
  Object.defineProperty(globalThis, "$notationPlan", { value: plan });
}

/** Each module is loaded by itself, so that independent mistakes are reported together. */
async function load(module: { path: string; stem: string }, query = ""): Promise<Namespace | undefined> {
  loading = { path: module.path, line: 1, column: 1 };
  const stuck = new Promise<never>((_, reject) => (abandonLoad = reject));
  let namespace;
  try {
    namespace = await Promise.race([import(urlOf(module.stem) + query), stuck]);
  } catch (error) {
    fail(error);
  }
  // Lets a rejection that nothing handles surface while its module is still the one to blame.
  await setImmediate();
  endTrial();
  return namespace;
}

/** Adds the run's modules to `runtime`. False if its root failed. */
async function perform(
  run: ManifestRun,
  query: string,
  runtime: Map<string, Namespace>,
): Promise<boolean> {
  progress.run += 1;
  const last = run.modules.at(-1)!;
  const own = await load(last, query);
  if (!own) return false;
  for (const module of run.modules) {
    const namespace: Namespace = await import(urlOf(module.stem) + query);
    nameHandlers(
      module.path,
      module.exports.map((name) => [name, namespace[name]]),
    );
    // Several runs may load one module. Its own run is the one that counts.
    if (module === last || !runtime.has(module.path)) runtime.set(module.path, namespace);
  }
  return true;
}

async function evaluate(): Promise<EvaluationRecord> {
  for (const module of manifest.infra) infra.set(module.path, await load(module));

  progress.phase = "runtime";
  const runtime = new Map<string, Namespace>();
  let allLoaded = true;
  for (const run of manifest.runs.filter((run) => !run.isIsolated)) {
    allLoaded = (await perform(run, "", runtime)) && allLoaded;
  }
  const isolated = manifest.runs.filter((run) => run.isIsolated);
  if (isolated.length > 0) {
    unwatched(() => ownInstances(manifest.shared.map(urlOf), pathToFileURL(sdk).href));
  }
  for (const run of isolated) {
    const restore = saveProcess();
    allLoaded = (await perform(run, `?run=${progress.run}`, runtime)) && allLoaded;
    restore();
  }

  const handlers = finishedHandlers(runtime, allLoaded);
  linkStandIns(runtime, allLoaded);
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
    variables: variablesUsed(),
    problems: problems(),
  };
}

/** By path. It is apart from the record, since only the apps that import this one read it. */
function offers(): Record<string, Offer> {
  const own = [...infra].filter(([module]) => !imported.has(module));
  return Object.fromEntries(own.map(([module, namespace]) => [module, offerOf(namespace ?? {})]));
}

trackSites(root, manifest.sources);
for (const [name, type] of Object.entries(manifest.resourceTypes)) resourceTypes.set(name, type);
guardProcess();
try {
  writeFileSync(destination, JSON.stringify(await evaluate()));
  writeFileSync(offersFile, JSON.stringify(offers()));
  exit(cacheable ? 0 : EXIT_NOT_CACHEABLE); // Infra may have left timers running.
} catch (error) {
  console.error(error);
  exit(1);
}
