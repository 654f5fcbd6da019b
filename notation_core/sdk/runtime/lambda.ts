// The runtime half of `lambda()`. The compiler has removed the call's settings.
import type { HandlerKind } from "@notation/aws/lambda";

const same = <Body>(body: Body): Body => body;

/* @__NO_SIDE_EFFECTS__ */
export function lambda(): { handle: Record<HandlerKind, typeof same> } {
  const declared = {
    handle: {
      apiRequest: same,
      jwtAuthorizedApiRequest: same,
      queueMessage: same,
      eventBridgeScheduledEvent: same,
    },
  };
  for (const member of ["id", "name", "arn", "logGroupName", "grantInvoke"]) {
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
