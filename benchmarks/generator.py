"""Generates the benchmark's app, once for Notation and once as plain Lambda handlers.

Functions come in fours, around one queue: the first validates with zod and sends with the SQS
client, the second only replies, the third validates with zod, and the fourth consumes the queue.
In the varied app each also takes names from lodash-es, and the senders use other SQS commands too.
"""

from __future__ import annotations

import json
import random
from dataclasses import dataclass
from pathlib import Path
from textwrap import indent

# One API, and one CDK stack, per service. A CloudFormation stack holds at most 500 resources.
FUNCTIONS_PER_SERVICE = 40

SHARED = """\
import ms from "ms";

export const release = "%s";

export function reply(value: unknown) {
  const headers = { "cache-control": `max-age=${ms("5m") / 1000}` };
  return { statusCode: 200, headers, body: JSON.stringify({ release, value }) };
}
"""

_LODASH_NAMES = """
    camelCase capitalize chunk clamp cloneDeep compact countBy debounce deburr defaults difference
    escape every filter find flatten flattenDeep get groupBy has intersection invert isEmpty isEqual
    kebabCase keyBy map mapKeys mapValues maxBy memoize merge minBy omit orderBy padStart partition
    pick pickBy range reject round sample set shuffle snakeCase some sortBy startCase sumBy take
    throttle trim truncate union uniq uniqBy without words zip
    """
_SQS_OPERATIONS = """
    ChangeMessageVisibility DeleteMessage DeleteMessageBatch GetQueueAttributes GetQueueUrl
    ListQueueTags ListQueues PurgeQueue ReceiveMessage SendMessageBatch SetQueueAttributes TagQueue
    """


@dataclass(frozen=True)
class Function:
    number: int
    is_varied: bool = False

    @property
    def id(self) -> str:
        return f"fn{self.number}"

    @property
    def service(self) -> int:
        return self.number // FUNCTIONS_PER_SERVICE

    @property
    def queue(self) -> str:
        return f"queue{self.number // 4}"

    @property
    def validates(self) -> bool:
        return self.number % 2 == 0

    @property
    def sends(self) -> bool:
        return self.number % 4 == 0

    @property
    def consumes(self) -> bool:
        return self.number % 4 == 3

    @property
    def helpers(self) -> list[str]:
        return self._one_or_two_of(_LODASH_NAMES)

    @property
    def other_commands(self) -> list[str]:
        return [f"{name}Command" for name in self._one_or_two_of(_SQS_OPERATIONS) if self.sends]

    def _one_or_two_of(self, names: str) -> list[str]:
        if not self.is_varied:
            return []
        dice = random.Random(self.number)
        return dice.sample(names.split(), dice.choice([1, 2, 2, 2]))

    def preamble(self) -> str:
        lines = ['import { reply } from "../lib/shared";']
        if self.helpers:
            lines.append(f'import {{ {", ".join(self.helpers)} }} from "lodash-es";')
        if self.sends:
            names = ", ".join(["SQSClient", "SendMessageCommand", *self.other_commands])
            lines.append(f'import {{ {names} }} from "@aws-sdk/client-sqs";')
        if self.validates:
            lines.append('import { z } from "zod";')
            lines.append("const Order = z.object({ sku: z.string(), quantity: z.number().int() });")
        if self.sends:
            lines.append("const sqs = new SQSClient({});")
        return "\n".join(lines)

    def handler(self, mark: str, queue_url: str) -> str:
        if self.consumes:
            lines = ["const order = event.Records.map((record) => JSON.parse(record.body));"]
        elif self.validates:
            lines = ["const order = Order.parse(JSON.parse(event.body));"]
        else:
            lines = ["const order = JSON.parse(event.body);"]
        if self.sends:
            lines.append(f"const message = {{ QueueUrl: {queue_url}, MessageBody: event.body }};")
            lines.append("await sqs.send(new SendMessageCommand(message));")
        lines += [f"await sqs.send(new {name}(message));" for name in self.other_commands]
        lines += [f"console.log({name}(order));" for name in self.helpers]
        lines.append(f'return reply({{ from: "{self.id}", mark: "{mark}", order }});')
        return "async (event) => {\n" + indent("\n".join(lines), "  ") + "\n}"

    def notation_module(self, mark: str) -> str:
        lines = ['import { lambda } from "@notation/aws/lambda" with { type: "infra" };']
        grants = ""
        if self.sends:
            queues = f"../infra/queues{self.service}"
            lines.append(f'import {{ {self.queue} }} from "{queues}" with {{ type: "infra" }};')
            grants = f', grants: [{self.queue}.grant(["SendMessage"])]'
        kind = "queueMessage" if self.consumes else "apiRequest"
        handler = self.handler(mark, f"{self.queue}.url")
        lines.append(self.preamble())
        lines.append(f'const {{ handle }} = lambda({{ id: "{self.id}", timeout: 5{grants} }});')
        lines.append(f"export const handler = handle.{kind}({handler});\n")
        return "\n".join(lines)

    def plain_module(self, mark: str) -> str:
        handler = self.handler(mark, "process.env.QUEUE_URL")
        return f"{self.preamble()}\nexport const handler = {handler};\n"


