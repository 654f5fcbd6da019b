import { lambda } from "@notation/aws/lambda" with { type: "infra" };
import { json } from "@notation/aws/lambda.fn";
import { orderQueue } from "../infra/orders" with { type: "infra" };
import { enqueue } from "./sqs";

const { handle } = lambda({
  id: "checkout",
  timeout: 5,
  grants: [orderQueue.grant(["SendMessage"])],
});

export const createOrder = handle.apiRequest(async (request) => {
  if (request.body === "") return json({ error: "The order is empty." }, 400);
  await enqueue(orderQueue.url, request.body);
  return json({ accepted: true }, 202);
});

export const processOrder = handle.queueMessage(async (event) => {
  for (const message of event.Records) console.log("Processing order", message.body);
});
