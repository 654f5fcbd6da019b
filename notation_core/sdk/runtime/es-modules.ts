import { createRequire } from "node:module";
import { fileURLToPath } from "node:url";

/**
 * Loads an ES module without letting any callback run meanwhile, as an import statement does.
 * Undefined if this Node cannot, or if the module has a top-level `await`.
 */
export function requireModule(url: URL): object | undefined {
  if (!process.features.require_module) return undefined;
  let namespace;
  try {
    namespace = createRequire(url)(fileURLToPath(url));
  } catch (error) {
    if ((error as { code?: string }).code === "ERR_REQUIRE_ASYNC_MODULE") return undefined;
    throw error;
  }
  // An export named "module.exports" has taken the namespace's place.
  if (namespace?.[Symbol.toStringTag] !== "Module") return undefined;
  const exports = {};
  for (const name of Object.keys(namespace).filter((each) => each !== "__esModule")) {
    Object.defineProperty(exports, name, { get: () => namespace[name], enumerable: true });
  }
  return exports;
}
