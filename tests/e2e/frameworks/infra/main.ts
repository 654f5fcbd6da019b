import { api, router } from "@notation/aws/api-gateway";
import { byEnvironment, concat, deployment, env } from "@notation/aws/core";
import { table } from "@notation/aws/dynamodb";
import { bus, rate, rule, schedule } from "@notation/aws/event-bridge";
import { functionUrl } from "@notation/aws/lambda";
import { bucket } from "@notation/aws/s3";
import { topic } from "@notation/aws/sns";
import { queue } from "@notation/aws/sqs";
import * as typed from "../runtime/typed" with { type: "runtime" };
import * as web from "../runtime/web" with { type: "runtime" };

const routes = router(api({ name: "site" }));
for (const [name, handler] of Object.entries(web)) routes.post(`/${name}/{rest+}`, handler);
routes
  .withJWTAuthorizer({ issuer: env("ISSUER", { sensitive: false }), audience: byEnvironment({ prod: ["a", "b"], default: "c" }) })
  .get("/given", typed.given)
  .get("/annotated", typed.annotated)
  .fallback(typed.signedIn);

const jobs = queue.existing({ id: "jobs", arn: concat`arn:aws:sqs:${deployment.region}:${deployment.account}:jobs` });
const files = bucket({ id: "files", cors: [byEnvironment({ prod: undefined, default: { origins: ["*"] } })] });
jobs.consume(typed.sqs, { batchSize: byEnvironment({ prod: 10, default: 1 }) });
files.notify(typed.s3, { onFailure: jobs });
topic({ id: "news" }).subscribe(typed.sns);
table({ id: "items" }).consume(typed.stream);
rule({ name: "placed", bus: bus({ id: "own" }), pattern: { source: [files.name] }, handler: typed.bus });
schedule({ name: "often", schedule: byEnvironment({ prod: rate(1, "minute"), default: rate(1, "day") }), handler: typed.timer });
functionUrl({ id: "hook", handler: typed.plain, auth: "iam" });

export function mistakes() {
  // @ts-expect-error: it takes no wiring.
  files.notify(typed.other);
  // @ts-expect-error: another kind of handler.
  files.notify(typed.sns);
  // @ts-expect-error: it needs a token.
  functionUrl({ id: "open", handler: typed.given, auth: "none" });
  // @ts-expect-error: one branch is not a number.
  queue({ id: "a", delaySeconds: byEnvironment({ prod: "1", default: 0 }) });
  // @ts-expect-error: there is no default.
  queue({ id: "b", delaySeconds: byEnvironment({ prod: 1 }) });
  // @ts-expect-error: a bucket cannot take failed events.
  files.notify(typed.s3, { onFailure: files });
}