@dataclass(frozen=True)
class App:
    """Apps with different salts share no file and no package step, so each is built cold."""

    size: int
    salt: str
    is_varied: bool = False

    @property
    def functions(self) -> list[Function]:
        return [Function(number, self.is_varied) for number in range(self.size)]

    def services(self) -> list[list[Function]]:
        functions = self.functions
        starts = range(0, self.size, FUNCTIONS_PER_SERVICE)
        return [functions[start : start + FUNCTIONS_PER_SERVICE] for start in starts]

    def notation_files(self) -> dict[str, str]:
        # Nothing imports this external, but it is part of every package step's cache key.
        build = f'notation_app(name="app", externals=["unused-{self.salt}"])\n'
        files = {"BUILD": build, "lib/shared.ts": SHARED % self.salt}
        for function in self.functions:
            files[f"runtime/{function.id}.ts"] = function.notation_module(self.salt)
        for number, functions in enumerate(self.services()):
            files[f"infra/queues{number}.ts"] = self._queues(functions)
            files[f"infra/service{number}.ts"] = self._wiring(number, functions)
        return files

    def plain_files(self) -> dict[str, str]:
        files = {"lib/shared.ts": SHARED % self.salt}
        for function in self.functions:
            files[f"runtime/{function.id}.ts"] = function.plain_module(self.salt)
        wiring = [
            [{"id": f.id, "queue": f.queue, "sends": f.sends, "consumes": f.consumes} for f in part]
            for part in self.services()
        ]
        return {**files, "services.json": json.dumps(wiring)}

    def _queues(self, functions: list[Function]) -> str:
        lines = ['import { queue } from "@notation/aws/sqs";']
        for name in (function.queue for function in functions if function.sends):
            lines.append(f'export const {name} = queue({{ id: "{name}-{self.salt}" }});')
        return "\n".join(lines) + "\n"

    def _wiring(self, number: int, functions: list[Function]) -> str:
        imports = [
            'import { api, router } from "@notation/aws/api-gateway";',
            f'import * as queues from "./queues{number}";',
        ]
        wiring = [f'const routes = router(api({{ name: "service{number}-{self.salt}" }}));']
        for function in functions:
            name = function.id
            imports.append(
                f'import * as {name} from "../runtime/{name}" with {{ type: "runtime" }};'
            )
            if function.consumes:
                wiring.append(f"queues.{function.queue}.consume({name}.handler);")
            else:
                wiring.append(f'routes.post("/{name}", {name}.handler);')
        return "\n".join(imports + wiring) + "\n"


def write(root: Path, files: dict[str, str]) -> None:
    for name, text in files.items():
        path = root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")
