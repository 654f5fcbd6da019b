import { isUtf8 } from "node:buffer";
import type { HandlerKind } from "@notation/aws/lambda";
import type { ApiRequest, JwtApiRequest, QueueEvent } from "@notation/aws/lambda.fn";
import { delivery, sourceKey } from "./delivery.ts";

type Body = (event: unknown, context: unknown) => unknown;
type Incoming = Partial<ApiRequest & QueueEvent & { export: unknown }> | null | undefined;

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
      const name = delivery().targets.get(sourceKey({ apiId, routeKey }));
      const source = `the route ${routeKey} of API ${apiId}`;
      const body = find(name, ["apiRequest", "jwtAuthorizedApiRequest"], source);
      if (needToken.has(name) && !hasVerifiedToken(event)) return UNAUTHORIZED;
      return body({ ...event, apiId, ...decodedBody(event) }, context);
    }
    const queueArn = event?.Records?.[0]?.eventSourceARN;
    if (queueArn !== undefined) {
      const name = delivery().targets.get(sourceKey({ queueArn }));
      return find(name, ["queueMessage"], `the queue ${queueArn}`)(event, context);
    }
    if (event?.export !== undefined) {
      const source = `a schedule under the export ${JSON.stringify(event.export)}`;
      return find(event.export, ["eventBridgeScheduledEvent"], source)(event, context);
    }
    throw new Error("This event has no route, queue or export, so no handler matches it.");
  };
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
