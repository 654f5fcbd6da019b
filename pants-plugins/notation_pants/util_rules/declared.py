"""What an app's `dependencies` give it: files to read, and targets that generate more."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from pants.engine.addresses import Addresses
from pants.engine.engine_aware import EngineAwareReturnType
from pants.engine.fs import Digest
from pants.engine.rules import Rule
from pants.engine.target import Target
from pants.engine.unions import UnionMembership

from notation_core.shared.diagnostics import Diagnostic
from notation_pants.compat import collect_rules, implicitly, resolve_targets, rule
from notation_pants.util_rules.app import BAD_ADDRESS, AppTarget, declared_addresses
from notation_pants.util_rules.generated import Generators, generated_kind, sources_of


@dataclass(frozen=True)
class _Declared(EngineAwareReturnType):
    targets: tuple[Target, ...] = ()
    diagnostics: tuple[Diagnostic, ...] = ()

    def cacheable(self) -> bool:
        """Pants sees no change when a rule that failed goes back to its last good value."""
        return not self.diagnostics


@rule
async def find_declared_targets(app: AppTarget) -> _Declared:
    try:
        addresses = await declared_addresses(app)
        return _Declared(tuple(await resolve_targets(**implicitly({addresses: Addresses}))))
    except BAD_ADDRESS as error:
        return _Declared(diagnostics=(Diagnostic(str(error)),))


@dataclass(frozen=True)
class DeclaredFiles:
    digest: Digest
    diagnostics: tuple[Diagnostic, ...]


@rule
async def find_declared_files(app: AppTarget, unions: UnionMembership) -> DeclaredFiles:
    declared = await find_declared_targets(app, **implicitly())
    return DeclaredFiles(await sources_of(declared.targets, unions), declared.diagnostics)


@rule
async def find_generators(app: AppTarget, unions: UnionMembership) -> Generators:
    """A bad address is left for evaluation to report."""
    targets = (await find_declared_targets(app, **implicitly())).targets
    return Generators(tuple(sorted(t.address for t in targets if generated_kind(t, unions))))


async def with_own_generators(app: AppTarget) -> AppTarget:
    if not app.dependencies:
        return app
    generators = await find_generators(app, **implicitly())
    return app.generating(generators) if generators.addresses else app


def rules() -> Iterable[Rule]:
    return collect_rules()
