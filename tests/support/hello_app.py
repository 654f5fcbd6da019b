"""The smallest useful app: one function behind one route."""

HELLO_APP = {
    "infra/api.ts": """
        import { api, router } from "@notation/aws/api-gateway";
        import { hello } from "../runtime/greeter" with { type: "runtime" };

        router(api({ name: "site" })).get("/hello", hello);
    """,
    "runtime/greeter.ts": """
        import { lambda } from "@notation/aws/lambda" with { type: "infra" };
        import { json } from "@notation/aws/lambda.fn";

        const greeter = lambda({ id: "greeter" });
        export const hello = greeter.handle.apiRequest(() => json({ hello: "world" }));
    """,
}
