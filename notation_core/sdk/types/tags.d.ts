// The types of helpers/tags.ts.

declare module "@notation/aws/tags" {
  import type { Factory, Input, Varying } from "@notation/aws/core";

  /** Tags every resource of the app that takes tags. Call it once. */
  export const tags: Factory & ((tags: Varying<Record<string, Input<string> | undefined>>) => void);
}
