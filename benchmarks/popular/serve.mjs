import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";

/** Gives the URL of a server that answers with `reply`, or else with what it was asked. */
export async function serve(reply) {
  const server = createServer(async (request, response) => {
    const asked = { method: request.method, url: request.url, body: await text(request) };
    response.setHeader("content-type", "application/json").end(JSON.stringify(reply ?? asked));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return `http://127.0.0.1:${server.address().port}`;
}
