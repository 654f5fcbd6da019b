// The loader hook: node --import ./.notation/loader/register.mjs --test runtime/checkout.test.ts
import module from "node:module";

process.setSourceMapsEnabled(true);
// Node 20 has only `register`, and Node 26 deprecates it.
if (module.registerHooks) module.registerHooks(await import("./hooks.mjs"));
else module.register("./hooks.mjs", import.meta.url);
