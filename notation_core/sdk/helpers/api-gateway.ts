import type * as Public from "@notation/aws/api-gateway";
import type { HandlerKind } from "@notation/aws/lambda";
import { record } from "../evaluation/constructs.ts";
import { wired } from "../evaluation/handlers.ts";
import { Mistake } from "../evaluation/problems.ts";
import { isRecord, labelOf } from "../evaluation/values.ts";

export const route: typeof Public.route = (api, method, path, handler) =>
  addRoute(api, method, path, handler);

export const router: typeof Public.router = (api) => routerWith(api);

function addRoute(
  api: Public.Api,
  method: Public.Method,
  path: string,
  given: unknown,
  authorizer?: object,
): void {
  const kinds: HandlerKind[] = ["apiRequest"];
  if (authorizer) kinds.unshift("jwtAuthorizedApiRequest");
  const handler = wired(given, "a route", kinds);
  record("aws/route", null, { api, method, path, handler, authorizer });
}

function routerWith<E>(api: Public.Api, authorizer?: object): Public.Router<E> {
  const adds = (method: Public.Method) => (path: string, handler: unknown) => {
    addRoute(api, method, path, handler, authorizer);
    return routes;
  };
  const routes: Public.Router<E> = {
    get: adds("GET"),
    post: adds("POST"),
    put: adds("PUT"),
    patch: adds("PATCH"),
    delete: adds("DELETE"),
    head: adds("HEAD"),
    options: adds("OPTIONS"),
    any: adds("ANY"),
    fallback: (handler) => adds("ANY")("$default", handler),
    withJWTAuthorizer(settings) {
      // Going on without it would leave the routes open.
      if (!isRecord(settings)) {
        const message = `withJWTAuthorizer() takes an object, but got ${labelOf(settings)}`;
        throw new Mistake(message, "write withJWTAuthorizer({ issuer, audience })");
      }
      const { audience } = settings;
      return routerWith(api, { ...settings, audience: Array.isArray(audience) ? [...audience] : audience });
    },
  };
  return routes;
}
