import { randomUUID } from "node:crypto";
import { documents } from "@acme/common/documents";
import { sqs } from "@acme/common/sqs";
import { withBody } from "@acme/common/requests";
import { SendMessageCommand } from "@aws-sdk/client-sqs";
import { paginateQuery, PutCommand } from "@aws-sdk/lib-dynamodb";
import { lambda } from "@notation/aws/lambda" with { type: "infra" };
import { json } from "@notation/aws/lambda.fn";
import { z } from "zod";
import { orders } from "~/infra/data" with { type: "infra" };
import { purchases } from "../../coupons/infra/data" with { type: "infra" };
import { prices } from "~/prices";

const { handle } = lambda({
  id: "orders",
  memory: 256,
  timeout: 10,
  // The queue is the coupons app's: this app only uses it, and deploys after that one.
  grants: [orders.grant(["PutItem", "Query"]), purchases.grant(["SendMessage"])],
});

const NewOrder = z.object({ product: z.enum(["mug", "poster"]), quantity: z.int().min(1).max(99) });

export const placeOrder = handle.jwtAuthorizedApiRequest((request) =>
  withBody(request, NewOrder, async ({ product, quantity }) => {
    const customer = request.requestContext.authorizer.jwt.claims.sub;
    const total = prices[product] * quantity;
    const order = { customer, id: randomUUID(), product, quantity, total };
    await documents.send(new PutCommand({ TableName: orders.name, Item: order }));
    const MessageBody = JSON.stringify({ customer, order: order.id, total });
    await sqs.send(new SendMessageCommand({ QueueUrl: purchases.url, MessageBody }));
    return json(order, 201);
  }),
);

export const listOrders = handle.jwtAuthorizedApiRequest(async (request) => {
  const query = {
    TableName: orders.name,
    KeyConditionExpression: "customer = :customer",
    ExpressionAttributeValues: { ":customer": request.requestContext.authorizer.jwt.claims.sub },
  };
  const found = [];
  for await (const page of paginateQuery({ client: documents }, query)) {
    found.push(...(page.Items ?? []));
  }
  return json(found);
});
