// The loader hook as a Vite plugin, for `plugins` in a Vitest config.
import { existsSync } from "node:fs";
import { Modules } from "./modules.mjs";

/**
 * @typedef {object} PluginContext
 * @property {(specifier: string, importer: string) => Promise<any>} resolve
 * @property {(file: string) => void} addWatchFile
 *
 * @typedef {{ moduleGraph: { invalidateAll(): void } }} Server
 */

export default function notation() {
  // Vite compiles each module once for all tests, so it must suit them all.
  const modules = new Modules({ flags: ["--with-all-tests"] });
  /** @type {Server | undefined} */
  let server;
  return {
    name: "notation",
    enforce: /** @type {const} */ ("pre"),

    /**
     * Vitest hands these to Node too. Vite drops its defaults from a list that is given.
     * @param {{ root?: string, ssr?: { resolve?: { conditions?: string[] } } }} config
     */
    config(config) {
      modules.visit(config.root ?? process.cwd());
      if (modules.conditions.size === 0) return undefined;
      const defaults = config.ssr?.resolve?.conditions ? [] : ["node", "development|production"];
      return { ssr: { resolve: { conditions: [...defaults, ...modules.conditions] } } };
    },

    /** @param {Server} started */
    configureServer(started) {
      server = started;
    },

    /**
     * @this {PluginContext}
     * @param {string} specifier
     * @param {string} [importer]
     */
    resolveId(specifier, importer = "") {
      const wanted = modules.package(importer, specifier);
      return wanted ? this.resolve(specifier, wanted.declaredIn) : modules.file(importer, specifier);
    },

    /**
     * @this {PluginContext}
     * @param {string} id
     */
    load(id) {
      // Other plugins mark their own modules with a null character.
      const module = id.includes("\0") ? undefined : modules.get(id);
      // JSON and CommonJS are bundled into the modules that use them.
      for (const source of module?.map.sources ?? []) {
        if (source !== id && existsSync(source)) this.addWatchFile(source);
      }
      return module && { code: module.code, map: JSON.stringify(module.map) };
    },

    watchChange() {
      modules.forget();
      server?.moduleGraph.invalidateAll();
    },
  };
}
