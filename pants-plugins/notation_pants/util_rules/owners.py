"""Finds which other app's infra a file is, and gives the facade that stands for it.

It reads BUILD files, and asks for no target: generating an app's targets needs these rules.
"""

from __future__ import annotations

import posixpath
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Optional

from pants.engine.addresses import Address
from pants.engine.internals.build_files import AddressFamilyDir
from pants.engine.rules import Rule
from pants.engine.unions import UnionMembership

from notation_core.builder.compiler.link.other_apps import Facade, ambiguous_facade, facade_of
from notation_core.builder.compiler.link.source import Source
from notation_core.builder.resolution.tree import ancestors
from notation_pants.compat import (
    collect_rules,
    concurrently,
    implicitly,
    parse_address_family,
    rule,
)
from notation_pants.target_types import NotationApp
from notation_pants.util_rules.app import AppTarget, find_layout
from notation_pants.util_rules.declared import with_own_generators
from notation_pants.util_rules.modules import follow_imports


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
    seen_as = [await with_own_generators(a) if request.sees_generated else a for a in apps]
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
async def analyse_facade(facade: Facade) -> Source:
    return facade.source()


async def infra_of_others(app: AppTarget, paths: list[str]) -> dict[str, tuple[AppTarget, Source]]:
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
        seen_as = await with_own_generators(owner) if app.sees_generated else owner
        facade = (await describe_other_module(_OtherModule(seen_as, path), **implicitly())).facade
        if facade is None:
            continue
        if rivals:
            facade = ambiguous_facade(path, [each.address.spec for each in candidates[path]])
        found[path] = owner, await analyse_facade(facade, **implicitly())
    return found


def rules() -> Iterable[Rule]:
    return collect_rules()
