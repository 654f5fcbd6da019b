// What handlers are given. Each whole event fits its type in @types/aws-lambda.

declare module "@notation/aws/lambda.fn" {
  type Strings = Record<string, string | undefined>;

  interface Http {
    method: string;
    path: string;
    protocol: string;
    sourceIp: string;
    userAgent: string;
  }

  export interface RequestContext {
    accountId?: string;
    apiId?: string;
    domainName?: string;
    domainPrefix?: string;
    requestId?: string;
    routeKey?: string;
    stage?: string;
    time?: string;
    timeEpoch?: number;
    http?: Http;
  }

  /** The HTTP API 2.0 event. Most members are optional, so that tests stay short. */
  export interface ApiRequest {
    routeKey: string;
    apiId: string;
    /** Text if its bytes are UTF-8, or else base64, and "" when there is none. See `bodyBytes`. */
    body: string;
    /** Whether `body` is base64. */
    isBase64Encoded?: boolean;
    version?: string;
    rawPath?: string;
    rawQueryString?: string;
    /** Names are in lower case. */
    headers?: Strings;
    cookies?: string[];
    queryStringParameters?: Strings;
    pathParameters?: Strings;
    stageVariables?: Strings;
    requestContext?: RequestContext;
  }

  /** A request whose token the route's JWT authorizer has verified. Each claim comes as text. */
  export interface JwtApiRequest<Claims = Strings> extends ApiRequest {
    requestContext: RequestContext & {
      authorizer: { jwt: { claims: Claims; scopes?: string[] | null } };
    };
  }

  /** A request as its handler gets it, with all that AWS always sends. */
  export interface ReceivedApiRequest<Authorizer = any> extends ApiRequest {
    isBase64Encoded: boolean;
    version: string;
    rawPath: string;
    rawQueryString: string;
    headers: Strings;
    // Frameworks declare the last two in ways that no other type fits at once.
    requestContext: Required<RequestContext> & { authorizer: Authorizer; authentication: any };
  }

  export type ReceivedJwtRequest<Claims = Record<string, string>> = ReceivedApiRequest<{
    jwt: { claims: Claims; scopes: string[] | null };
  }>;

  export interface MessageAttribute {
    dataType: string;
    stringValue?: string;
    binaryValue?: string;
  }

  /** Most members are optional, so that tests stay short. */
  export interface QueueMessage {
    messageId: string;
    body: string;
    receiptHandle?: string;
    md5OfBody?: string;
    eventSource?: string;
    eventSourceARN?: string;
    awsRegion?: string;
    attributes?: Strings;
    messageAttributes?: Record<string, MessageAttribute | undefined>;
  }

  export interface QueueEvent {
    Records: QueueMessage[];
  }

  type Always = "ApproximateFirstReceiveTimestamp" | "ApproximateReceiveCount" | "SenderId" | "SentTimestamp";

  export interface ReceivedQueueMessage extends Required<QueueMessage> {
    attributes: Strings & Record<Always, string>;
    messageAttributes: Record<string, MessageAttribute>;
  }

  export interface ReceivedQueueEvent {
    Records: ReceivedQueueMessage[];
  }

  export interface S3Record {
    eventVersion: string;
    eventSource: string;
    awsRegion: string;
    eventTime: string;
    /** Such as "ObjectCreated:Put". */
    eventName: string;
    userIdentity: { principalId: string };
    requestParameters: { sourceIPAddress: string };
    responseElements: Record<"x-amz-request-id" | "x-amz-id-2", string>;
    s3: {
      s3SchemaVersion: string;
      configurationId: string;
      bucket: { name: string; arn: string; ownerIdentity: { principalId: string } };
      /** `key` is URL-encoded: see `objectKey`. A removed object has no `size` or `eTag`. */
      object: { key: string; size: number; eTag: string; sequencer: string; versionId?: string };
    };
  }

  export interface S3Event {
    Records: S3Record[];
  }

  export interface SnsRecord {
    EventVersion: string;
    EventSource: string;
    EventSubscriptionArn: string;
    Sns: {
      Type: string;
      MessageId: string;
      TopicArn: string;
      Subject?: string;
      Message: string;
      MessageAttributes: Record<string, { Type: string; Value: string }>;
      Timestamp: string;
      Signature: string;
      SignatureVersion: string;
      SigningCertUrl: string;
      UnsubscribeUrl: string;
    };
  }

  export interface SnsEvent {
    Records: SnsRecord[];
  }

  export interface EventBridgeEvent<Type extends string = string, Detail = unknown> {
    version: string;
    id: string;
    source: string;
    "detail-type": Type;
    detail: Detail;
    account: string;
    region: string;
    resources: string[];
    /** In ISO 8601. */
    time: string;
  }

  export interface ScheduledEvent {
    /** When the schedule fired, in ISO 8601. */
    time: string;
  }

  export type ReceivedScheduledEvent = EventBridgeEvent<"Scheduled Event", {}>;

  interface Encodings {
    S: string;
    N: string;
    B: string;
    BOOL: boolean;
    NULL: boolean;
    SS: string[];
    NS: string[];
    BS: string[];
    L: AttributeValue[];
    M: Record<string, AttributeValue>;
  }

  /** A value in DynamoDB's JSON, which has exactly one of its members. */
  export type AttributeValue = {
    [Own in keyof Encodings]: { [K in Own]: Encodings[K] } & {
      [K in Exclude<keyof Encodings, Own>]?: never;
    };
  }[keyof Encodings];

  export interface StreamRecord {
    eventID: string;
    eventName: "INSERT" | "MODIFY" | "REMOVE";
    eventVersion: string;
    eventSource: string;
    eventSourceARN: string;
    awsRegion: string;
    dynamodb: {
      Keys: Record<string, AttributeValue>;
      NewImage?: Record<string, AttributeValue>;
      OldImage?: Record<string, AttributeValue>;
      /** What a `BatchResult` names a record by. */
      SequenceNumber: string;
      SizeBytes: number;
      ApproximateCreationDateTime: number;
      StreamViewType: "KEYS_ONLY" | "NEW_IMAGE" | "OLD_IMAGE" | "NEW_AND_OLD_IMAGES";
    };
    /** There if the item's time to live removed it. */
    userIdentity?: { type: string; principalId: string };
  }

  export interface StreamEvent {
    Records: StreamRecord[];
  }

  export type AnyEvent = unknown;

  export {};
}
