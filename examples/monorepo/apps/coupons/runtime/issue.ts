import { randomUUID } from "node:crypto";
import { documents } from "@acme/common/documents";
import { withBody } from "@acme/common/requests";
import { PutCommand } from "@aws-sdk/lib-dynamodb";
import { lambda } from "@notation/aws/lambda" with { type: "infra" };
import { json } from "@notation/aws/lambda.fn";
import { z } from "zod";
import { coupons } from "~/infra/data" with { type: "infra" };

const { handle } = lambda({
  id: "issue",
  memory: 256,
  timeout: 10,
  grants: [coupons.grant(["PutItem"])],
});

const NewCoupon = z.object({ percent: z.int().min(1).max(100), lastDay: z.iso.date() });

export const issueCoupon = handle.jwtAuthorizedApiRequest((request) =>
  withBody(request, NewCoupon, async (terms) => {
    const coupon = { code: randomUUID(), ...terms };
    await documents.send(new PutCommand({ TableName: coupons.name, Item: coupon }));
    return json(coupon, 201);
  }),
);
