import { signIn } from "@acme/common/sign-in";
import { api, router } from "@notation/aws/api-gateway";
import { cron, schedule } from "@notation/aws/event-bridge";
import { issueCoupon } from "~/runtime/issue" with { type: "runtime" };
import { removeExpired } from "~/runtime/sweep" with { type: "runtime" };

export const admin = api({ name: "api" });

router(admin)
  .withJWTAuthorizer({ ...signIn, scopes: ["coupons:write"] })
  .post("/coupons", issueCoupon);

schedule({ name: "nightly", schedule: cron("0 3 * * ? *"), handler: removeExpired });
