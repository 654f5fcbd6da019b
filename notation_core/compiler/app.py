"""Compiles one app: its mistakes, what evaluation runs, and what its functions are made from."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field

from notation_core.compiler.emit.bundle import RuntimeModule, runtime_modules
from notation_core.compiler.emit.copies import Copies, make_copies
from notation_core.compiler.link.boundary import import_errors, migration_errors
from notation_core.compiler.link.declarations import find_declarations
from notation_core.compiler.link.link import Link
from notation_core.compiler.link.program import Program
from notation_core.diagnostics import Diagnostic, Site, has_errors


@dataclass(eq=False)
class CompiledApp:
    diagnostics: tuple[Diagnostic, ...]
    # None if the app's mistakes leave nothing to evaluate.
    copies: Copies | None = None
    runtime: dict[str, RuntimeModule] = field(default_factory=dict)

    def at_users_lines(self, diagnostic: Diagnostic) -> Diagnostic:
        """Moves any site in a file that was evaluated back to the user's own."""
        printed = self.copies.printed if self.copies else {}

        def move(site: Site) -> Site:
            copy = printed.get(site.path)
            return copy.site(site.line - 1, site.column - 1) if copy else site

        return diagnostic.relocated(move)


def compile_app(program: Program) -> CompiledApp:
    if migrations := tuple(migration_errors(program)):
        return CompiledApp(migrations)
    link = Link(program, program.runtime_side)
    reached = dict.fromkeys([*program.infra_side, *program.runtime_side])
    import_problems = list(import_errors(link.origins, reached))
    found = [*import_problems, *link.runtime_errors(link.all_functions), *_undeployed(link)]
    if has_errors(import_problems):
        return CompiledApp(tuple(found))
    copies = make_copies(link)
    return CompiledApp((*found, *copies.diagnostics), copies, runtime_modules(link))


def _undeployed(link: Link) -> Iterator[Diagnostic]:
    program = link.program
    others = sorted(program.runtime.difference(program.declared))
    facts = find_declarations(link.origins, others)
    for path in others:
        module = program.sources[path].module
        calls = [call for call in module.names.calls.get(None, ()) if call in facts[path].declaring]
        if calls:
            yield Diagnostic(
                "infra never reaches this module, so what it declares is not deployed",
                module.site(calls[0].start),
                'import it from an infra module with { type: "runtime" }',
                severity="warning",
            )
