// A function has a process to itself, so what its settings do to variables, globals or packages
// must not reach another function's.
import module from "node:module";

/** Makes a module whose URL has a query pass that on to all it imports, but infra and the SDK. */
export function ownInstances(shared: readonly string[], sdk: string): void {
  const hook = `
    const shared = new Set(${JSON.stringify(shared)});
    const sdk = ${JSON.stringify(`${sdk}/`)};
    const isShared = (url) => shared.has(url) || (url.startsWith(sdk) && !url.includes("/chunks/"));
    const isModule = (url) => url.endsWith(".mjs") || url.includes("/node_modules/");
    export function resolve(specifier, context, next) {
      const query = /[?]run=\\d+$/.exec(context.parentURL ?? "")?.[0];
      const finish = (found) =>
        query && found.url.startsWith("file:") && isModule(found.url) && !isShared(found.url)
          ? { ...found, url: found.url + query }
          : found;
      const found = next(specifier, context);
      return found instanceof Promise ? found.then(finish) : finish(found);
    }`;
  // Node 20 has only `register`, and Node 26 deprecates it.
  if (module.registerHooks) {
    module.registerHooks({ resolve: new Function(`${hook.replace("export", "return")}`)() });
  } else {
    module.register(`data:text/javascript,${encodeURIComponent(hook)}`);
  }
}

/** Gives a function that puts the variables, the globals, CommonJS and the current folder back. */
export function saveProcess(): () => void {
  const folder = process.cwd();
  const builtIns = [Object, Array, String, Number, Function, Date, Promise, Map, Set];
  const holders = [globalThis, process.env, console, JSON, Math, Reflect, ...builtIns];
  const { cache } = module.createRequire(import.meta.url);
  const restorers = [...holders, cache, ...builtIns.map((each) => each.prototype)].map(save);
  // A native addon may not load twice.
  for (const file of Object.keys(cache)) if (!file.endsWith(".node")) delete cache[file];
  const { env } = process;
  return () => {
    process.env = env;
    for (const restore of restorers) restore();
    process.chdir(folder);
  };
}

function save(holder: object): () => void {
  const saved = Object.getOwnPropertyDescriptors(holder);
  return () => {
    for (const key of Reflect.ownKeys(holder)) {
      if (!Object.hasOwn(saved, key)) Reflect.deleteProperty(holder, key);
    }
    for (const key of Reflect.ownKeys(saved)) {
      Reflect.defineProperty(holder, key, saved[key as string]!);
    }
  };
}
