import assert from "node:assert/strict";
import { test } from "node:test";
import { setOutputs } from "@notation/aws/testing";
import { serve } from "./web";

test("the front page names the environment", async () => {
  setOutputs({ "@notation/aws/core#deployment.environment": "prod" });
  const reply = await serve({ routeKey: "$default", apiId: "site", body: "", rawPath: "/" });
  assert.equal(reply.body, '{"gallery":"prod"}');
});
