"""Which apps an app reaches through its imports, and what is wrong with that."""

from __future__ import annotations

from collections.abc import Iterable

from notation_core.builder.compiler.link.other_apps import import_site
from notation_core.builder.compiler.link.program import reach
from notation_core.shared.diagnostics import Diagnostic, Note
from notation_pants.compat import concurrently, implicitly
from notation_pants.util_rules.app import AppTarget
from notation_pants.util_rules.programs import find_imported_apps, load_program, to_build


class AppGraph:
    """Some apps and all that they reach, by address."""

    def __init__(self) -> None:
        self.apps: dict[str, AppTarget] = {}
        self.imports: dict[str, list[str]] = {}

    def in_order(self, roots: Iterable[AppTarget]) -> list[AppTarget]:
        """Each after those that it imports."""
        addresses = reach((each.address.spec for each in roots), self.imports.__getitem__)
        return [self.apps[each] for each in addresses]

    def cycle_through(self, start: str) -> list[str]:
        """The shortest, from `start` and back to it. Empty if there is none."""
        ways = [[start]]
        seen = set()
        for way in ways:
            for following in self.imports[way[-1]]:
                if following == start:
                    return [*way, start]
                if following not in seen:
                    seen.add(following)
                    ways.append([*way, following])
        return []


async def app_graph(roots: Iterable[AppTarget]) -> AppGraph:
    graph, wave = AppGraph(), list(roots)
    while wave:
        found = await concurrently(find_imported_apps(each, **implicitly()) for each in wave)
        written = {}
        for app, imported in zip(wave, found):
            graph.apps[app.address.spec] = app
            graph.imports[app.address.spec] = [each.address.spec for each in imported.apps]
            for other in imported.apps:
                written[other.address.spec] = other, app.sees_generated
        wave = [
            await to_build(other) if sees_generated else other
            for address, (other, sees_generated) in written.items()
            if address not in graph.apps
        ]
    return graph


async def problems_between_apps(app: AppTarget) -> tuple[Diagnostic, ...]:
    graph, program = await app_graph([app]), await load_program(app)
    own = app.address.spec
    if cycle := graph.cycle_through(own):
        notes = []
        for importer, imported in zip(cycle[1:], cycle[2:]):
            site = import_site(await load_program(graph.apps[importer]), imported)
            notes.append(Note(f"{importer} imports {imported} here", site))
        problem = Diagnostic(
            f"these apps import each other, so none can be deployed first: {' -> '.join(cycle)}",
            import_site(program, cycle[1]),
            "move what they share into an app that imports none of them",
            tuple(notes),
        )
        return (problem,)
    by_stack: dict[str, str] = {}
    for address, each in graph.apps.items():
        first = by_stack.setdefault(each.stack, address)
        if first != address:
            problem = Diagnostic(
                f"{first} and {address} both have the stack {each.stack}, and {own} uses both",
                import_site(program, address) or import_site(program, graph.imports[own][0]),
                "give one of them another `stack` in its BUILD file",
            )
            return (problem,)
    return ()
