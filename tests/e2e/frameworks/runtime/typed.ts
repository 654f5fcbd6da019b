// Handlers as @types/aws-lambda has them. `pants check` is the test.
import { lambda } from "@notation/aws/lambda" with { type: "infra" };
import { json, type JwtApiRequest } from "@notation/aws/lambda.fn";
import type * as aws from "aws-lambda";

const { handle } = lambda({ id: "typed" });
const some = <T>(): T => (async () => {}) as T;

export const s3 = handle.s3Event(some<aws.S3Handler>());
export const sns = handle.snsMessage(some<aws.SNSHandler>());
export const sqs = handle.queueMessage(some<aws.SQSHandler>());
export const stream = handle.dynamoDbStream(some<aws.DynamoDBStreamHandler>());
export const bus = handle.eventBridgeEvent(some<aws.EventBridgeHandler<"placed", { total: number }, void>>());
export const timer = handle.eventBridgeScheduledEvent(some<aws.ScheduledHandler>());
export const other = handle.event(some<aws.KinesisStreamHandler>());
export const signedIn = handle.jwtAuthorizedApiRequest(some<aws.APIGatewayProxyHandlerV2WithJWTAuthorizer>());
export const plain = handle.apiRequest(
  async (_event: aws.APIGatewayProxyEventV2, _context: aws.Context): Promise<aws.APIGatewayProxyResultV2> => "",
);
export const older = handle.apiRequest(async (): Promise<aws.APIGatewayProxyResult> => json(1));

interface Claims {
  sub: string;
  role: "staff" | "admin";
}

export const given = handle.jwtAuthorizedApiRequest<Claims>((event) => {
  const { claims } = event.requestContext.authorizer.jwt;
  // @ts-expect-error: there is no such claim.
  claims.email;
  return json(claims.role satisfies "staff" | "admin");
});
export const annotated = handle.jwtAuthorizedApiRequest((event: JwtApiRequest<Claims>) =>
  json(event.requestContext.authorizer.jwt.claims.sub.length),
);

// @ts-expect-error: a REST API's event is another one.
export const rest = handle.apiRequest(some<aws.APIGatewayProxyHandler>());
// @ts-expect-error: so is a queue's.
export const swapped = handle.snsMessage(some<aws.SQSHandler>());
// @ts-expect-error: it has no reply.
export const silent = handle.apiRequest(async () => {});
// @ts-expect-error: nor has this.
export const quiet = handle.apiRequest(() => {});
// @ts-expect-error: it has no statusCode.
export const misspelt = handle.apiRequest(() => ({ status: 200, body: "" }));
// @ts-expect-error: nor has this.
export const empty = handle.apiRequest(() => ({}));
