"""Checks an evaluation and its reads, and expands them to one graph of resources."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, TypedDict, cast

from notation_core.cloud.assembly.constructs import (
    ConstructChecker,
    constructs_used,
    evaluation_decoders,
)
from notation_core.cloud.assembly.format import assembly_json
from notation_core.cloud.assembly.invalid_settings import suggestion
from notation_core.cloud.assembly.reads import Exports
from notation_core.cloud.graph.compile import check_ref, compile_graph
from notation_core.cloud.graph.encoding import encode
from notation_core.cloud.model.catalog import Catalog
from notation_core.cloud.model.definitions import Definition, needs
from notation_core.cloud.model.expansion import App, ResourceGroup
from notation_core.cloud.model.infra import Construct, imported_infra
from notation_core.cloud.model.lookups import LookupType
from notation_core.cloud.model.settings import IMPORTED
from notation_core.cloud.model.values import Concat, Output, Value, map_leaves, refs_in
from notation_core.shared.assembly_file import (
    AssemblyJson,
    FunctionJson,
    FunctionSummary,
    OfferJson,
)
from notation_core.shared.diagnostics import (
    AppError,
    Diagnostic,
    Note,
    Site,
    has_errors,
    site_to_json,
)
from notation_core.shared.errors import describe_error
from notation_core.shared.messages.assembling import AssembleRequest, CodeToPackage, Problem, Sites
from notation_core.shared.messages.evaluation import EvaluationRecord


class Assembling(AssembleRequest):
    evaluation: EvaluationRecord


class Assembled(TypedDict):
    assembly: AssemblyJson | None
    diagnostics: list[Problem]
    code: dict[str, CodeToPackage]
    sites: Sites


class Assembler:
    """For one choice of the branches of `byEnvironment`."""

    def __init__(self, request: Assembling, catalog: Catalog) -> None:
        self._request = request
        self._evaluation = request["evaluation"]
        self._catalog = catalog
        recorded = {each["type"] for each in self._evaluation["constructs"]}
        imported = {type: imported_infra(type) for type in recorded if type.endswith(IMPORTED)}
        self._types = {**catalog.infra, **imported}
        self._partial = not self._evaluation["complete"] or bool(self._evaluation["problems"])
        self._decoders = evaluation_decoders(self._evaluation["constructs"])
        self._diagnostics: list[Diagnostic] = []
        self._read_problems: list[tuple[str, int, Diagnostic]] = []
        self._groups: dict[str, ResourceGroup] = {}
        self._sites: dict[str, Site] = {}
        self._outputs: dict[str, Mapping[str, Value]] = {}

    def run(self) -> Assembled:
        assembly = None
        try:
            assembly = self._assemble()
        except AppError as error:
            self._diagnostics += error.diagnostics
        except Exception as error:
            # A validator or an identity function in the app's own Python can raise anything.
            site = self._catalog.site_of(error)
            if site is None:
                raise
            self._diagnostics.append(Diagnostic(describe_error(error), site))
        failed = has_errors([*self._diagnostics, *(item for *_, item in self._read_problems)])
        problems = problems_of(self._diagnostics)
        problems += [Problem(**item.to_json(), read=(id, n)) for id, n, item in self._read_problems]
        return {
            "assembly": None if failed else assembly,
            "diagnostics": problems,
            "code": {
                id: {**group.code, "site": site_to_json(group.site)}
                for id, group in self._groups.items()
                if group.code
            },
            "sites": {id: site.to_json() for id, site in self._sites.items()},
        }

    def _assemble(self) -> AssemblyJson | None:
        checker = ConstructChecker(self._types, self._decoders, self._partial)
        self._diagnostics = checker.diagnostics
        constructs = sorted(checker.check(self._evaluation["constructs"]), key=lambda c: c.id)
        handlers: defaultdict[str, dict[str, str]] = defaultdict(dict)
        for handler in self._evaluation["handlers"]:
            handlers[handler["function"]][handler["name"]] = handler["kind"]
        on_request = {
            Output(each.id, name)
            for each in constructs
            for name in self._types[each.type].on_request
        }
        exports = Exports(self._evaluation["exports"], self._decoders, self._partial, on_request)
        reads = self._reads(exports, {construct.id for construct in constructs})
        app = App(
            self._types,
            constructs,
            handlers,
            reads,
            self._request.get("with_es_modules", ()),
            self._request.get("schemas", {}),
        )
        for construct in constructs:
            self._expand(construct, app)
        self._diagnostics += app.diagnostics
        # With constructs left out, the graph would only report the gaps that they leave.
        if self._partial or has_errors(self._diagnostics):
            return None

        definitions = [
            self._link(definition)
            for group in self._groups.values()
            for definition in group.resources
        ]
        exported = exports.outputs(but=self._request.get("other_modules", ()))
        outputs = {key: self._substitute(value, None) for key, value in exported.items()}
        if not self._request.get("is_bare"):
            self._diagnostics += self._check_contract(outputs)
        linked = _without_idle_lookups(self._catalog.linked(definitions), outputs)
        graph = compile_graph(linked, self._catalog.scopes)
        self._sites = {each.id: each.site for each in graph.definitions if each.site}
        for key, value in outputs.items():
            for ref in refs_in(value):
                self._diagnostics += check_ref(key, ref, graph.by_id, None)
        functions = {
            id: _function_json(id, group.function, app)
            for id, group in self._groups.items()
            if group.function is not None
        }
        in_graph = {each.group for each in graph.definitions}
        return assembly_json(
            stack=self._request["stack"],
            app=self._request["app_dir"] or ".",
            name=self._request.get("name", ""),
            extension=self._request.get("extension"),
            constructs={id: group.type for id, group in self._groups.items() if id in in_graph},
            functions=functions,
            outputs=outputs,
            offers=list(self._offers(constructs)),
            graph=graph,
        )

    def _offers(self, constructs: Iterable[Construct[Any]]) -> Iterator[OfferJson]:
        for each in constructs:
            outputs = self._outputs.get(each.id)
            if outputs and not each.owner and not self._types[each.type].owns_nothing:
                linked = self._substitute(outputs, each.site)
                yield {"id": each.id, "type": each.type, "outputs": encode(linked)}

    def _reads(self, exports: Exports, valid: set[str]) -> dict[str, dict[str, Value]]:
        found = {}
        for function, reads in self._request["reads"].items():
            resolved = exports.resolve(reads)
            self._read_problems += ((function, *problem) for problem in resolved.problems)
            found[function] = {
                key: value
                for key, value in resolved.values.items()
                if valid.issuperset(constructs_used(value))
            }
        return found

    def _expand(self, construct: Construct[Any], app: App) -> None:
        infra = self._types[construct.type]
        if infra.expand is None:
            return
        group = self._groups[construct.id] = ResourceGroup(construct)
        if construct.owner:
            relied_on = {name: getattr(construct.settings, name) for name in infra.relied_on}
            for name in construct.owner.outputs:
                construct.owner.add_import(name, group, relied_on)
        try:
            outputs = self._outputs[construct.id] = infra.expand(construct, group, app) or {}
            for value in (outputs, *(definition.config for definition in group.resources)):
                encode(map_leaves(value, _without_outputs))
        except Exception as error:
            site = self._catalog.site_of(error)
            notes = [Note("raised here", site)] if site else []
            message = f"cannot expand the {infra.label} {construct.id}: {describe_error(error)}"
            app.report(message, construct.site, notes=notes)
        for definition in group.resources:
            if definition.resource.type not in self._catalog.resources:
                message = f"no provider lists the resource type {definition.resource.type}"
                app.report(message, construct.site, "add it to the extension's `resources`")

    def _link(self, definition: Definition) -> Definition:
        return replace(definition, config=self._substitute(definition.config, definition.site))

    def _substitute(self, value: Value, site: Site | None, trail: tuple[Output, ...] = ()) -> Value:
        """`value` with each construct's output replaced by what its `expand` returned."""

        def change(leaf: Any) -> Value:
            if isinstance(leaf, Concat):
                return Concat(*self._substitute(leaf.parts, site, trail))
            if not isinstance(leaf, Output):
                return leaf
            known = self._outputs.get(leaf.construct, {})
            place = site or (group.site if (group := self._groups.get(leaf.construct)) else None)
            if leaf in trail:
                message = f"the output {leaf.construct}.{leaf.name} is defined by itself"
                raise AppError(Diagnostic(message, place))
            if leaf.name not in known:
                message = f"{leaf.construct} has no output {leaf.name}"
                raise AppError(Diagnostic(message, place, f"its outputs: {', '.join(known)}"))
            return self._substitute(known[leaf.name], site, (*trail, leaf))

        return map_leaves(value, change)

    def _check_contract(self, outputs: Mapping[str, Value]) -> Iterator[Diagnostic]:
        for fields in self._catalog.scopes.values():
            for field in fields:
                if isinstance(field.source, str) and field.source not in outputs:
                    yield Diagnostic(
                        f"the variable {field.key} comes from {field.source}, "
                        "which is not an output that infra exports",
                        self._catalog.site,
                        f"{suggestion(field.source, list(outputs))}"
                        "an output key looks like infra/orders#orderQueue.url",
                    )


def _without_idle_lookups(
    definitions: Sequence[Definition], outputs: Mapping[str, Value]
) -> list[Definition]:
    """What nothing uses is never read, so its value stays out of state."""
    idle = {each.id: each for each in definitions if isinstance(each.resource, LookupType)}
    if not idle:
        return list(definitions)
    used = [ref.target for ref in refs_in(outputs)]
    used += (id for each in definitions if each.id not in idle for id in needs(each))
    while used:
        if lookup := idle.pop(used.pop(), None):
            used += needs(lookup)
    return [each for each in definitions if idle.get(each.id) is not each]


def _function_json(id: str, summary: FunctionSummary, app: App) -> FunctionJson:
    return cast(
        FunctionJson, {**summary, "handlers": list(app.handlers(id)), "reads": list(app.reads(id))}
    )


def problems_of(diagnostics: Iterable[Diagnostic]) -> list[Problem]:
    return [cast(Problem, each.to_json()) for each in dict.fromkeys(diagnostics)]


def _without_outputs(leaf: Any) -> Value:
    if isinstance(leaf, Concat):
        return map_leaves(leaf.parts, _without_outputs)
    return None if isinstance(leaf, Output) else leaf
