"""The project that `pants check` gives to tsc."""

from __future__ import annotations

import posixpath
from collections.abc import Mapping
from dataclasses import dataclass

from notation_core.resolution.tree import join
from notation_core.typegen.declarations import Declarations
from notation_core.typegen.support import sdk_types
from notation_core.typegen.tsc_inputs import TscInputs
from notation_core.typegen.tsc_output import DERIVED_TSCONFIG
from notation_core.typegen.tsconfig import default_tsconfig, derived_tsconfig


@dataclass(frozen=True)
class Project:
    tsconfig: str
    """The app's own, or where its default goes."""
    derived: str
    """What `tsc --project` takes."""
    generated: Mapping[str, bytes]
    copied: tuple[str, ...]


def project_for(inputs: TscInputs, declarations: Declarations, sdk: Mapping[str, bytes]) -> Project:
    """May raise `NotLoaded` or `AppError`."""
    inputs.explore()
    generated = {**sdk_types(sdk), declarations.path: declarations.text.encode()}
    tsconfig = inputs.resolver.tsconfig()
    options = inputs.resolver.compiler_options()
    if tsconfig is None:
        tsconfig = join(posixpath.dirname(declarations.path), "tsconfig.json")
        generated[tsconfig] = default_tsconfig()
        options = {"allowJs": True}
    derived = join(posixpath.dirname(tsconfig), DERIVED_TSCONFIG)
    roots = {*inputs.roots, declarations.path}
    generated[derived] = derived_tsconfig(
        tsconfig, options, roots, inputs.aliases, inputs.has_commonjs_roots
    )
    return Project(tsconfig, derived, generated, tuple(sorted(inputs.paths - set(generated))))
