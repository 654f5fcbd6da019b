import { table } from "@notation/aws/dynamodb";

// The shop uses this ID too. IDs only have to be unique within an app.
export const coupons = table({ id: "records", partitionKey: { name: "code" } });
