"""All that evaluation runs: infra as written, stand-ins, and stripped copies."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from notation_core.builder.compiler.emit.copies import STAND_IN, Copies, stem_of
from notation_core.builder.compiler.emit.infra import copy_infra
from notation_core.builder.compiler.emit.printer import Printed
from notation_core.builder.compiler.emit.stand_ins import stand_in
from notation_core.builder.compiler.emit.stripped import Run
from notation_core.builder.compiler.esbuild import ROOT_FILES
from notation_core.builder.compiler.link.origins import Origins
from notation_core.builder.compiler.link.program import Program
from notation_core.builder.packages.uses import PackageImport


class InfraEntry(NamedTuple):
    path: str
    stem: str
    # The start of its output keys.
    key: str


@dataclass(frozen=True)
class EvaluationInputs:
    """Holds no handler body and no position, so most edits leave it equal."""

    files: tuple[tuple[str, bytes], ...]
    tsconfigs: tuple[tuple[str, bytes], ...]
    entries: tuple[str, ...]
    imports: tuple[PackageImport, ...]
    infra: tuple[InfraEntry, ...]
    runs: tuple[Run, ...]
    # The stems of infra and of the code that it imports, which no run loads again.
    shared: tuple[str, ...]

    def for_esbuild(self) -> dict[str, bytes]:
        return {**ROOT_FILES, **dict(self.tsconfigs), **dict(self.files)}


@dataclass(eq=False)
class Evaluated:
    inputs: EvaluationInputs
    # By the name of the file in `inputs`.
    printed: dict[str, Printed]


def evaluated_files(
    program: Program, origins: Origins, units: Iterable[tuple[Copies, Run]]
) -> Evaluated:
    copies, runs = copy_infra(program, origins), []
    for own, run in units:
        copies.include(own)
        runs.append(run)
    stand_ins = {
        f"{stem_of(path)}{STAND_IN}.ts": stand_in(program, origins, path) for path in program.wired
    }
    texts = {name: printed.text for name, printed in copies.printed.items()}
    infra = (InfraEntry(path, stem_of(path), program.key_of(path)) for path in program.infra)
    inputs = EvaluationInputs(
        files=tuple(sorted({**texts, **stand_ins}.items())),
        tsconfigs=tuple(sorted(copies.tsconfigs.items())),
        entries=tuple(sorted({*copies.entries, *(f"./{name}" for name in stand_ins)})),
        imports=tuple(sorted(copies.imports)),
        infra=tuple(sorted(infra)),
        runs=tuple(runs),
        shared=tuple(sorted(map(stem_of, program.infra_side))),
    )
    return Evaluated(inputs, copies.printed)
