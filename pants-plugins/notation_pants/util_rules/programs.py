"""Follows imports to find an app's modules, up to where another app's infra begins."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from pants.engine.addresses import Address
from pants.engine.rules import Rule
from pants.util.logging import LogLevel

from notation_core.builder.compiler.link.program import Program
from notation_core.builder.compiler.link.source import Source
from notation_pants.compat import collect_rules, concurrently, implicitly, rule
from notation_pants.util_rules.app import AppRequest, AppTarget, find_layout, read_app
from notation_pants.util_rules.declared import with_own_generators
from notation_pants.util_rules.generated import NO_GENERATORS
from notation_pants.util_rules.modules import SourceRequest, resolve_module
from notation_pants.util_rules.owners import infra_of_others


@dataclass(eq=False)
class Crawled:
    program: Program
    # As their BUILD files have them, by address.
    others: Mapping[str, AppTarget]


async def crawl(app: AppTarget, seeds: Iterable[str]) -> Crawled:
    """`seeds` and all that they import. A program of tests has no need of the other modules."""
    layout = await find_layout(app, **implicitly())
    own = {*layout.infra, *layout.runtime, *layout.tests}
    sources: dict[str, Source] = {}
    owners: dict[str, AppTarget] = {}
    wave = sorted(set(seeds))
    while wave:
        of_others = await infra_of_others(app, [path for path in wave if path not in own])
        for path, (owner, facade) in of_others.items():
            owners[path], sources[path] = owner, facade
        wave = [path for path in wave if path not in of_others]
        found = await concurrently(
            resolve_module(SourceRequest(app.folder, app.generators, path), **implicitly())
            for path in wave
        )
        sources.update(zip(wave, found))
        wave = sorted({to for each in found for _, to in each.local_edges} - sources.keys())
    by_path = {path: owner.address.spec for path, owner in owners.items()}
    others = {owner.address.spec: owner for owner in owners.values()}
    return Crawled(Program(layout, sources, by_path), others)


@rule(desc="Find an app's modules", level=LogLevel.DEBUG)
async def crawl_app(app: AppTarget) -> Crawled:
    layout = await find_layout(app, **implicitly())
    return await crawl(app, [*layout.infra, *layout.runtime])


async def load_program(app: AppTarget) -> Program:
    return (await crawl_app(app, **implicitly())).program


@dataclass(frozen=True)
class ImportedApps:
    """As their BUILD files have them, each with those of its modules that are imported."""

    modules: tuple[tuple[AppTarget, tuple[str, ...]], ...]

    @property
    def apps(self) -> list[AppTarget]:
        return [app for app, _ in self.modules]


@rule
async def find_imported_apps(app: AppTarget) -> ImportedApps:
    """Few edits change it."""
    crawled = await crawl_app(app, **implicitly())
    paths = sorted(crawled.program.owners.items())
    return ImportedApps(
        tuple(
            (other, tuple(path for path, owner in paths if owner == address))
            for address, other in sorted(crawled.others.items())
        )
    )


async def _written_imports_need_generated_files(app: AppTarget) -> bool:
    seen, waiting = {app}, [app]
    while waiting:
        current = waiting.pop()
        if (await with_own_generators(current)).sees_generated:
            return True
        new = set((await find_imported_apps(current, **implicitly())).apps) - seen
        seen |= new
        waiting += new
    return False


@dataclass(frozen=True)
class _ToBuild:
    app: AppTarget


@rule
async def decide_on_generated_files(app: AppTarget) -> _ToBuild:
    with_own = await with_own_generators(app)
    if not with_own.sees_generated and await _written_imports_need_generated_files(app):
        return _ToBuild(app.generating(NO_GENERATORS))
    return _ToBuild(with_own)


async def to_build(app: AppTarget) -> AppTarget:
    """From an app as its BUILD file has it. It is the same unless it needs generated files."""
    return (await decide_on_generated_files(app, **implicitly())).app


async def written_app_of(member: Address) -> AppTarget:
    """The app that generated the target at `member`, with no generated file in sight."""
    return await read_app(AppRequest(member.maybe_convert_to_target_generator()), **implicitly())


async def app_of(member: Address) -> AppTarget:
    return await to_build(await written_app_of(member))


def rules() -> Iterable[Rule]:
    return collect_rules()
