declare module "@notation/aws/lambda" {
  import type {
    CommonSettings,
    Context,
    Declares,
    Factory,
    Grant,
    Handler,
    Input,
    NameSafe,
    OutputValue,
    RuntimeRef,
  } from "@notation/aws/core";
  import type {
    ApiReply,
    ApiRequest,
    JwtApiRequest,
    QueueEvent,
    ScheduledEvent,
  } from "@notation/aws/lambda.fn";

  /** An IAM statement, for a resource that the app does not declare. */
  export interface Statement {
    actions: readonly string[];
    resources: readonly Input<string>[];
  }

  export interface LambdaSettings extends CommonSettings {
    /** Seconds, from 1 to 900. The default is 3. */
    timeout?: number | undefined;
    /** Megabytes, from 128 to 10,240. The default is 128. */
    memory?: number | undefined;
    grants?: readonly (Grant | Statement)[] | undefined;
    environment?: Record<string, Input<string> | undefined> | undefined;
    architecture?: "arm64" | "x86_64" | undefined;
    /** A Lambda runtime, such as "nodejs24.x". */
    runtime?: string | undefined;
    description?: string | undefined;
    logRetentionDays?: number | undefined;
    reservedConcurrency?: number | undefined;
    /** ARNs of layer versions. */
    layers?: readonly Input<string>[] | undefined;
    /** The ARN of a managed policy that caps what the function's role may do. */
    permissionsBoundary?: Input<string> | undefined;
  }

  /** Code that was built elsewhere. A path starts at the app's folder. */
  export type LambdaCode =
    | { type: "file" | "zip"; path: string }
    | { type: "s3"; bucket: Input<string>; key: Input<string>; version?: Input<string> };

  export interface LambdaFunction {
    readonly id: OutputValue<string>;
    readonly name: OutputValue<string>;
    readonly arn: OutputValue<string>;
    readonly logGroupName: OutputValue<string>;
    /** Lets another function invoke this one. */
    grantInvoke(): Grant;
  }

  interface Events {
    apiRequest: ApiRequest;
    jwtAuthorizedApiRequest: JwtApiRequest;
    queueMessage: QueueEvent;
    eventBridgeScheduledEvent: ScheduledEvent;
  }

  export type HandlerKind = keyof Events;

  /** A function that infra declares, with `code`. */
  export interface PrebuiltFunction extends LambdaFunction {
    /** Its entry point, to wire to any source, or only to those of one kind. */
    handler(): RuntimeRef<unknown, unknown, LambdaFunction>;
    handler<Kind extends HandlerKind>(kind: Kind): RuntimeRef<Events[Kind], unknown, LambdaFunction>;
  }

  type Makes<E, R> = <Returns extends R | Promise<R>>(
    body: (event: E, context: Context) => Returns,
  ) => Handler<E, Awaited<Returns>, LambdaFunction, Returns>;

  /** Makes the function's handlers. Export each one. */
  export interface Handle {
    readonly apiRequest: Makes<ApiRequest, ApiReply | string>;
    readonly jwtAuthorizedApiRequest: Makes<JwtApiRequest, ApiReply | string>;
    /** Throwing retries the whole batch. Return a BatchResult to retry part of it. */
    readonly queueMessage: Makes<QueueEvent, unknown>;
    readonly eventBridgeScheduledEvent: Makes<ScheduledEvent, unknown>;
  }

  /** What `lambda()` returns in a runtime module. Infra sees it as a LambdaFunction. */
  export interface RuntimeFunction extends Declares<LambdaFunction> {
    readonly handle: Handle;
  }

  /** Declares a function: in a runtime module from its handlers, or in infra from `code`. */
  export const lambda: Factory &
    (<const Id extends string, Code extends LambdaCode | undefined = undefined>(
      settings: LambdaSettings & {
        id: NameSafe<Id>;
        code?: Code;
        /** With `code`: the entry point, such as "index.handler". */
        handler?: string;
      },
    ) => undefined extends Code ? RuntimeFunction : PrebuiltFunction);

  export {};
}
