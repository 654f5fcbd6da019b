"""The entry point of the `notation_pants` backend."""

from __future__ import annotations

from collections.abc import Iterable

from pants.engine.rules import Rule
from pants.engine.target import Target
from pants.engine.unions import UnionRule

from notation_pants.goals import check, deploy, dev, package, run, tailor, test, types
from notation_pants.target_types import TARGET_TYPES
from notation_pants.util_rules import (
    app,
    app_types,
    assembly,
    bundle,
    bundle_inputs,
    cli,
    declared,
    evaluation,
    extension,
    functions,
    generated,
    inference,
    metadata,
    modules,
    owners,
    package_files,
    package_groups,
    packages,
    packing,
    pex,
    prebuilt,
    programs,
    report,
    repository,
    resource_types,
    targets,
    tools,
    units,
    zips,
)


def target_types() -> Iterable[type[Target]]:
    return TARGET_TYPES


def rules() -> Iterable[Rule | UnionRule]:
    return [
        *app.rules(),
        *assembly.rules(),
        *bundle.rules(),
        *bundle_inputs.rules(),
        *check.rules(),
        *cli.rules(),
        *app_types.rules(),
        *declared.rules(),
        *deploy.rules(),
        *dev.rules(),
        *evaluation.rules(),
        *extension.rules(),
        *functions.rules(),
        *generated.rules(),
        *inference.rules(),
        *metadata.rules(),
        *modules.rules(),
        *owners.rules(),
        *package.rules(),
        *package_files.rules(),
        *package_groups.rules(),
        *packages.rules(),
        *packing.rules(),
        *pex.rules(),
        *prebuilt.rules(),
        *programs.rules(),
        *report.rules(),
        *repository.rules(),
        *resource_types.rules(),
        *run.rules(),
        *tailor.rules(),
        *targets.rules(),
        *test.rules(),
        *tools.rules(),
        *units.rules(),
        *types.rules(),
        *zips.rules(),
    ]
