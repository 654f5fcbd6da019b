// What the build found of each of AWS's resource types that the app's code names.
import type { ResourceType } from "../messages.d.ts";

export const resourceTypes = new Map<string, ResourceType>();
