// What a deploy delivers to a function, in the variable NOTATION_RUNTIME.
import { inflateSync } from "node:zlib";

interface Match {
  routeKey?: string;
  apiId?: string;
  queueArn?: string;
}

interface PlainForm {
  dispatch?: Record<string, { export: string; match: Match }>;
  outputs?: Record<string, unknown>;
}

interface CompactForm {
  routes?: Record<string, Record<string, string[]>>;
  queues?: Record<string, string[]>;
  outputs?: Record<string, unknown>;
}

interface Delivery {
  /** From `sourceKey` to the name of the handler. */
  targets: Map<string, string>;
  outputs: Map<string, unknown>;
}

export const sourceKey = (match: Match): string =>
  match.queueArn ?? `${match.apiId} ${match.routeKey}`;

function decode(encoded: string): Delivery {
  const form: PlainForm & CompactForm = JSON.parse(
    encoded.startsWith("z1:")
      ? inflateSync(Buffer.from(encoded.slice(3), "base64")).toString()
      : encoded,
  );
  const targets = new Map<string, string>();
  for (const entry of Object.values(form.dispatch ?? {})) {
    targets.set(sourceKey(entry.match), entry.export);
  }
  for (const [apiId, routes] of Object.entries(form.routes ?? {})) {
    for (const [name, routeKeys] of Object.entries(routes)) {
      for (const routeKey of routeKeys) targets.set(sourceKey({ apiId, routeKey }), name);
    }
  }
  for (const [name, queueArns] of Object.entries(form.queues ?? {})) {
    for (const queueArn of queueArns) targets.set(sourceKey({ queueArn }), name);
  }
  return { targets, outputs: new Map(Object.entries(form.outputs ?? {})) };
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
