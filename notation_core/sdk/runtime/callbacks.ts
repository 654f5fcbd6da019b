export type Body = (event: unknown, context: unknown, callback?: Callback) => unknown;
type Callback = (error?: unknown, result?: unknown) => void;

/** Runs a handler, which may answer through a third parameter. Lambda's Node 24 passes none. */
export function call(body: Body, event: unknown, context: unknown): unknown {
  if (body.length < 3) return body(event, context);
  return new Promise((resolve, reject) => {
    const returned = body(event, context, (error, result) => (error ? reject(error) : resolve(result)));
    if (typeof Object(returned).then === "function") (returned as Promise<unknown>).then(resolve, reject);
    else if (returned !== undefined) resolve(returned);
  });
}
