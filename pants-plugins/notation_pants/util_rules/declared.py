"""What an app's `dependencies` give it: files to read, and targets that generate more."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from pants.engine.addresses import Addresses
from pants.engine.engine_aware import EngineAwareReturnType
from pants.engine.fs import EMPTY_DIGEST, Digest
from pants.engine.rules import Rule
from pants.engine.unions import UnionMembership

from notation_core.shared.diagnostics import Diagnostic
from notation_pants.compat import (
    collect_rules,
    implicitly,
    resolve_targets,
    rule,
)
from notation_pants.util_rules.app import (
    BAD_ADDRESS,
    AppTarget,
    declared_addresses,
)
from notation_pants.util_rules.generated import (
    NO_GENERATORS,
    Generators,
    generated_kind,
    sources_of,
)


@dataclass(frozen=True)
class DeclaredFiles(EngineAwareReturnType):
    digest: Digest = EMPTY_DIGEST
    diagnostics: tuple[Diagnostic, ...] = ()

    def cacheable(self) -> bool:
        """Pants sees no change when a rule that failed goes back to its last good value."""
        return not self.diagnostics


@rule
async def find_declared_files(app: AppTarget, unions: UnionMembership) -> DeclaredFiles:
    try:
        addresses = await declared_addresses(app)
        targets = await resolve_targets(**implicitly({addresses: Addresses}))
    except BAD_ADDRESS as error:
        return DeclaredFiles(diagnostics=(Diagnostic(str(error)),))
    return DeclaredFiles(await sources_of(targets, unions))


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


async def with_own_generators(app: AppTarget) -> AppTarget:
    if not app.dependencies:
        return app
    generators = (await find_generators(app, **implicitly())).generators
    return app.generating(generators) if generators.addresses else app


def rules() -> Iterable[Rule]:
    return collect_rules()
