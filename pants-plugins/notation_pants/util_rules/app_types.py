"""Generates an app's notation-env.d.ts, for `check` and `notation-types`."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from pants.engine.addresses import Address
from pants.engine.rules import Rule

from notation_core.builder.typegen.crossings import declarations_for
from notation_core.builder.typegen.declarations import Declarations
from notation_core.shared.diagnostics import Diagnostic
from notation_pants.compat import collect_rules, concurrently, implicitly, rule
from notation_pants.util_rules.app import AppTarget, app_of, find_layout
from notation_pants.util_rules.extension import ExtensionRequest, package_extension
from notation_pants.util_rules.modules import crawl


@dataclass(frozen=True)
class AppsInFolder:
    """Apps that share a folder share its notation-env.d.ts and its tsconfig."""

    folder: str
    apps: tuple[AppTarget, ...]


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
    problems: list[Diagnostic] = []
    for app in group.apps:
        layout = await find_layout(app, **implicitly())
        programs.append(await crawl(layout, [*layout.infra, *layout.runtime, *layout.tests]))
        if app.extension:
            request = ExtensionRequest(app.folder, app.extension)
            extension = await package_extension(request, **implicitly())
            custom.append(extension.declarations)
            problems += extension.diagnostics
    found = declarations_for(group.folder, programs, custom)
    return Declarations(found.path, found.text, (*found.diagnostics, *problems))


def rules() -> Iterable[Rule]:
    return collect_rules()
