import { api, router } from "@notation/aws/api-gateway";
import { parameter } from "@notation/custom";
import * as about from "../runtime/about" with { type: "runtime" };

const web = api({ name: "web" });

// Other services look up this API's address here.
export const address = parameter({ id: "address", value: web.url });

router(web).get("/about", about.describe);
