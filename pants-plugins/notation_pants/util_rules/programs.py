"""Follows imports to find an app's modules, up to where another app's infra begins.

Nothing here asks for targets: generating an app's targets evaluates it, and so needs these rules.
"""

from __future__ import annotations

import posixpath
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Optional

from pants.engine.addresses import Address, Addresses
from pants.engine.engine_aware import EngineAwareReturnType
from pants.engine.internals.build_files import AddressFamilyDir
from pants.engine.rules import Rule
from pants.engine.unions import UnionMembership
from pants.util.logging import LogLevel

from notation_core.builder.compiler.link.other_apps import Facade, ambiguous_facade, facade_of
from notation_core.builder.compiler.link.program import Program
from notation_core.builder.compiler.link.source import Source
from notation_core.builder.resolution.tree import ancestors
from notation_pants.compat import (
    collect_rules,
    concurrently,
    implicitly,
    parse_address_family,
    resolve_targets,
    rule,
)
from notation_pants.target_types import NotationApp
from notation_pants.util_rules.app import (
    BAD_ADDRESS,
    AppRequest,
    AppTarget,
    declared_addresses,
    find_layout,
    read_app,
)
from notation_pants.util_rules.generated import NO_GENERATORS, Generators, generated_kind
from notation_pants.util_rules.modules import SourceRequest, follow_imports, resolve_module


@dataclass(frozen=True)
class _Folder:
    path: str


@dataclass(frozen=True)
class _Apps:
    all: tuple[AppTarget, ...]


@rule
async def find_apps_above(folder: _Folder, unions: UnionMembership) -> _Apps:
    """Those in the folder or in one that holds it, straight from their BUILD files."""
    families = await concurrently(
        parse_address_family(**implicitly({AddressFamilyDir(path): AddressFamilyDir}))
        for path in ancestors(folder.path)
    )
    apps = []
    for family in (each.address_family for each in families if each.address_family):
        for name, (_, written) in family.name_to_target_adaptors.items():
            if written.type_alias == NotationApp.alias:
                address = Address(family.namespace, target_name=name)
                apps.append(AppTarget.of(NotationApp(written.kwargs, address, unions)))
    return _Apps(tuple(apps))


@dataclass(frozen=True)
class _Generating(EngineAwareReturnType):
    generators: Generators = NO_GENERATORS
    has_bad_address: bool = False

    def cacheable(self) -> bool:
        """Pants sees no change when a rule that failed goes back to its last good value."""
        return not self.has_bad_address


@rule
async def find_generators(app: AppTarget, unions: UnionMembership) -> _Generating:
    try:
        addresses = await declared_addresses(app)
        targets = await resolve_targets(**implicitly({addresses: Addresses}))
    except BAD_ADDRESS:
        return _Generating(has_bad_address=True)  # Evaluation reports it.
    found = (each.address for each in targets if generated_kind(each, unions))
    return _Generating(Generators(tuple(sorted(found))))


async def _with_own_generators(app: AppTarget) -> AppTarget:
    if not app.dependencies:
        return app
    generators = (await find_generators(app, **implicitly())).generators
    return app.generating(generators) if generators.addresses else app


@dataclass(frozen=True)
class _OthersRequest:
    app: Address
    sees_generated: bool
    folder: str


@dataclass(frozen=True)
class _Owners:
    by_path: Mapping[str, tuple[AppTarget, ...]] = field(hash=False)


@rule
async def find_infra_of_others(request: _OthersRequest) -> _Owners:
    """For the files of one folder."""
    above = await find_apps_above(_Folder(request.folder), **implicitly())
    apps = [each for each in above.all if each.address != request.app]
    seen_as = [await _with_own_generators(a) if request.sees_generated else a for a in apps]
    layouts = await concurrently(find_layout(each, **implicitly()) for each in seen_as)
    by_path: dict[str, tuple[AppTarget, ...]] = {}
    for app, layout in zip(apps, layouts):
        for path in layout.infra:
            if posixpath.dirname(path) == request.folder:
                by_path[path] = (*by_path.get(path, ()), app)
    return _Owners(by_path)


@dataclass(frozen=True)
class _OtherModule:
    owner: AppTarget
    path: str


@dataclass(frozen=True)
class _Described:
    facade: Optional[Facade]


@rule
async def describe_other_module(request: _OtherModule) -> _Described:
    owner = request.owner
    layout = await find_layout(owner, **implicitly())
    sources = await follow_imports(owner.folder, owner.generators, [request.path])
    return _Described(facade_of(request.path, layout, sources))


@rule
async def analyse_facade(described: _Described) -> Source:
    assert described.facade
    return described.facade.source()


async def _infra_of_others(app: AppTarget, paths: list[str]) -> dict[str, tuple[AppTarget, Source]]:
    """Those of `paths` that another app owns, each with that app and its facade."""
    folders = sorted(set(map(posixpath.dirname, paths)))
    listed = await concurrently(
        find_infra_of_others(_OthersRequest(app.address, app.sees_generated, each), **implicitly())
        for each in folders
    )
    candidates = {path: apps for each in listed for path, apps in each.by_path.items()}
    found = {}
    for path in filter(candidates.__contains__, paths):
        owner, *rivals = candidates[path]
        seen_as = await _with_own_generators(owner) if app.sees_generated else owner
        described = await describe_other_module(_OtherModule(seen_as, path), **implicitly())
        if described.facade and rivals:
            names = [each.address.spec for each in candidates[path]]
            described = _Described(ambiguous_facade(path, names))
        if described.facade:
            found[path] = owner, await analyse_facade(described, **implicitly())
    return found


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
        of_others = await _infra_of_others(app, [path for path in wave if path not in own])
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
        if (await _with_own_generators(current)).sees_generated:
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
    with_own = await _with_own_generators(app)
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
