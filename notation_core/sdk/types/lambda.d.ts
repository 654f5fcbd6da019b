// The types of helpers/lambda.ts. The rest of the module is in services.d.ts.
declare module "@notation/aws/lambda" {
  import type { Context, Declares, EachVarying, Factory, Handler } from "@notation/aws/core";
  import type { NameSafe, RuntimeRef } from "@notation/aws/core";
  import type * as fn from "@notation/aws/lambda.fn";

  export type HandlerKind = keyof Events;

  /** A function that infra declares, with `code`. */
  export interface PrebuiltFunction extends LambdaFunction {
    /** Its entry point, to wire to any source, or only to those of one kind. */
    handler(): RuntimeRef<unknown, unknown, LambdaFunction>;
    handler<Kind extends HandlerKind>(kind: Kind): RuntimeRef<Events[Kind], unknown, LambdaFunction>;
  }

  /** A handler's context, with what @types/aws-lambda expects of one. */
  export interface ReceivedContext extends Context {
    callbackWaitsForEmptyEventLoop: boolean;
    /** @deprecated Lambda's Node 24 lacks it. */
    done(error?: Error, result?: unknown): void;
    /** @deprecated Lambda's Node 24 lacks it. */
    fail(error: unknown): void;
    /** @deprecated Lambda's Node 24 lacks it. */
    succeed(...results: unknown[]): void;
  }

  type Body<E, Returns, Result = unknown> = (
    event: E,
    context: ReceivedContext,
    callback: (error?: unknown, result?: Result) => void,
  ) => Returns;

  /** As much of an event as a test needs. */
  type Partly<T> = T extends readonly (infer Item)[]
    ? Partly<Item>[]
    : T extends object
      ? { [K in keyof T]?: Partly<T[K]> }
      : T;

  type Made<Given, Returns, Wired> = Handler<Given, Awaited<Returns>, LambdaFunction, Returns, Wired>;

  /** The body gets an `E`. Infra wires the handler to a source of `Wired`. */
  export type Makes<E, R, Wired = E> = <Returns extends R | Promise<R>>(
    body: Body<E, Returns>,
  ) => Made<Partly<E> | Wired, Returns, Wired>;

  export type MakesBusHandler = <Detail = unknown, Type extends string = string, Returns = unknown>(
    body: Body<fn.EventBridgeEvent<Type, Detail>, Returns>,
  ) => Made<Partly<fn.EventBridgeEvent<Type, Detail>>, Returns, fn.EventBridgeEvent>;

  export type MakesEventHandler = <E = unknown, Returns = unknown>(
    body: Body<E, Returns>,
  ) => Made<E, Returns, never>;

  /** What API Gateway takes. */
  interface AnyReply {
    statusCode?: number | undefined;
    headers?: Record<string, string | number | boolean | string[]> | undefined;
    cookies?: string[] | undefined;
    body?: string | undefined;
    isBase64Encoded?: boolean | undefined;
  }

  type Reply = (AnyReply & { statusCode: number }) | string;
  type Foreign<E> = Body<E, AnyReply | string | void | Promise<AnyReply | string>, AnyReply | string>;

  /** Others' types are looser. These tell them from a body that forgets its reply or its status. */
  type IfForeign<F extends Foreign<never>, R = Exclude<Awaited<ReturnType<F>>, string>> =
    3 extends Parameters<F>["length"]
      ? unknown
      : Object extends R
        ? [R] extends [Record<never, never>]
          ? keyof R extends never
            ? never
            : unknown
          : never
        : never;

  export interface MakesApiHandler {
    <F extends Foreign<fn.ReceivedApiRequest>>(
      body: F & IfForeign<F>,
    ): Made<fn.ApiRequest, ReturnType<F>, fn.ApiRequest>;
    <Returns extends Reply | Promise<Reply>>(
      body: Body<fn.ReceivedApiRequest, Returns>,
    ): Made<fn.ApiRequest, Returns, fn.ApiRequest>;
  }

  /** Give the claims' type as `<Claims>`, or by typing the event as `JwtApiRequest<Claims>`. */
  export interface MakesJwtHandler {
    <F extends Foreign<fn.ReceivedJwtRequest>>(
      body: F & IfForeign<F>,
    ): Made<fn.JwtApiRequest, ReturnType<F>, fn.JwtApiRequest>;
    <Claims = Record<string, string>, Returns extends Reply | Promise<Reply> = Reply | Promise<Reply>>(
      body: Body<fn.ReceivedJwtRequest<Claims>, Returns>,
    ): Made<fn.JwtApiRequest<Partial<Claims>>, Returns, fn.JwtApiRequest>;
  }

  /** What `lambda()` returns in a runtime module. Infra sees it as a LambdaFunction. */
  export interface RuntimeFunction extends Declares<LambdaFunction> {
    readonly handle: Handle;
  }

  /** Declares a function: in a runtime module from its handlers, or in infra from `code`. */
  export const lambda: Factory &
    (<const Id extends string, Code extends LambdaCode | undefined = undefined>(
      settings: EachVarying<Omit<FunctionSettings, "architecture" | "code">> &
        Pick<FunctionSettings, "architecture"> & { id: NameSafe<Id>; code?: Code },
    ) => undefined extends Code ? RuntimeFunction : PrebuiltFunction);

  export {};
}
