import { delivery } from "./delivery.ts";
import { lookUp } from "./look-up.ts";

/** What the compiler puts in place of `orderQueue.url`. `path` may go on past the output. */
/* @__NO_SIDE_EFFECTS__ */
export function read(key: string, path: readonly string[]): unknown {
  const found = lookUp(delivery().outputs, key, path);
  if (found) return found.value;
  const whole = [key, ...path].join(".");
  throw new Error(`NOTATION_RUNTIME has no value for ${whole}. Deploy again to deliver it.`);
}
