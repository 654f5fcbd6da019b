import { OUTPUT_NAMES } from "./catalog.ts";
import { lookUp } from "./look-up.ts";

const STORE = Symbol.for("notation.testOutputs");

// On the global object, since a test runner may load this module more than once.
const holder = globalThis as { [STORE]?: Map<string, unknown> };
export const testOutputs: Map<string, unknown> = (holder[STORE] ??= new Map());

/** `read`, under the test loader: values come from `setOutputs`. */
export function read(key: string, path: readonly string[]): unknown {
  const found = lookUp(testOutputs, key, path, guardUnsetOutputs);
  if (found) return found.value;
  // In `queue.url.length`, the key to set ends at `url`.
  const stringMember = path.findIndex((name) => name in String.prototype);
  throw unset([key, ...(stringMember < 0 ? path : path.slice(0, stringMember))].join("."), read);
}

/** Makes `const { arn } = queue` fail as `queue.arn` does, when only `url` is set. */
function guardUnsetOutputs(gathered: object, key: string): void {
  for (const name of OUTPUT_NAMES.filter((name) => !Object.hasOwn(gathered, name))) {
    const get = (): never => {
      throw unset(`${key}.${name}`, get);
    };
    Object.defineProperty(gathered, name, { get });
  }
}

function unset(key: string, thrower: Function): Error {
  const known = [...testOutputs.keys()].sort().join(", ");
  const error = new Error(
    `${key} has no value in this test. ` +
      `Call setOutputs({ ${JSON.stringify(key)}: "..." }) from @notation/aws/testing first.` +
      (known && ` Set so far: ${known}.`) +
      "\nA read at a module's top level runs as the module loads: " +
      "load that module with await import() after setOutputs.",
  );
  Error.captureStackTrace(error, thrower);
  return error;
}
