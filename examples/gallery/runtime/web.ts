import { DynamoDBClient, GetItemCommand } from "@aws-sdk/client-dynamodb";
import { PutObjectCommand, S3Client } from "@aws-sdk/client-s3";
import { handle as adapt } from "@hono/aws-lambda";
import { byEnvironment, deployment } from "@notation/aws/core" with { type: "infra" };
import { lambda } from "@notation/aws/lambda" with { type: "infra" };
import { Hono } from "hono";
import { files, photos } from "../infra/data" with { type: "infra" };

const { handle } = lambda({
  id: "web",
  timeout: 20,
  memory: byEnvironment({ prod: 1024, default: 256 }),
  tracing: byEnvironment({ prod: true, default: false }),
  grants: [files.grant(["PutObject"]), photos.grant(["GetItem"])],
});

const s3 = new S3Client();
const dynamodb = new DynamoDBClient();
const app = new Hono();

app.get("/", (c) => c.json({ gallery: deployment.environment }));

app.put("/photos/:name", async (c) => {
  const Body = new Uint8Array(await c.req.arrayBuffer());
  await s3.send(new PutObjectCommand({ Bucket: files.name, Key: `photos/${c.req.param("name")}`, Body }));
  return c.json({ size: Body.length }, 202);
});

app.get("/photos/:name", async (c) => {
  const Key = { id: { S: `photos/${c.req.param("name")}` } };
  const { Item } = await dynamodb.send(new GetItemCommand({ TableName: photos.name, Key }));
  return Item ? c.json({ size: Number(Item.size?.N), flagged: Item.flagged?.BOOL ?? false }) : c.notFound();
});

export const serve = handle.apiRequest(adapt(app));
