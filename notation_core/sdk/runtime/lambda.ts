// The runtime half of `lambda()`. The compiler has removed the call's settings.
import type { HandlerKind } from "@notation/aws/lambda";
import { FUNCTION_MEMBERS, HANDLER_KINDS } from "./catalog.ts";

const same = <Body>(body: Body): Body => body;

/* @__NO_SIDE_EFFECTS__ */
export function lambda(): { handle: Record<HandlerKind, typeof same> } {
  const makers = HANDLER_KINDS.map((kind) => [kind, same]);
  const declared = { handle: Object.fromEntries(makers) };
  for (const member of FUNCTION_MEMBERS) {
    Object.defineProperty(declared, member, {
      get() {
        throw new Error(
          `Runtime code cannot read ${member} from the result of lambda(). ` +
            "Export the value from an infra module, and import it from there.",
        );
      },
    });
  }
  return declared;
}
