import { isUtf8 } from "node:buffer";
import type { HandlerKind } from "@notation/aws/lambda";
import type { ApiRequest, JwtApiRequest } from "@notation/aws/lambda.fn";
import { ARN_SOURCES } from "./catalog.ts";
import { delivery, routeSource } from "./delivery.ts";

type Body = (event: unknown, context: unknown) => unknown;
type Incoming = Partial<ApiRequest & { export: unknown }> | null | undefined;

// What API Gateway itself would answer, had the route kept its authorizer.
const UNAUTHORIZED = {
  statusCode: 401,
  headers: { "content-type": "application/json" },
  body: '{"message":"Unauthorized"}',
};

/** Makes a function's one entry point, which passes each event to the handler wired to it. */
export function dispatcher(
  handlers: readonly (readonly [name: string, kind: HandlerKind, body: Body])[],
): (event: Incoming, context: unknown) => Promise<unknown> {
  const needToken = new Set(
    handlers.filter(([, kind]) => kind === "jwtAuthorizedApiRequest").map(([name]): unknown => name),
  );

  function find(name: unknown, kinds: readonly HandlerKind[], source: string): Body {
    const found = handlers.find(([own, kind]) => own === name && kinds.includes(kind));
    if (found) return found[2];
    throw new Error(`This function has no handler for ${source}.`);
  }

  return async (event, context) => {
    if (typeof event?.routeKey === "string") {
      const { routeKey } = event;
      const apiId = event.requestContext?.apiId ?? event.apiId;
      const name = delivery().targets.get(routeSource({ apiId, routeKey }));
      const source = `the route ${routeKey} of API ${apiId}`;
      const body = find(name, ["apiRequest", "jwtAuthorizedApiRequest"], source);
      if (needToken.has(name) && !hasVerifiedToken(event)) return UNAUTHORIZED;
      return body({ ...event, apiId, ...decodedBody(event) }, context);
    }
    for (const { noun, path } of ARN_SOURCES) {
      const arn = arnIn(event, path);
      if (arn === undefined) continue;
      // Two kinds of event may name their source in one place.
      const alike = ARN_SOURCES.filter((other) => arnIn(event, other.path) === arn);
      const kinds = alike.map((other) => other.kind);
      return find(delivery().targets.get(arn), kinds, `the ${noun} ${arn}`)(event, context);
    }
    if (event?.export !== undefined) {
      const source = `a schedule under the export ${JSON.stringify(event.export)}`;
      return find(event.export, ["eventBridgeScheduledEvent"], source)(event, context);
    }
    throw new Error("This event has no route, queue or export, so no handler matches it.");
  };
}

function arnIn(event: unknown, path: readonly (string | number)[]): string | undefined {
  const found = path.reduce((holder, step) => Object(holder)[step], event);
  return typeof found === "string" ? found : undefined;
}

function hasVerifiedToken(event: object): boolean {
  return Boolean((event as Partial<JwtApiRequest>).requestContext?.authorizer?.jwt?.claims);
}

function decodedBody({ body, isBase64Encoded }: Partial<ApiRequest>): Partial<ApiRequest> {
  if (!isBase64Encoded || !body) return { body: body ?? "", isBase64Encoded: false };
  const bytes = Buffer.from(body, "base64");
  if (!isUtf8(bytes)) return { body, isBase64Encoded: true };
  // Unlike TextDecoder, this keeps a byte-order mark.
  return { body: bytes.toString(), isBase64Encoded: false };
}
