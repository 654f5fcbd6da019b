import { json, type ApiReply, type ApiRequest } from "@notation/aws/lambda.fn";
import { z } from "zod";

/** Calls `reply` with the request's JSON body, or answers 400 if it does not fit `schema`. */
export async function withBody<T>(
  request: ApiRequest,
  schema: z.ZodType<T>,
  reply: (body: T) => Promise<ApiReply>,
): Promise<ApiReply> {
  let body: unknown;
  try {
    body = JSON.parse(request.body);
  } catch {
    return json({ error: "The body is not JSON." }, 400);
  }
  const parsed = schema.safeParse(body);
  return parsed.success ? reply(parsed.data) : json({ error: z.prettifyError(parsed.error) }, 400);
}
