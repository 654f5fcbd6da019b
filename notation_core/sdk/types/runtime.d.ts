// The types of aws/lambda.fn.ts and aws/testing.ts. Events are in events.d.ts.
declare module "@notation/aws/lambda.fn" {
  import type { Context } from "@notation/aws/core";
  export type { Context, Handler } from "@notation/aws/core";

  export interface ApiReply {
    statusCode: number;
    headers?: Record<string, string>;
    cookies?: string[];
    body?: string;
    isBase64Encoded?: boolean;
  }

  /** What the reply helpers return. */
  export interface FullReply extends ApiReply {
    headers: Record<string, string>;
    body: string;
  }

  export interface ReplyOptions {
    status?: number;
    headers?: Record<string, string>;
    cookies?: string[];
  }

  /** The messages of a batch to deliver again. The rest are deleted. */
  export interface BatchResult {
    batchItemFailures: { itemIdentifier: string }[];
  }

  /** A JSON reply. The second argument is a status, or options. */
  export function json(value: unknown, options?: number | ReplyOptions): FullReply;
  export function text(body: string, options?: number | ReplyOptions): FullReply;
  export function html(body: string, options?: number | ReplyOptions): FullReply;
  export function binary(body: Uint8Array, options?: number | ReplyOptions): FullReply;
  /** Status 302, unless another is given. */
  export function redirect(location: string, options?: number | ReplyOptions): FullReply;
  /** Status 204, unless another is given. */
  export function noContent(options?: number | ReplyOptions): FullReply;

  /** A request's body, byte for byte. */
  export function bodyBytes(request: Pick<ApiRequest, "body" | "isBase64Encoded">): Uint8Array;

  /** The key of a record's object, which S3 sends URL-encoded. */
  export function objectKey(record: { s3: { object: { key: string } } }): string;

  /**
   * Makes a queue handler that takes one message at a time, and retries only those that throw.
   * On a FIFO queue it stops at the first failure, which keeps the order.
   */
  export function eachMessage(
    consume: (message: QueueMessage, context: Context) => unknown,
  ): (event: QueueEvent, context: Context) => Promise<BatchResult>;

  export {};
}

declare module "@notation/aws/testing" {
  /**
   * Sets what infra reads return, by key: `{ "infra/orders#orderQueue.url": "https://..." }`.
   * Keys that an earlier call set, and this one does not, keep their values.
   */
  export function setOutputs(outputs: Record<string, unknown>): void;

  /** Forgets every value that `setOutputs` has set. */
  export function resetOutputs(): void;
}
