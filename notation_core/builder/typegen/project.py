"""The project that `pants check` gives to tsc."""

from __future__ import annotations

import json
import posixpath
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from notation_core.builder.compiler.parse.module import TYPESCRIPT
from notation_core.builder.resolution.tree import join
from notation_core.builder.typegen.declarations import Declarations
from notation_core.builder.typegen.support import sdk_types
from notation_core.builder.typegen.tsc_inputs import TscInputs
from notation_core.builder.typegen.tsc_output import DERIVED_TSCONFIG
from notation_core.builder.typegen.tsconfig import (
    DEFAULT_OPTIONS,
    default_tsconfig,
    derived_tsconfig,
    extending,
    library_overrides,
)
from notation_core.shared.diagnostics import Diagnostic


class Check(NamedTuple):
    """One run of tsc. The app has one, and so do libraries whose options are not the app's."""

    # The user's own, or where the app's default goes.
    tsconfig: str
    # What `tsc --project` takes.
    derived: str


@dataclass(frozen=True)
class Project:
    # The app's is first.
    checks: tuple[Check, ...]
    # The check that judges each file of those libraries.
    judges: Mapping[str, Check]
    # tsc needs these, and the rest of its inputs' `paths`.
    generated: Mapping[str, bytes]

    def judged(self, by_check: Sequence[Sequence[Diagnostic]]) -> list[Diagnostic]:
        """Each check also reads files, and takes options, that are another's to judge."""
        of_app = {error.message for error in by_check[0]}
        errors = []
        for check, found in zip(self.checks, by_check):
            for error in found:
                if error.site and error.site.path != check.tsconfig:
                    is_own = self.judges.get(error.site.path, self.checks[0]) == check
                else:
                    is_own = check == self.checks[0] or error.message not in of_app
                if is_own:
                    errors.append(error)
        return errors


class _Libraries(NamedTuple):
    tsconfig: str
    overrides: dict[str, object]
    files: list[str]


def project_for(inputs: TscInputs, declarations: Declarations, sdk: Mapping[str, bytes]) -> Project:
    """May raise `NotLoaded` or `AppError`."""
    inputs.explore()
    generated = {**sdk_types(sdk), declarations.path: declarations.text.encode()}
    generated.update(inputs.respelled({}))
    tsconfig = inputs.resolver.tsconfig()
    options = inputs.resolver.compiler_options()
    if tsconfig is None:
        tsconfig = join(posixpath.dirname(declarations.path), "tsconfig.json")
        generated[tsconfig] = default_tsconfig()
        options = DEFAULT_OPTIONS
    folder, libraries = posixpath.dirname(tsconfig), _libraries(inputs, options)
    app = Check(tsconfig, join(folder, DERIVED_TSCONFIG))
    roots = {*inputs.roots, declarations.path}
    has_jsx = any(each.overrides.get("jsx") for each in libraries)
    generated[app.derived] = derived_tsconfig(
        tsconfig, options, roots, inputs.aliases, inputs.has_commonjs_roots, has_jsx
    )
    checks, judges = [app], {}
    for number, group in enumerate(libraries):
        check = Check(group.tsconfig, join(folder, f"{number}.{DERIVED_TSCONFIG}"))
        # Any of the app's modules may declare a global that a library uses.
        listed = {*group.files, *filter(_is_typescript, roots)}
        generated[check.derived] = extending(app.derived, group.overrides, listed)
        checks.append(check)
        judges.update(dict.fromkeys(group.files, check))
    return Project(tuple(checks), judges, generated)


def _is_typescript(path: str) -> bool:
    return path.endswith(TYPESCRIPT)


def _libraries(inputs: TscInputs, options: Mapping[str, object]) -> list[_Libraries]:
    """Those whose options differ from the app's in the same way are checked together."""
    groups: dict[str, _Libraries] = {}
    for path in sorted(filter(_is_typescript, inputs.sources)):
        config = inputs.resolver.config_of(path)
        if config.path is None or not inputs.is_in_library(path):
            continue
        if overrides := library_overrides(options, config):
            group = _Libraries(config.path, overrides, [])
            groups.setdefault(json.dumps(overrides), group).files.append(path)
    return list(groups.values())
