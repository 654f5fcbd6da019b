// The types of helpers/api-gateway.ts. The rest of the module is in services.d.ts.
declare module "@notation/aws/api-gateway" {
  import type { EachVarying, RuntimeRef } from "@notation/aws/core";
  import type { LambdaFunction } from "@notation/aws/lambda";
  import type { ApiRequest, JwtApiRequest } from "@notation/aws/lambda.fn";

  type AddRoute<E> = (path: string, handler: RuntimeRef<E, unknown, LambdaFunction>) => Router<E>;

  export interface Router<E = ApiRequest> {
    readonly get: AddRoute<E>;
    readonly post: AddRoute<E>;
    readonly put: AddRoute<E>;
    readonly patch: AddRoute<E>;
    readonly delete: AddRoute<E>;
    readonly head: AddRoute<E>;
    readonly options: AddRoute<E>;
    readonly any: AddRoute<E>;
    /** Takes every request that no route does, with any method. */
    fallback(handler: RuntimeRef<E, unknown, LambdaFunction>): Router<E>;
    /** A new router whose routes need a valid token. This one is left as it is. */
    withJWTAuthorizer(authorizer: EachVarying<JwtAuthorizer>): Router<JwtApiRequest>;
  }

  export function route(
    api: Api,
    method: Method,
    path: string,
    handler: RuntimeRef<ApiRequest, unknown, LambdaFunction>,
  ): void;

  export function router(api: Api): Router;

  export {};
}
