import assert from "node:assert/strict";
import { test } from "node:test";
import { documents } from "@acme/common/documents";
import { sqs } from "@acme/common/sqs";
import type { SendMessageCommand } from "@aws-sdk/client-sqs";
import type { PutCommand } from "@aws-sdk/lib-dynamodb";
import { setOutputs } from "@notation/aws/testing";
import { placeOrder } from "./orders";

setOutputs({
  "infra/data#orders.name": "test-orders",
  "../coupons/infra/data#purchases.url": "test-purchases",
});

const order = (body: string) =>
  placeOrder({
    routeKey: "POST /orders",
    apiId: "api",
    body,
    requestContext: { authorizer: { jwt: { claims: { sub: "customer-1" } } } },
  });

test("stores a priced order for the customer who signed in", async (t) => {
  const sent: PutCommand["input"][] = [];
  t.mock.method(documents, "send", async (command: PutCommand) => sent.push(command.input));
  const told: SendMessageCommand["input"][] = [];
  t.mock.method(sqs, "send", async (command: SendMessageCommand) => told.push(command.input));

  const reply = await order(`{ "product": "mug", "quantity": 2 }`);

  assert.equal(reply.statusCode, 201);
  const { id } = JSON.parse(reply.body ?? "");
  const Item = { customer: "customer-1", id, product: "mug", quantity: 2, total: 2400 };
  assert.deepEqual(sent, [{ TableName: "test-orders", Item }]);
  const MessageBody = JSON.stringify({ customer: "customer-1", order: id, total: 2400 });
  assert.deepEqual(told, [{ QueueUrl: "test-purchases", MessageBody }]);
});

test("refuses what is not an order", async () => {
  for (const body of ["", `{ "product": "mug", "quantity": 0 }`]) {
    assert.equal((await order(body)).statusCode, 400);
  }
});
