// Node's module hooks. They never await, so they work both in Node's loader thread and in line.
import { fileURLToPath, pathToFileURL } from "node:url";
import { Modules } from "./modules.mjs";

const FACADE = "notation:facade/";

const modules = new Modules({ tableFile: process.env.NOTATION_TEST_MODULES });

/** @param {string | undefined} url */
const fileOf = (url) => (url?.startsWith("file:") ? fileURLToPath(url) : "");

/** @type {import("node:module").ResolveHookSync} */
export function resolve(specifier, given, next) {
  const context = { ...given, conditions: [...given.conditions, ...modules.conditions] };
  const importer = fileOf(context.parentURL);
  const file = modules.file(importer, specifier);
  if (file) return { url: pathToFileURL(file).href, shortCircuit: true };
  const wanted = modules.package(importer, specifier);
  if (!wanted || context.conditions.includes("require")) return next(specifier, context);

  /** @param {import("node:module").ResolveFnOutput} found */
  const finish = (found) => {
    if (found.format === "module" || !found.url.startsWith("file:")) return found;
    const url = FACADE + encodeURIComponent(facade(found.url, wanted));
    return { url, shortCircuit: true };
  };
  const found = next(specifier, { ...context, parentURL: pathToFileURL(wanted.declaredIn).href });
  return found instanceof Promise ? /** @type {never} */ (found.then(finish)) : finish(found);
}

/** @type {import("node:module").LoadHookSync} */
export function load(url, context, next) {
  if (url.startsWith(FACADE)) {
    const source = decodeURIComponent(url.slice(FACADE.length));
    return { format: "module", source, shortCircuit: true };
  }
  // What a package requires, or a CommonJS file that Node was given, is Node's own business.
  const isRequired = [...(context.conditions ?? [])].includes("require");
  const module = isRequired ? undefined : modules.get(fileOf(url));
  if (!module) return next(url, context);
  const sources = module.map.sources.map((source) => pathToFileURL(source).href);
  const map = Buffer.from(JSON.stringify({ ...module.map, sources })).toString("base64");
  const source = `${module.code}\n//# sourceMappingURL=data:application/json;base64,${map}\n`;
  return { format: "module", source, shortCircuit: true };
}

/**
 * A module that shows a CommonJS or JSON package as a bundle sees it. Node alone finds only some
 * of its named exports, and ignores `__esModule`.
 * @param {string} url
 * @param {import("../messages.d.ts").PackageUse} wanted
 */
function facade(url, { names, isNodeModule }) {
  const from = JSON.stringify(url) + (url.endsWith(".json") ? ' with { type: "json" }' : "");
  const exported = names.map((name) => JSON.stringify(name));
  return [
    `import * as all from ${from}; export * from ${from};`,
    `export default ${!isNodeModule} && all.default?.__esModule ? all.default.default : all.default;`,
    ...exported.map(
      (name, at) =>
        `const m${at} = ${name} in all ? all[${name}] : all.default?.[${name}]; ` +
        `export { m${at} as ${name} };`,
    ),
  ].join("\n");
}
