// The SDK's public types are ambient modules, so that any tsconfig resolves them with no set-up.

declare module "@notation/aws/core" {
  const output: unique symbol;
  const grant: unique symbol;
  const factory: unique symbol;
  const handler: unique symbol;
  const reference: unique symbol;
  const declared: unique symbol;
  const branch: unique symbol;
  const kind: unique symbol;

  /** A value that exists once its resource is deployed. Infra passes it on; runtime code reads it. */
  export interface OutputValue<T> {
    readonly [output]: T;
  }

  /** A setting that may be given now or come from another resource. */
  export type Input<T> = T | OutputValue<T>;

  /** What `byEnvironment` gives, whose branches are each a T. */
  export interface ByEnvironment<T> {
    readonly [branch]: T;
  }

  /** A setting of type T, with `byEnvironment` in place of it or of any of its parts. */
  export type Varying<T> = EachVarying<T> | Branches<T>;

  export type EachVarying<T> = T extends Opaque
    ? T
    : T extends readonly (infer Item)[]
      ? readonly (EachVarying<Item> | Branches<Item | undefined>)[]
      : T extends object
        ? { [K in keyof T]: Varying<T[K]> }
        : T;

  interface Branches<T> extends ByEnvironment<Varying<T>> {}

  type Opaque = OutputValue<unknown> | Grant | Construct<string> | RuntimeRef<never, unknown, unknown>;

  /** A construct of that type, in either view. */
  export interface Construct<Type extends string> {
    readonly [kind]: Type;
  }

  /** EventBridge's pattern: each field has a list of what matches, or fields of its own. */
  export interface Pattern {
    readonly [field: string]: Pattern | readonly unknown[] | undefined;
  }

  type ConditionValue = Input<string> | number | boolean;

  /** IAM's, as in `{ StringEquals: { "aws:SourceVpc": "vpc-1" } }`. */
  export type Conditions = Record<string, Record<string, ConditionValue | readonly ConditionValue[]>>;

  export interface GrantOptions {
    conditions?: Conditions | undefined;
  }

  /** A permission on one resource, for a function's `grants`. */
  export interface Grant {
    readonly [grant]: true;
  }

  /** Marks a function that stays callable in a runtime module, for use in settings. */
  export interface Factory {
    readonly [factory]: true;
  }

  /** The second argument of every handler. */
  export interface Context {
    awsRequestId: string;
    functionName: string;
    functionVersion: string;
    invokedFunctionArn: string;
    memoryLimitInMB: string;
    logGroupName: string;
    logStreamName: string;
    getRemainingTimeInMillis(): number;
  }

  /** A handler as runtime code and tests see it: a function from an event E to a result R. */
  export interface Handler<E, R, F, Returns = R | Promise<R>, Wired = E> extends Wirable<Wired, R, F> {
    (event: E, context?: Partial<Context>): Returns;
  }

  interface Wirable<E, R, F> {
    readonly [handler]: { readonly takes: (event: E) => void; readonly result: R; readonly in: F };
  }

  /** A handler as infra sees it: something to wire, which cannot be called. */
  export interface RuntimeRef<E, R, F> {
    /** The function that the handler is deployed in. */
    readonly function: F;
    readonly [reference]: (event: E) => R;
  }

  /** Marks what a factory returns in a runtime module. Infra sees that value as F. */
  export interface Declares<F> {
    readonly [declared]: F;
  }

  /** An infra function, seen from a runtime module. */
  export interface InfraOnly {
    readonly "only infra code can call this function": never;
  }

  /** An export of a runtime module that is neither a handler nor a function's declaration. */
  export interface RuntimeOnly<Name> {
    readonly "only runtime code can use this export": Name;
  }

  /** An infra module or value, as `with { type: "infra" }` shows it. */
  export type RuntimeView<T> = 0 extends 1 & T
    ? T
    : T extends OutputValue<infer U>
      ? U
      : T extends Grant | Factory | string | number | bigint | boolean | symbol | null | undefined
        ? T
        : T extends Function
          ? InfraOnly
          : { readonly [K in keyof T]: K extends GrantMethod ? Granting<T[K]> : RuntimeView<T[K]> };

  type GrantMethod = "grant" | "grantInvoke";
  type Granting<T> = T extends (...args: never) => Grant ? T : RuntimeView<T>;

  /** A runtime module, as `with { type: "runtime" }` shows it. */
  export type InfraView<M> = { readonly [K in keyof M]: InfraExport<M[K], K> };

  type InfraExport<T, Name> = 0 extends 1 & T
    ? T
    : T extends Wirable<infer E, infer R, infer F>
      ? RuntimeRef<E, R, F>
      : T extends Declares<infer F>
        ? F
        : RuntimeOnly<Name>;

  type Characters<S, Found = never> = S extends `${infer First}${infer Rest}`
    ? Characters<Rest, Found | First>
    : Found;
  type Letter = Characters<"abcdefghijklmnopqrstuvwxyz">;
  type Alphanumeric = Letter | Uppercase<Letter> | Characters<"0123456789">;
  type IsLiteral<S extends string> = {} extends Record<S, true> ? false : true;
  type IsNameSafe<S extends string> = S extends `${Alphanumeric}${string}`
    ? [IsLiteral<S>, Characters<S>] extends [true, Alphanumeric | "-" | "_"]
      ? true
      : false
    : false;

  /** S, if it is a literal of letters, digits, `-` and `_` that starts with a letter or digit. */
  export type NameSafe<S extends string> = 0 extends 1 & S
    ? S
    : IsNameSafe<S> extends true
      ? S
      : { "an ID is a string literal of letters, digits, - and _": S };

  /** Like NameSafe, but a computed string is left for the build to check. */
  export type ConstructId<S extends string> = IsLiteral<S> extends true ? NameSafe<S> : S;

  /** Settings that every construct with an ID takes. */
  export interface CommonSettings {
    /** The ID that this construct had before, so that its resources are kept. */
    renamedFrom?: string | undefined;
  }

  type Part = Input<string> | Input<number>;

  /** Builds a string from outputs: `concat(queue.url, "/x")`, or the same as a template tag. */
  export const concat: Factory & {
    (text: TemplateStringsArray, ...parts: Part[]): OutputValue<string>;
    (...parts: Part[]): OutputValue<string>;
  };

  /** The value that a variable has at deploy. It never enters the build, and plans hide it. */
  export const env: Factory & ((name: string, options?: { sensitive?: boolean }) => OutputValue<string>);

  /**
   * A setting or an output that each deploy chooses: by its environment's name, or else its stage,
   * or else `default`. A branch that is `undefined` leaves the setting out.
   */
  export const byEnvironment: Factory &
    (<const All extends { default: unknown }>(
      branches: All,
    ) => ByEnvironment<All[keyof All]> & OutputValue<RuntimeView<All[keyof All]>>);

  /** Where the app is being deployed. */
  export const deployment: {
    readonly environment: OutputValue<string>;
    readonly stage: OutputValue<string>;
    readonly account: OutputValue<string>;
    readonly region: OutputValue<string>;
  };

  /** Makes the factory for a custom resource type, given the names of its outputs. */
  export function defineConstruct<
    Settings extends object = Record<string, unknown>,
    Outputs extends object = Record<string, string>,
  >(
    type: string,
    outputs: readonly (keyof Outputs & string)[],
  ): Factory &
    ((settings: { id: string } & CommonSettings & EachVarying<Settings>) => {
      readonly [K in keyof Outputs]: OutputValue<Outputs[K]>;
    });

  export {};
}
