import assert from "node:assert/strict";
import { test } from "node:test";
import { documents } from "@acme/common/documents";
import { DeleteCommand, type ScanCommand } from "@aws-sdk/lib-dynamodb";
import { setOutputs } from "@notation/aws/testing";
import { removeExpired } from "./sweep";

test("deletes the coupons whose last day has passed", async (t) => {
  setOutputs({ "infra/data#coupons.name": "test-coupons" });
  const deleted: unknown[] = [];
  t.mock.method(documents, "send", async (command: ScanCommand | DeleteCommand) => {
    if (command instanceof DeleteCommand) return deleted.push(command.input.Key);
    assert.deepEqual(command.input.ExpressionAttributeValues, { ":today": "2030-01-02" });
    return { Items: [{ code: "old" }] };
  });

  await removeExpired({ time: "2030-01-02T03:00:00Z" });

  assert.deepEqual(deleted, [{ code: "old" }]);
});
