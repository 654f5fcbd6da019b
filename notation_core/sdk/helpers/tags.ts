import type * as Public from "@notation/aws/tags";
import { factory, record } from "../evaluation/constructs.ts";

export const tags: typeof Public.tags = factory((given: unknown) => {
  record("aws/tags", null, { tags: given });
});
