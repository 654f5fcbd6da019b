import { api, router } from "@notation/aws/api-gateway";
import { byEnvironment } from "@notation/aws/core";
import { rule } from "@notation/aws/event-bridge";
import * as catalog from "../runtime/catalog" with { type: "runtime" };
import * as review from "../runtime/review" with { type: "runtime" };
import { serve } from "../runtime/web" with { type: "runtime" };
import { activity, failed, files, photos, reviews } from "./data";

export const site = api({
  name: "site",
  throttle: byEnvironment({ prod: { rate: 100, burst: 200 }, default: undefined }),
});
router(site).fallback(serve);

files.notify(catalog.record, { prefix: "photos/", onFailure: failed });
photos.consume(catalog.announce, { filters: [{ eventName: ["INSERT"] }], retries: 3, onFailure: failed });
rule({
  name: "new-photos",
  bus: activity,
  pattern: { "detail-type": ["photo added"], detail: { size: [{ numeric: [">", 0] }] } },
  handler: review.request,
});
reviews.subscribe(review.flag, { filter: { reason: ["size"] } });
