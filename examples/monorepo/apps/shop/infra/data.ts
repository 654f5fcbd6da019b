import { table } from "@notation/aws/dynamodb";

export const orders = table({
  id: "records",
  partitionKey: { name: "customer" },
  sortKey: { name: "id" },
});
