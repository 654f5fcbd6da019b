import { DynamoDBClient, UpdateItemCommand } from "@aws-sdk/client-dynamodb";
import { PublishCommand, SNSClient } from "@aws-sdk/client-sns";
import { lambda } from "@notation/aws/lambda" with { type: "infra" };
import { failed, photos, reviewAbove, reviews } from "../infra/data" with { type: "infra" };
import type { PhotoAdded } from "./catalog";

const { handle } = lambda({
  id: "review",
  timeout: 20,
  onFailure: failed,
  grants: [reviews.grant(["Publish"]), photos.grant(["UpdateItem"])],
});

const sns = new SNSClient();
const dynamodb = new DynamoDBClient();

export const request = handle.eventBridgeEvent<PhotoAdded>(async ({ detail }) => {
  if (detail.size <= reviewAbove) return;
  const MessageAttributes = { reason: { DataType: "String", StringValue: "size" } };
  await sns.send(new PublishCommand({ TopicArn: reviews.arn, Message: detail.id, MessageAttributes }));
});

export const flag = handle.snsMessage(async ({ Records }) => {
  for (const { Sns } of Records) {
    await dynamodb.send(
      new UpdateItemCommand({
        TableName: photos.name,
        Key: { id: { S: Sns.Message } },
        UpdateExpression: "SET flagged = :yes",
        ExpressionAttributeValues: { ":yes": { BOOL: true } },
      }),
    );
  }
});
