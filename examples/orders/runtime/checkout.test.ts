import assert from "node:assert/strict";
import { test } from "node:test";
import { SendMessageCommand, SQSClient } from "@aws-sdk/client-sqs";
import { setOutputs } from "@notation/aws/testing";
import { createOrder } from "./checkout";

const request = (body: string) => ({ routeKey: "POST /orders", apiId: "shop", body });

test("an order goes to the queue", async (context) => {
  setOutputs({ "infra/orders#orderQueue.url": "https://sqs.test/orders" });
  const sent: unknown[] = [];
  context.mock.method(SQSClient.prototype, "send", async (command: SendMessageCommand) => {
    sent.push(command.input);
  });

  const reply = await createOrder(request("two teas"));

  assert.equal(reply.statusCode, 202);
  assert.deepEqual(sent, [{ QueueUrl: "https://sqs.test/orders", MessageBody: "two teas" }]);
});

test("an empty order is refused", async () => {
  assert.equal((await createOrder(request(""))).statusCode, 400);
});
