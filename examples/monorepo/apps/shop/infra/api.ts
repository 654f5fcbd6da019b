import { signIn } from "@acme/common/sign-in";
import { api, router } from "@notation/aws/api-gateway";
import { listPrices } from "~/runtime/catalog" with { type: "runtime" };
import { listOrders, placeOrder } from "~/runtime/orders" with { type: "runtime" };

export const shop = api({ name: "api" });

router(shop)
  .get("/prices", listPrices)
  .withJWTAuthorizer(signIn)
  .post("/orders", placeOrder)
  .get("/orders", listOrders);
