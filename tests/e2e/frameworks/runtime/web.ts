import serverlessExpress from "@codegenie/serverless-express";
import middy from "@middy/core";
import httpErrorHandler from "@middy/http-error-handler";
import jsonBodyParser from "@middy/http-json-body-parser";
import { lambda } from "@notation/aws/lambda" with { type: "infra" };
import { initTRPC } from "@trpc/server";
import { awsLambdaRequestHandler } from "@trpc/server/adapters/aws-lambda";
import type { APIGatewayProxyEventV2, APIGatewayProxyHandlerV2 } from "aws-lambda";
import express from "express";
import { Hono } from "hono";
import { handle as adapt } from "hono/aws-lambda";
import serverless from "serverless-http";

const { handle } = lambda({ id: "web" });
const hex = (bytes: ArrayBuffer) => Buffer.from(bytes).toString("hex");

const honoApp = new Hono().post("/*", async (c) => c.text(hex(await c.req.arrayBuffer())));
export const hono = handle.apiRequest(adapt(honoApp));
export const honoWrapped = handle.apiRequest((event, context) => adapt(honoApp)(event, context));

const app = express();
app.use(express.raw({ type: () => true }), (request, reply) => void reply.send(request.body.toString("hex")));
export const viaServerlessHttp = handle.apiRequest(serverless(app));
export const viaCodegenie = handle.apiRequest(serverlessExpress({ app }));

const t = initTRPC.create();
const router = t.router({
  echo: t.procedure.input((given) => given as ReadableStream).mutation(async ({ input }) => hex(await new Response(input).arrayBuffer())),
});
export const trpc = handle.apiRequest(awsLambdaRequestHandler({ router }));

const bytesOf = (event: APIGatewayProxyEventV2) =>
  Buffer.from(event.body ?? "", event.isBase64Encoded ? "base64" : "utf8").toString("hex");

export const middied = handle.apiRequest(
  middy(async (event: APIGatewayProxyEventV2) => ({ statusCode: 200, body: bytesOf(event) })).use(httpErrorHandler()),
);
export const middiedJson = handle.apiRequest(
  middy<APIGatewayProxyEventV2>()
    .use(jsonBodyParser())
    .handler(async (event) => ({ statusCode: 200, body: JSON.stringify(event.body) })),
);

const promising: APIGatewayProxyHandlerV2 = async (event) => ({ statusCode: 200, body: bytesOf(event) });
const callingBack: APIGatewayProxyHandlerV2 = (event, _context, callback) => {
  setImmediate(() => callback(null, { statusCode: 200, body: bytesOf(event) }));
};
export const typed = handle.apiRequest(promising);
export const typedWithCallback = handle.apiRequest(callingBack);
