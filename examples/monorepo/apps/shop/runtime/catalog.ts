import { lambda } from "@notation/aws/lambda" with { type: "infra" };
import { json } from "@notation/aws/lambda.fn";
import { prices } from "~/prices";

// This function imports no package, so no upgrade rebuilds it.
const { handle } = lambda({ id: "catalog" });

export const listPrices = handle.apiRequest(() => json(prices));
