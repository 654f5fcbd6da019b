import { lambda } from "@notation/aws/lambda" with { type: "infra" };
import { json } from "@notation/aws/lambda.fn";
import { address } from "../infra/directory" with { type: "infra" };

const { handle } = lambda({ id: "about" });

export const describe = handle.apiRequest(async () =>
  json({ publishedAs: address.name, version: address.version }),
);
