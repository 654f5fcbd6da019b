// Loads the module that it is given, calls it as Lambda would, and prints the outcome last.
import { pathToFileURL } from "node:url";

const route = { routeKey: "GET /", apiId: "api" };
process.env.NOTATION_RUNTIME = JSON.stringify({
  dispatch: { use: { export: "run", match: route } },
  outputs: {},
});
// A worker that is not waited for would otherwise end the process before its reply.
setInterval(() => {}, 1000);
const outcome = {};
try {
  const started = performance.now();
  const { handler } = await import(pathToFileURL(process.argv[2]).href);
  outcome.load_ms = performance.now() - started;
  outcome.reply = JSON.stringify(await handler(route, {}));
} catch (error) {
  outcome.thrown = String(error).split("\n")[0];
}
process.stdout.write(`\n${JSON.stringify(outcome)}\n`, () => process.exit());
