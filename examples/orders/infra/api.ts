import { api, router } from "@notation/aws/api-gateway";
import * as checkout from "../runtime/checkout" with { type: "runtime" };

export const shop = api({ name: "shop" });

router(shop).post("/orders", checkout.createOrder);
