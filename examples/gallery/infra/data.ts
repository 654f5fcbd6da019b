import { byEnvironment, deployment } from "@notation/aws/core";
import { table } from "@notation/aws/dynamodb";
import { bus } from "@notation/aws/event-bridge";
import { bucket } from "@notation/aws/s3";
import { topic } from "@notation/aws/sns";
import { queue } from "@notation/aws/sqs";
import { tags } from "@notation/aws/tags";

tags({ app: "gallery", stage: deployment.stage });

export const files = bucket({
  id: "files",
  versioned: byEnvironment({ prod: true, default: false }),
  lifecycle: byEnvironment({ prod: undefined, default: [{ expireDays: 7 }] }),
});
export const photos = table({ id: "photos" });
export const activity = bus({ id: "activity" });
export const reviews = topic({ id: "reviews" });
export const failed = queue({ id: "failed" });

/** Larger photos are reviewed. */
export const reviewAbove = byEnvironment({ prod: 1_000_000, default: 100 });
