// The benchmark's app in Serverless: the functions, routes, queues and grants of services.json.
const all = require("./services.json").flat();
const cores = require("node:os").availableParallelism();
const arnOf = (queue) => ({ "Fn::GetAtt": [queue, "Arn"] });

const definitionOf = ({ id, queue, sends, consumes }) => ({
  handler: `runtime/${id}.handler`,
  timeout: 5,
  environment: sends ? { QUEUE_URL: { Ref: queue } } : {},
  events: [consumes ? { sqs: { arn: arnOf(queue) } } : { httpApi: `POST /${id}` }],
});
const queues = all.filter((each) => each.sends).map((each) => each.queue);

module.exports = {
  service: "benchmark",
  plugins: ["serverless-esbuild"],
  package: { individually: true },
  provider: {
    name: "aws",
    runtime: "nodejs20.x",
    iam: {
      role: {
        statements: [{ Effect: "Allow", Action: "sqs:SendMessage", Resource: queues.map(arnOf) }],
      },
    },
  },
  // By default it bundles every function at once, which takes more memory than a machine has.
  custom: { esbuild: { exclude: [], concurrency: cores, zipConcurrency: cores } },
  functions: Object.fromEntries(all.map((each) => [each.id, definitionOf(each)])),
  resources: {
    Resources: Object.fromEntries(queues.map((queue) => [queue, { Type: "AWS::SQS::Queue" }])),
  },
};
