declare module "@notation/aws/sqs" {
  import type { CommonSettings, ConstructId, Factory, Grant } from "@notation/aws/core";
  import type { OutputValue, RuntimeRef } from "@notation/aws/core";
  import type { LambdaFunction } from "@notation/aws/lambda";
  import type { QueueEvent } from "@notation/aws/lambda.fn";

  export interface QueueSettings extends CommonSettings {
    fifo?: boolean | undefined;
    contentBasedDeduplication?: boolean | undefined;
    /** Seconds for which a received message stays hidden. */
    visibilityTimeout?: number | undefined;
    retentionSeconds?: number | undefined;
    delaySeconds?: number | undefined;
    deadLetter?: { queue: Queue; maxReceiveCount?: number | undefined } | undefined;
    /** Keeps it in the cloud, with its data, when the app drops it or is destroyed. */
    retain?: boolean | undefined;
  }

  export interface ConsumerSettings {
    batchSize?: number | undefined;
    /** Seconds to wait for a batch to fill. */
    batchWindow?: number | undefined;
    maxConcurrency?: number | undefined;
  }

  export interface Queue {
    readonly url: OutputValue<string>;
    readonly arn: OutputValue<string>;
    readonly id: OutputValue<string>;
    /** Allows SQS actions, such as "SendMessage", on this queue. */
    grant(actions: readonly string[]): Grant;
    consume(
      handler: RuntimeRef<QueueEvent, unknown, LambdaFunction>,
      settings?: ConsumerSettings,
    ): void;
  }

  export const queue: Factory &
    (<const Id extends string>(settings: QueueSettings & { id: ConstructId<Id> }) => Queue);
}

declare module "@notation/aws/api-gateway" {
  import type { CommonSettings, ConstructId, Factory, Input } from "@notation/aws/core";
  import type { OutputValue, RuntimeRef } from "@notation/aws/core";
  import type { LambdaFunction } from "@notation/aws/lambda";
  import type { ApiRequest, JwtApiRequest } from "@notation/aws/lambda.fn";

  export interface Cors {
    origins: readonly Input<string>[];
    methods?: readonly string[] | undefined;
    headers?: readonly string[] | undefined;
    exposeHeaders?: readonly string[] | undefined;
    credentials?: boolean | undefined;
    /** Seconds. */
    maxAge?: number | undefined;
  }

  export interface ApiSettings extends CommonSettings {
    cors?: Cors | undefined;
    description?: string | undefined;
  }

  export interface Api {
    readonly url: OutputValue<string>;
    readonly id: OutputValue<string>;
  }

  export interface JwtAuthorizer {
    issuer: Input<string>;
    audience: Input<string> | readonly Input<string>[];
    scopes?: readonly string[] | undefined;
  }

  export type Method = "GET" | "POST" | "PUT" | "PATCH" | "DELETE" | "HEAD" | "OPTIONS" | "ANY";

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
    /** A new router whose routes need a valid token. This one is left as it is. */
    withJWTAuthorizer(authorizer: JwtAuthorizer): Router<JwtApiRequest>;
  }

  export const api: Factory &
    (<const Name extends string>(settings: ApiSettings & { name: ConstructId<Name> }) => Api);

  export function route(
    api: Api,
    method: Method,
    path: string,
    handler: RuntimeRef<ApiRequest, unknown, LambdaFunction>,
  ): void;

  export function router(api: Api): Router;

  export {};
}

declare module "@notation/aws/event-bridge" {
  import type { CommonSettings, ConstructId, Factory } from "@notation/aws/core";
  import type { OutputValue, RuntimeRef } from "@notation/aws/core";
  import type { LambdaFunction } from "@notation/aws/lambda";
  import type { ScheduledEvent } from "@notation/aws/lambda.fn";

  export type RateUnit = "minute" | "minutes" | "hour" | "hours" | "day" | "days";

  export type Timing =
    | { readonly rate: { readonly value: number; readonly unit: RateUnit } }
    | { readonly cron: string }
    | { readonly once: string };

  export interface ScheduleSettings extends CommonSettings {
    schedule: Timing;
    handler: RuntimeRef<ScheduledEvent, unknown, LambdaFunction>;
    enabled?: boolean | undefined;
  }

  export interface Schedule {
    readonly arn: OutputValue<string>;
    readonly name: OutputValue<string>;
    readonly id: OutputValue<string>;
  }

  export const schedule: Factory &
    (<const Name extends string>(
      settings: ScheduleSettings & { name: ConstructId<Name> },
    ) => Schedule);

  export function rate(value: number, unit: RateUnit): Timing;
  /** EventBridge's six fields, in UTC: `cron("0 3 * * ? *")`. */
  export function cron(expression: string): Timing;
  /** A Date, or a time in ISO 8601. */
  export function once(time: Date | string): Timing;
}

declare module "@notation/aws/dynamodb" {
  import type { CommonSettings, ConstructId, Factory, Grant } from "@notation/aws/core";
  import type { OutputValue } from "@notation/aws/core";

  export interface Key {
    name: string;
    type?: "string" | "number" | "binary" | undefined;
  }

  export interface TableSettings extends CommonSettings {
    /** The default is a string named "id". */
    partitionKey?: Key | undefined;
    sortKey?: Key | undefined;
    indexes?: readonly { name: string; partitionKey: Key; sortKey?: Key | undefined }[] | undefined;
    ttlAttribute?: string | undefined;
    deletionProtection?: boolean | undefined;
    /** If it is left out, a new table has it, and a deployed one stays as it is. */
    pointInTimeRecovery?: boolean | undefined;
    /** Keeps it in the cloud, with its data, when the app drops it or is destroyed. */
    retain?: boolean | undefined;
  }

  export interface Table {
    readonly name: OutputValue<string>;
    readonly arn: OutputValue<string>;
    readonly id: OutputValue<string>;
    /** Allows DynamoDB actions, such as "PutItem", on this table and its indexes. */
    grant(actions: readonly string[]): Grant;
  }

  export const table: Factory &
    (<const Id extends string>(settings: TableSettings & { id: ConstructId<Id> }) => Table);
}

declare module "@notation/aws/s3" {
  import type { CommonSettings, ConstructId, Factory, Grant } from "@notation/aws/core";
  import type { OutputValue } from "@notation/aws/core";

  export interface BucketSettings extends CommonSettings {
    versioned?: boolean | undefined;
    /** Keeps it in the cloud, with its data, when the app drops it or is destroyed. */
    retain?: boolean | undefined;
  }

  export interface Bucket {
    readonly name: OutputValue<string>;
    readonly arn: OutputValue<string>;
    readonly id: OutputValue<string>;
    /** Allows S3 actions, such as "GetObject", on this bucket and its objects. */
    grant(actions: readonly string[]): Grant;
  }

  export const bucket: Factory &
    (<const Id extends string>(settings: BucketSettings & { id: ConstructId<Id> }) => Bucket);
}
