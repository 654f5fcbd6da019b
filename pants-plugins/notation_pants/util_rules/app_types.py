"""Generates an app's notation-env.d.ts, for `check` and `notation-types`."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace

from pants.engine.addresses import Address
from pants.engine.rules import Rule

from notation_core.builder.compiler.link.source import Source
from notation_core.builder.typegen.crossings import declarations_for, texts_of
from notation_core.builder.typegen.declarations import Declarations
from notation_core.shared.diagnostics import Diagnostic
from notation_pants.compat import collect_rules, concurrently, implicitly, rule
from notation_pants.util_rules.app import AppTarget, find_layout
from notation_pants.util_rules.extension import ExtensionRequest, package_extension
from notation_pants.util_rules.generated import Generators
from notation_pants.util_rules.modules import follow_imports
from notation_pants.util_rules.programs import app_of, crawl, to_build
from notation_pants.util_rules.resource_types import types_named_in


@dataclass(frozen=True)
class AppsInFolder:
    """Apps that share a folder share its notation-env.d.ts and its tsconfig."""

    folder: str
    apps: tuple[AppTarget, ...]

    @property
    def generators(self) -> Generators:
        found = {each for app in self.apps for each in app.generators.addresses}
        return Generators(tuple(sorted(found)))


async def apps_by_folder(members: Iterable[Address]) -> list[AppsInFolder]:
    generators = sorted({member.maybe_convert_to_target_generator() for member in members})
    apps = await concurrently(app_of(address) for address in generators)
    return [
        AppsInFolder(folder, tuple(app for app in apps if app.folder == folder))
        for folder in sorted({app.folder for app in apps})
    ]


@rule
async def generate_declarations(group: AppsInFolder) -> Declarations:
    programs, custom = [], []
    of_others: dict[str, Source] = {}
    problems: list[Diagnostic] = []
    for app in group.apps:
        layout = await find_layout(app, **implicitly())
        crawled = await crawl(app, [*layout.infra, *layout.runtime, *layout.tests])
        programs.append(crawled.program)
        for path, address in crawled.program.owners.items():
            owner = await to_build(crawled.others[address])
            of_others.update(await follow_imports(owner.folder, owner.generators, [path]))
        if app.extension:
            request = ExtensionRequest(app.folder, app.extension)
            extension = await package_extension(request, **implicitly())
            custom.append(extension.declarations)
            problems += extension.diagnostics
    custom += (await types_named_in(texts_of(programs, of_others)))["declarations"]
    found = declarations_for(group.folder, programs, custom, of_others)
    return replace(found, diagnostics=(*found.diagnostics, *problems))


def rules() -> Iterable[Rule]:
    return collect_rules()
