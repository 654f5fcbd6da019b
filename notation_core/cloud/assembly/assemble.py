"""Answers the build's request, for every environment that the app tells apart."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping
from pathlib import Path

from notation_core.cloud.assembly import variants
from notation_core.cloud.assembly.assembler import Assembled, Assembler, Assembling, problems_of
from notation_core.cloud.assembly.imports import with_imports
from notation_core.cloud.extension.loading import load_catalog
from notation_core.cloud.model.catalog import Catalog
from notation_core.shared.diagnostics import AppError, Diagnostic, site_from_json
from notation_core.shared.messages.assembling import Problem
from notation_core.shared.messages.evaluation import BY_ENVIRONMENT, EvaluationRecord

_ONE_ZIP = "one zip deploys to every environment: give it one value"


def assemble(request: Assembling, folder: Path = Path()) -> Assembled:
    """`folder` holds the packaged extension, if there is one."""
    try:
        catalog = load_catalog(folder, request.get("extension"), request["app_dir"])
    except AppError as error:
        problems = problems_of(error.diagnostics)
        return {"assembly": None, "diagnostics": problems, "code": {}, "sites": {}}

    evaluation = with_imports(request["evaluation"], request.get("other_apps", {}), catalog)

    def run(selection: variants.Selection) -> Assembled:
        chosen = variants.chosen(evaluation, selection)
        return Assembler({**request, "evaluation": chosen}, catalog).run()

    keys = set(variants.keys_in([evaluation["constructs"], evaluation["exports"]]))
    others = {each: run(each) for each in variants.selections(keys, catalog.policy)}
    result = run(())
    problems = [*result["diagnostics"], *_only_in(others, result)]
    problems += problems_of(_varying_zips(evaluation, catalog, others, result))

    base = result["assembly"]
    if any(each["severity"] == "error" for each in problems):
        base = None
    for selection, other in others.items():
        result["sites"] |= other["sites"]
        if base and other["assembly"]:
            variant = variants.difference(base, other["assembly"], selection)
            base.setdefault("environments", []).append(variant)
    return {**result, "assembly": base, "diagnostics": problems}


def _only_in(others: Mapping[variants.Selection, Assembled], base: Assembled) -> Iterator[Problem]:
    seen = set(map(json.dumps, base["diagnostics"]))
    for selection, other in others.items():
        for problem in other["diagnostics"]:
            if json.dumps(problem) not in seen:
                seen.add(json.dumps(problem))
                where = ", of the stage ".join(selection)
                yield {**problem, "message": f"in {where}: {problem['message']}"}


def _varying_zips(
    evaluation: EvaluationRecord,
    catalog: Catalog,
    others: Mapping[variants.Selection, Assembled],
    base: Assembled,
) -> Iterator[Diagnostic]:
    valid = [each["code"] for each in (base, *others.values()) if each["assembly"]]
    for construct in evaluation["constructs"]:
        id, infra = construct["id"] or "", catalog.infra.get(construct["type"])
        if infra is None:
            continue
        names = []
        for name in infra.settings.same_in_every_environment:
            given = construct["settings"].get(name)
            if isinstance(given, dict) and BY_ENVIRONMENT in given:
                names.append(name)
        if any(code.get(id) != valid[0].get(id) for code in valid):
            names.append("code")
        for name in names:
            message = f"the {name} of {id} cannot differ between environments"
            yield Diagnostic(message, site_from_json(construct["site"]), _ONE_ZIP)
