import { documents } from "@acme/common/documents";
import { DeleteCommand, paginateScan } from "@aws-sdk/lib-dynamodb";
import { lambda } from "@notation/aws/lambda" with { type: "infra" };
import { coupons } from "~/infra/data" with { type: "infra" };

const { handle } = lambda({
  id: "sweep",
  memory: 256,
  timeout: 300,
  grants: [coupons.grant(["Scan", "DeleteItem"])],
});

export const removeExpired = handle.eventBridgeScheduledEvent(async ({ time }) => {
  const TableName = coupons.name;
  const expired = {
    TableName,
    FilterExpression: "lastDay < :today",
    ExpressionAttributeValues: { ":today": time.slice(0, 10) },
  };
  for await (const page of paginateScan({ client: documents }, expired)) {
    for (const { code } of page.Items ?? []) {
      await documents.send(new DeleteCommand({ TableName, Key: { code } }));
    }
  }
});
