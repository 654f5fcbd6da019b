"""The module `@notation/custom`: a typed factory for each construct that an extension defines."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Sequence
from typing import Any

from notation_core.cloud.model.infra import Infra
from notation_core.cloud.typescript import TypeWriter, members_of
from notation_core.shared.errors import NotationError


def factories_module(constructs: Sequence[Infra[Any]]) -> str:
    # Exported under another name, since a factory's own may be a reserved word.
    lines = ['import { defineConstruct } from "@notation/aws/core";']
    for index, (name, infra) in enumerate(_named(constructs)):
        arguments = f"{json.dumps(infra.type)}, {json.dumps(list(infra.outputs))}"
        lines.append(f"const factory{index} = /* @__PURE__ */ defineConstruct({arguments});")
        lines.append(f"export {{ factory{index} as {name} }};")
    return "\n".join(lines) + "\n"


def declarations(constructs: Sequence[Infra[Any]]) -> str:
    writer = TypeWriter()
    lines = [
        'declare module "@notation/custom" {',
        '  import type * as core from "@notation/aws/core";',
    ]
    for index, (name, infra) in enumerate(_named(constructs)):
        lines += [
            "",
            f"  const factory{index}: core.Factory & (<const Id extends string>(",
            "    settings: core.CommonSettings & { id: core.ConstructId<Id> } & core.EachVarying<{",
            *(f"      {line}" for line in writer.lines(members_of(infra.settings))),
            "    }>,",
            "  ) => {",
            *(
                f"    readonly {json.dumps(output)}: core.OutputValue<{writer.spell(kind)}>;"
                for output, kind in infra.outputs.items()
            ),
            "  });",
            f"  export {{ factory{index} as {name} }};",
        ]
    return "\n".join([*lines, "}\n"])


def _named(constructs: Iterable[Infra[Any]]) -> list[tuple[str, Infra[Any]]]:
    named: dict[str, Infra[Any]] = {}
    for infra in constructs:
        words = "".join(w[:1].upper() + w[1:] for w in re.findall(r"[A-Za-z0-9]+", infra.label))
        name = words[:1].lower() + words[1:]
        if not name[:1].isalpha():
            raise NotationError(f"the label of {infra.type} names its factory: start with a letter")
        if named.setdefault(name, infra) is not infra:
            raise NotationError(
                f"the factories of {named[name].type} and {infra.type} would both be {name}: "
                "give define_infra another label for one"
            )
    return sorted(named.items())
