// `lambda()` under the test loader. A test gives only what matters to it, and frameworks need more.
import type { ApiRequest, Context } from "@notation/aws/lambda.fn";
import { type Body, call } from "./callbacks.ts";
import { lambda as deployed } from "./lambda.ts";

const CONTEXT: Context = {
  awsRequestId: "test",
  functionName: "test",
  functionVersion: "$LATEST",
  invokedFunctionArn: "arn:aws:lambda:us-east-1:123456789012:function:test",
  memoryLimitInMB: "128",
  logGroupName: "/aws/lambda/test",
  logStreamName: "test",
  getRemainingTimeInMillis: () => 900_000,
};

export function lambda(): ReturnType<typeof deployed> {
  const declared = deployed();
  for (const kind of Object.keys(declared.handle)) {
    const isApi = kind === "apiRequest" || kind === "jwtAuthorizedApiRequest";
    const make = (body: Body) => (event: ApiRequest, context?: object) =>
      call(body, isApi ? wholeRequest(event) : event, withDefaults(context, CONTEXT));
    Object.assign(declared.handle, { [kind]: make });
  }
  return declared;
}

function wholeRequest(given: ApiRequest): ApiRequest {
  if (typeof given?.routeKey !== "string") return given;
  const { routeKey, apiId, requestContext, queryStringParameters = {} } = given;
  const [method, route = "/"] = routeKey.split(" ");
  const path = route.replace(/\{(.+?)\+?\}/g, (text, name) => given.pathParameters?.[name] ?? text);
  const http = {
    method: method === "ANY" || method === "$default" ? "GET" : method,
    path: given.rawPath ?? path,
    protocol: "HTTP/1.1",
    sourceIp: "127.0.0.1",
    userAgent: "test",
  };
  const defaults = { apiId, routeKey, domainName: "localhost", requestId: "test", stage: "$default" };
  const whole = withDefaults(requestContext, { ...defaults, http });
  if (requestContext?.http) whole.http = withDefaults(requestContext.http, http);
  return withDefaults(requestContext ? { ...given, requestContext: whole } : given, {
    version: "2.0",
    rawPath: http.path,
    rawQueryString: String(new URLSearchParams(queryStringParameters as Record<string, string>)),
    headers: {},
    isBase64Encoded: false,
    requestContext: whole,
  });
}

/** The defaults are not enumerable, so the copy still compares equal to what the test gave. */
function withDefaults<T extends object>(given: T | undefined, defaults: object): T {
  const copy = { ...given } as T;
  for (const [name, value] of Object.entries(defaults)) {
    if (!(name in copy)) Object.defineProperty(copy, name, { value, writable: true, configurable: true });
  }
  return copy;
}
