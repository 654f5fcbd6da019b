import type * as Public from "@notation/aws/sqs";
import { asConstruct, declare, factory, record } from "../evaluation/constructs.ts";
import { wired } from "../evaluation/handlers.ts";
import { grantOn, outputsOf } from "../evaluation/outputs.ts";
import { Mistake } from "../evaluation/problems.ts";
import { isRecord, labelOf } from "../evaluation/values.ts";

export const queue: typeof Public.queue = factory((settings: unknown) => {
  const owner = declare("queue", "aws/queue", settings);
  const declared: Public.Queue = asConstruct<Public.Queue>(owner, {
    ...outputsOf(owner, ["url", "arn", "id"]),
    grant: (actions) => grantOn(owner, actions),
    consume(handler, options = {}) {
      if (!isRecord(options)) {
        const message = `consume() takes an object after the handler, but got ${labelOf(options)}`;
        throw new Mistake(message, "write consume(handler, { batchSize: 10 })");
      }
      record("aws/queue-consumer", null, {
        ...options,
        queue: declared,
        handler: wired(handler, "consume()", ["queueMessage"]),
      });
    },
  });
  return declared;
});
