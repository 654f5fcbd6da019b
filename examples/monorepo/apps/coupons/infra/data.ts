import { table } from "@notation/aws/dynamodb";
import { queue } from "@notation/aws/sqs";

// The shop uses this ID too. IDs only have to be unique within an app.
export const coupons = table({ id: "records", partitionKey: { name: "code" } });

// The shop imports this, and sends each order to it.
export const purchases = queue({ id: "purchases" });
