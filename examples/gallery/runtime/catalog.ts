import { DynamoDBClient, PutItemCommand } from "@aws-sdk/client-dynamodb";
import { EventBridgeClient, PutEventsCommand } from "@aws-sdk/client-eventbridge";
import { lambda } from "@notation/aws/lambda" with { type: "infra" };
import { objectKey } from "@notation/aws/lambda.fn";
import { activity, photos } from "../infra/data" with { type: "infra" };

export interface PhotoAdded {
  id: string;
  size: number;
}

const { handle } = lambda({
  id: "catalog",
  timeout: 20,
  grants: [photos.grant(["PutItem"]), activity.grant(["PutEvents"])],
});

const dynamodb = new DynamoDBClient();
const events = new EventBridgeClient();

export const record = handle.s3Event(async ({ Records }) => {
  for (const upload of Records) {
    const Item = { id: { S: objectKey(upload) }, size: { N: String(upload.s3.object.size) } };
    await dynamodb.send(new PutItemCommand({ TableName: photos.name, Item }));
  }
});

export const announce = handle.dynamoDbStream(async ({ Records }) => {
  for (const { dynamodb: change } of Records) {
    const photo: PhotoAdded = { id: change.Keys.id!.S!, size: Number(change.NewImage?.size?.N) };
    const entry = { Source: "gallery", DetailType: "photo added", Detail: JSON.stringify(photo) };
    const reply = await events.send(new PutEventsCommand({ Entries: [{ EventBusName: activity.name, ...entry }] }));
    if (reply.FailedEntryCount) throw new Error(`EventBridge refused ${photo.id}`);
  }
});
