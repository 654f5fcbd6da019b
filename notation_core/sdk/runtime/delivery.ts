// What a deploy delivers to a function, in the variable NOTATION_RUNTIME.
import { inflateSync } from "node:zlib";

/** A route's `apiId` and `routeKey`, or one ARN under a key such as `queueArn`. */
type Match = Record<string, string | undefined>;
type ByExport = Record<string, string[]>;

/** The plain form has `dispatch`. The compact one has `routes`, and sections such as `queues`. */
interface Form {
  dispatch?: Record<string, { export: string; match: Match }>;
  routes?: Record<string, ByExport>;
  outputs?: Record<string, unknown>;
}

interface Delivery {
  /** From `routeSource`, or an ARN, to the name of the handler. */
  targets: Map<string, string>;
  outputs: Map<string, unknown>;
}

export const routeSource = ({ apiId, routeKey }: Match): string => `${apiId} ${routeKey}`;

function decode(encoded: string): Delivery {
  const { dispatch = {}, routes = {}, outputs = {}, ...sections }: Form = JSON.parse(
    encoded.startsWith("z1:")
      ? inflateSync(Buffer.from(encoded.slice(3), "base64")).toString()
      : encoded,
  );
  const targets = new Map<string, string>();
  for (const { match, export: name } of Object.values(dispatch)) {
    targets.set(match.routeKey ? routeSource(match) : Object.values(match)[0]!, name);
  }
  for (const [apiId, byExport] of Object.entries(routes)) {
    for (const [name, routeKeys] of Object.entries(byExport)) {
      for (const routeKey of routeKeys) targets.set(routeSource({ apiId, routeKey }), name);
    }
  }
  for (const [name, arns] of Object.values<ByExport>(sections).flatMap(Object.entries)) {
    for (const arn of arns) targets.set(arn, name);
  }
  return { targets, outputs: new Map(Object.entries(outputs)) };
}

let latest: { encoded: string; decoded: Delivery } | undefined;

export function delivery(): Delivery {
  const encoded = process.env.NOTATION_RUNTIME || "{}";
  if (latest?.encoded !== encoded) {
    try {
      latest = { encoded, decoded: decode(encoded) };
    } catch (cause) {
      throw new Error("NOTATION_RUNTIME is not valid. Deploy again to restore it.", { cause });
    }
  }
  return latest.decoded;
}
