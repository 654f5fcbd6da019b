// The compiled modules that tests load. notation_core/builder/loader/table.py makes them.
// These files are plain JavaScript, since they are what lets Node 20 load TypeScript.
import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import path from "node:path";

/**
 * @typedef {import("../messages.d.ts").TableModule} Module
 * @typedef {import("../messages.d.ts").ModuleTable} Table
 */

const FORMAT = 1;
const FILE = "notation:/";
const MISSING = "notation:missing:";
const SOURCE_FILE = /\.[cm]?[jt]sx?$/;

export class Modules {
  /** @type {Map<string, Module & { root: string }>} */
  #known = new Map();
  #options;
  /**
   * The `customConditions` of the apps that have been loaded.
   * @type {Set<string>}
   */
  conditions = new Set();

  /**
   * @param {{ tableFile?: string | undefined, flags?: string[] }} options
   * Without a table of every module, they come from `notation test-modules`, with `flags`.
   */
  constructor(options) {
    const { tableFile } = (this.#options = options);
    if (tableFile) this.#add(JSON.parse(readFileSync(tableFile, "utf8")), path.dirname(tableFile));
  }

  /**
   * The module in `file`, or undefined if it is no part of an app.
   * @param {string} file
   */
  get(file) {
    const { tableFile, flags = [] } = this.#options;
    const isSource = SOURCE_FILE.test(file) && !file.split(path.sep).includes("node_modules");
    if (isSource && !tableFile && !this.#known.has(file)) this.#add(compile([file, ...flags]), ".");
    return this.#known.get(file);
  }

  /**
   * The file that `specifier` names in the module `importer`, if it names one.
   * @param {string} importer
   * @param {string} specifier
   */
  file(importer, specifier) {
    if (specifier.startsWith(MISSING)) throw plainError(specifier.slice(MISSING.length));
    const root = specifier.startsWith(FILE) && this.#known.get(importer)?.root;
    return root ? path.join(root, specifier.slice(FILE.length)) : undefined;
  }

  /**
   * The package that `specifier` names in the module `importer`, if it names one.
   * @param {string} importer
   * @param {string} specifier
   */
  package(importer, specifier) {
    const module = this.#known.get(importer);
    const found = module && Object.hasOwn(module.packages, specifier) && module.packages[specifier];
    if (!found) return undefined;
    return { ...found, declaredIn: path.join(module.root, found.owner, "package.json") };
  }

  /**
   * Learns the conditions of the app around `folder`, before any module is asked for.
   * @param {string} folder
   */
  visit(folder) {
    this.#add(compile([folder]), ".");
  }

  forget() {
    this.#known.clear();
  }

  /**
   * @param {Table} table
   * @param {string} folder where a relative root starts
   */
  #add(table, folder) {
    if (table.format !== FORMAT) {
      throw plainError("This loader hook is from another version of Notation. Run notation types.");
    }
    for (const name of table.conditions) this.conditions.add(name);
    const root = path.resolve(folder, table.root);
    for (const [name, module] of Object.entries(table.modules)) {
      module.map.sources = module.map.sources.map((source) => path.join(root, source));
      this.#known.set(path.join(root, name), { ...module, root });
    }
  }
}

/**
 * @param {string[]} args
 * @returns {Table}
 */
function compile(args) {
  const command = process.env.NOTATION_COMMAND || "notation";
  const done = spawnSync(command, ["test-modules", ...args], {
    encoding: "utf8",
    maxBuffer: Infinity,
    // esbuild's launcher is a Node script, which must not load this hook in its turn.
    env: { ...process.env, NODE_OPTIONS: "" },
  });
  if (done.error) {
    throw plainError(
      `Cannot run ${command} (${done.error.message}). Outside Pants, tests need the notation ` +
        "command: put it on PATH, or set NOTATION_COMMAND to its path.",
    );
  }
  if (done.status !== 0) throw plainError(`Cannot load ${args[0]}.\n\n${done.stderr}`);
  return JSON.parse(done.stdout);
}

/**
 * An error without the hook's own stack, which says nothing about the user's mistake.
 * @param {string} message
 */
function plainError(message) {
  return Object.assign(new Error(message), { stack: `Error: ${message}` });
}
