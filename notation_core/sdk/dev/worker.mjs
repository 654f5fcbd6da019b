// One Lambda execution environment. Requests and replies are lines of JSON on a socket.
import { existsSync } from "node:fs";
import { Socket } from "node:net";
import { resolve } from "node:path";
import { createInterface } from "node:readline";
import { pathToFileURL } from "node:url";

const channel = new Socket({ fd: Number(process.argv[2]) });
channel.on("end", () => process.exit()).on("error", () => process.exit());
/** @param {import("../messages.d.ts").WorkerReply} message */
const send = (message) => channel.write(`${JSON.stringify(message)}\n`);

/** @param {any} error */
function fail(error) {
  console.error(error);
  const errorType = error instanceof Error ? error.name : typeof error;
  send({ error: { errorType, errorMessage: String(error?.message ?? error) } });
}

/** @param {string} entry */
async function load(entry) {
  const [, file = "", path = ""] = /^(.*\/[^.]*|[^.]*)\.?(.*)$/.exec(entry) ?? [];
  const found = [".js", ".mjs", ".cjs"].map((extension) => file + extension).find(existsSync);
  if (!found) throw new Error(`The function's code has no ${file}.js, .mjs or .cjs.`);
  const module = await import(pathToFileURL(resolve(found)).href);
  /** @param {any} root */
  const lookUp = (root) => path.split(".").reduce((holder, name) => holder?.[name], root);
  const handler = lookUp(module) ?? lookUp(module.default);
  if (typeof handler !== "function") throw new Error(`${found} exports no function ${path}.`);
  return handler;
}

/** @param {(event: unknown, context: object) => unknown} handler */
async function serve(handler) {
  send({});
  for await (const line of createInterface({ input: channel })) {
    /** @type {import("../messages.d.ts").Invocation} */
    const { event, context, deadline } = JSON.parse(line);
    const getRemainingTimeInMillis = () => Math.max(0, deadline - Date.now());
    try {
      const result = await handler(event, { ...context, getRemainingTimeInMillis });
      send({ payload: JSON.stringify(result) ?? "null" });
    } catch (error) {
      fail(error);
    }
  }
}

load(process.env._HANDLER ?? "").then(serve, fail);
