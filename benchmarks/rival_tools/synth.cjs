// The benchmark's app in CDK: the functions, routes, queues and grants that services.json lists.
const { App, Duration, Stack } = require("aws-cdk-lib");
const { HttpApi, HttpMethod } = require("aws-cdk-lib/aws-apigatewayv2");
const { HttpLambdaIntegration } = require("aws-cdk-lib/aws-apigatewayv2-integrations");
const { Runtime } = require("aws-cdk-lib/aws-lambda");
const { SqsEventSource } = require("aws-cdk-lib/aws-lambda-event-sources");
const { NodejsFunction } = require("aws-cdk-lib/aws-lambda-nodejs");
const { Queue } = require("aws-cdk-lib/aws-sqs");
const services = require("./services.json");

const app = new App({ outdir: "cdk.out", analyticsReporting: false, stackTraces: false });

services.forEach((functions, number) => {
  const stack = new Stack(app, `service${number}`);
  const api = new HttpApi(stack, "api");
  for (const { id, queue: queueId, sends, consumes } of functions) {
    const queue = stack.node.tryFindChild(queueId) ?? new Queue(stack, queueId);
    const fn = new NodejsFunction(stack, id, {
      entry: `runtime/${id}.ts`,
      runtime: Runtime.NODEJS_22_X,
      timeout: Duration.seconds(5),
      environment: sends ? { QUEUE_URL: queue.queueUrl } : {},
      bundling: { bundleAwsSDK: true, logLevel: "error" },
    });
    if (sends) queue.grantSendMessages(fn);
    if (consumes) {
      fn.addEventSource(new SqsEventSource(queue));
    } else {
      const integration = new HttpLambdaIntegration(id, fn);
      api.addRoutes({ path: `/${id}`, methods: [HttpMethod.POST], integration });
    }
  }
});

app.synth();
