// The types of helpers/lambda.ts. The rest of the module is in services.d.ts.
declare module "@notation/aws/lambda" {
  import type { Context, Declares, Factory, Handler, NameSafe, RuntimeRef } from "@notation/aws/core";

  export type HandlerKind = keyof Events;

  /** A function that infra declares, with `code`. */
  export interface PrebuiltFunction extends LambdaFunction {
    /** Its entry point, to wire to any source, or only to those of one kind. */
    handler(): RuntimeRef<unknown, unknown, LambdaFunction>;
    handler<Kind extends HandlerKind>(kind: Kind): RuntimeRef<Events[Kind], unknown, LambdaFunction>;
  }

  export type Makes<E, R> = <Returns extends R | Promise<R>>(
    body: (event: E, context: Context) => Returns,
  ) => Handler<E, Awaited<Returns>, LambdaFunction, Returns>;

  /** What `lambda()` returns in a runtime module. Infra sees it as a LambdaFunction. */
  export interface RuntimeFunction extends Declares<LambdaFunction> {
    readonly handle: Handle;
  }

  /** Declares a function: in a runtime module from its handlers, or in infra from `code`. */
  export const lambda: Factory &
    (<const Id extends string, Code extends LambdaCode | undefined = undefined>(
      settings: LambdaSettings & Pick<FunctionSettings, "handler"> & { id: NameSafe<Id>; code?: Code },
    ) => undefined extends Code ? RuntimeFunction : PrebuiltFunction);

  export {};
}
