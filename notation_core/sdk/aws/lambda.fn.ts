import type * as Public from "@notation/aws/lambda.fn";

function reply(
  status: number,
  headers: Record<string, string>,
  body: string,
  given: number | Public.ReplyOptions = {},
): Public.FullReply {
  const options = typeof given === "number" ? { status: given } : given;
  const own = Object.entries(options.headers ?? {}).map(([name, v]) => [name.toLowerCase(), v]);
  return {
    statusCode: options.status ?? status,
    headers: { ...headers, ...Object.fromEntries(own) },
    ...(options.cookies && { cookies: options.cookies }),
    body,
  };
}

export const json: typeof Public.json = (value, options) =>
  reply(200, { "content-type": "application/json" }, JSON.stringify(value) ?? "null", options);

export const text: typeof Public.text = (body, options) =>
  reply(200, { "content-type": "text/plain; charset=utf-8" }, body, options);

export const html: typeof Public.html = (body, options) =>
  reply(200, { "content-type": "text/html; charset=utf-8" }, body, options);

export const binary: typeof Public.binary = (body, options) => {
  const headers = { "content-type": "application/octet-stream" };
  const encoded = Buffer.from(body).toString("base64");
  return { ...reply(200, headers, encoded, options), isBase64Encoded: true };
};

export const redirect: typeof Public.redirect = (location, options) =>
  reply(302, { location }, "", options);

export const noContent: typeof Public.noContent = (options) => reply(204, {}, "", options);

export const bodyBytes: typeof Public.bodyBytes = ({ body, isBase64Encoded }) =>
  Buffer.from(body, isBase64Encoded ? "base64" : "utf8");

export const objectKey: typeof Public.objectKey = (record) =>
  decodeURIComponent(record.s3.object.key.replaceAll("+", " "));

export const eachMessage: typeof Public.eachMessage = (consume) => async (event, context) => {
  const failed: Public.QueueMessage[] = [];
  for (const message of event.Records) {
    if (failed.length > 0 && message.eventSourceARN?.endsWith(".fifo")) {
      failed.push(message);
      continue;
    }
    try {
      await consume(message, context);
    } catch (error) {
      console.error("Message %s failed and will be delivered again:", message.messageId, error);
      failed.push(message);
    }
  }
  return { batchItemFailures: failed.map((message) => ({ itemIdentifier: message.messageId })) };
};
