"""Shows diagnostics: errors end the command, and warnings and notes appear on every run."""

from __future__ import annotations

import logging
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from pants.engine.addresses import Address
from pants.engine.engine_aware import EngineAwareReturnType
from pants.engine.fs import PathGlobs
from pants.engine.rules import Rule

from notation_core.builder.packing.report import describe_sizes, explain_files
from notation_core.shared.diagnostics import Diagnostic, render
from notation_pants.compat import (
    collect_rules,
    implicitly,
    path_globs_to_digest,
    read_unretained,
    rule,
)
from notation_pants.util_rules.globs import literal_glob
from notation_pants.util_rules.zips import Bundle

logger = logging.getLogger(__name__)


async def rendered(diagnostics: Iterable[Diagnostic]) -> str:
    diagnostics = tuple(diagnostics)
    paths = sorted({path for each in diagnostics for path in each.paths})
    files = await read_unretained(await path_globs_to_digest(PathGlobs(map(literal_glob, paths))))
    return render(diagnostics, {file.path: file.content for file in files})


@dataclass(frozen=True)
class _Message:
    level: int
    text: str


@dataclass(frozen=True)
class _Shown(EngineAwareReturnType):
    def cacheable(self) -> bool:
        return False


@rule
async def show_message(message: _Message) -> _Shown:
    logger.log(message.level, message.text)
    return _Shown()


async def warn(diagnostics: tuple[Diagnostic, ...]) -> None:
    if diagnostics:
        text = f"\n{await rendered(diagnostics)}\n"
        await show_message(_Message(logging.WARNING, text), **implicitly())


async def describe_bundles(app: Address, bundles: Mapping[str, Bundle], with_sizes: bool) -> None:
    """Pants shows equal messages once, however many targets ask."""
    reasons = sorted({reason for each in bundles.values() for reason in each.reasons})
    texts = [f"{app}: {explain_files(*reason)}" for reason in reasons]
    for name, each in sorted(bundles.items()):
        if with_sizes and each.code:
            texts.append(describe_sizes(f"{app}#{name}", each.code, each.shares))
    for text in texts:
        await show_message(_Message(logging.INFO, text), **implicitly())


def rules() -> Iterable[Rule]:
    return collect_rules()
