"""Shows diagnostics: errors end the command, and warnings appear on every run."""

from __future__ import annotations

import logging
from collections.abc import Iterable
from dataclasses import dataclass

from pants.engine.engine_aware import EngineAwareReturnType
from pants.engine.fs import PathGlobs
from pants.engine.rules import Rule

from notation_core.diagnostics import Diagnostic, render
from notation_pants.compat import (
    collect_rules,
    implicitly,
    path_globs_to_digest,
    read_unretained,
    rule,
)
from notation_pants.util_rules.repository import literal_glob

logger = logging.getLogger(__name__)


class NotationError(Exception):
    pass


async def rendered(diagnostics: Iterable[Diagnostic]) -> str:
    diagnostics = tuple(diagnostics)
    paths = sorted({path for each in diagnostics for path in each.paths})
    files = await read_unretained(await path_globs_to_digest(PathGlobs(map(literal_glob, paths))))
    return render(diagnostics, {file.path: file.content for file in files})


@dataclass(frozen=True)
class _Warnings:
    text: str


@dataclass(frozen=True)
class _Shown(EngineAwareReturnType):
    def cacheable(self) -> bool:
        return False


@rule
async def show_warnings(warnings: _Warnings) -> _Shown:
    logger.warning(f"\n{warnings.text}\n")
    return _Shown()


async def warn(diagnostics: tuple[Diagnostic, ...]) -> None:
    if diagnostics:
        await show_warnings(_Warnings(await rendered(diagnostics)), **implicitly())


def rules() -> Iterable[Rule]:
    return collect_rules()
