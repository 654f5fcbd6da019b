import assert from "node:assert/strict";
import { test } from "node:test";
import * as web from "./web";

const { trpc, middiedJson, ...echoing } = web;

for (const [name, handler] of Object.entries(echoing)) {
  test(`${name} needs only a short event`, async () => {
    const reply = await handler({ routeKey: "POST /echo", apiId: "a", body: "hi" });
    assert.equal(Object(reply).body, "6869");
  });
}
