import { isUtf8 } from "node:buffer";
import type { HandlerKind } from "@notation/aws/lambda";
import type { ApiRequest, JwtApiRequest } from "@notation/aws/lambda.fn";
import { type Body, call } from "./callbacks.ts";
import { ARN_SOURCES } from "./catalog.ts";
import { delivery, routeSource } from "./delivery.ts";

type Incoming = Partial<ApiRequest & { export: unknown }> | null | undefined;
type Path = readonly (string | number)[];

/** Where an event is from, and what is wired to that. */
interface Claim {
  source: string;
  name: unknown;
  kinds: readonly HandlerKind[];
  /** The event as that handler gets it. */
  given(): unknown;
}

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
  const takesTheRest = handlers.find(([, kind]) => kind === "event")?.[2];

  return async (event, context) => {
    const claim = byRoute(event) ?? byArn(event) ?? byExport(event);
    const found = handlers.find(([name, kind]) => name === claim?.name && claim.kinds.includes(kind));
    if (found) {
      const [, kind, body] = found;
      if (kind === "jwtAuthorizedApiRequest" && !hasVerifiedToken(event!)) return UNAUTHORIZED;
      return call(body, claim!.given(), context);
    }
    if (takesTheRest) return call(takesTheRest, event, context);
    if (claim) throw new Error(`This function has no handler for ${claim.source}.`);
    throw new Error("This event has no route, queue or export, so no handler matches it.");
  };
}

function byRoute(event: Incoming): Claim | undefined {
  if (typeof event?.routeKey !== "string") return undefined;
  const { routeKey } = event;
  const apiId = event.requestContext?.apiId ?? event.apiId;
  const { targets } = delivery();
  return {
    source: `the route ${routeKey} of API ${apiId}`,
    // A function is deployed before its URL has an ID.
    name: targets.get(routeSource({ apiId, routeKey })) ?? targets.get(routeSource({ apiId: "url", routeKey })),
    kinds: ["apiRequest", "jwtAuthorizedApiRequest"],
    given: () => ({ ...event, apiId, ...decodedBody(event) }),
  };
}

function byArn(event: Incoming): Claim | undefined {
  // Two kinds of event may name their source in one place.
  const alike = ARN_SOURCES.filter(({ path }) => typeof at(event, path) === "string");
  if (alike[0] === undefined) return undefined;
  const arn = at(event, alike[0].path) as string;
  const { noun, selectorPath, eventPath } =
    alike.find(({ service }) => arn.split(":")[2] === service) ??
    alike.find(({ service }) => service === "") ??
    alike[0];
  const selector = selectorPath.length > 0 && String(at(event, selectorPath)).split("-").at(-1);
  const { targets } = delivery();
  return {
    source: `the ${noun} ${arn}`,
    name: targets.get(`${arn}#${selector}`) ?? targets.get(arn),
    kinds: alike.map(({ kind }) => kind),
    given: () => at(event, eventPath),
  };
}

function byExport(event: Incoming): Claim | undefined {
  if (event?.export === undefined) return undefined;
  return {
    source: `a schedule under the export ${JSON.stringify(event.export)}`,
    name: event.export,
    kinds: ["eventBridgeScheduledEvent"],
    given: () => event,
  };
}

const at = (event: unknown, path: Path): unknown =>
  path.reduce((holder, step) => Object(holder)[step], event);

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
