"""Runs the analyser over real files, and asks esbuild whether it read each of them rightly.

    python -m benchmarks.corpus FOLDER...

Each file is written again in the compiler's layout, with every local renamed according to the
analyser's scopes. Minified, that copy must equal the original, but for the minifier's short names.
"""

from __future__ import annotations

import argparse
import hashlib
import re
import subprocess
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import notation_core
from notation_core.builder.compiler.class_options import ClassOptions
from notation_core.builder.compiler.link.program import is_code
from notation_core.builder.compiler.parse.access import is_parameter_property
from notation_core.builder.compiler.parse.formatting import Edit, edit_order
from notation_core.builder.compiler.parse.module import Module
from notation_core.builder.compiler.parse.scopes import Binding
from notation_core.cli.without_pants.program import load_module

_TOOLS = Path(notation_core.__file__).parent / "tools/node_modules"
_OPTIONS = ClassOptions(has_legacy_decorators=True)
_SHORT_NAME = re.compile(rb"(?<![\w$])[\w$]{1,2}(?![\w$])")
_EMPTY_STATEMENT = re.compile(rb"(?<=[{};]);|;(?=;*})")


def distinct_files(folders: list[Path]) -> Iterator[tuple[Path, bytes]]:
    seen = set()
    for path in sorted(path for folder in folders for path in folder.rglob("*")):
        if is_code(path.name) and path.is_file():
            content = path.read_bytes()
            if (digest := hashlib.sha256(content).digest()) not in seen:
                seen.add(digest)
                yield path, content


def _is_private(binding: Binding) -> bool:
    """Whether its name is not also that of an export or a member."""
    holder = binding.declarations[0].parent
    is_member = holder.kind in ("enum_assignment", "enum_body") or is_parameter_property(holder)
    return binding.owner is not None and not is_member


def renamed_copy(module: Module) -> bytes:
    syntax, names = module.syntax, module.names
    edits = list(module.formatting)
    numbers: dict[Binding, int] = {}
    # esbuild renames nothing around an `eval`, and a closing tag repeats its name.
    can_rename = not names.jsx and all(syntax.of(name) != "eval" for name in names.globals)
    for name in (*names.declarations, *names.references):
        if can_rename and name.binding and _is_private(name.binding):
            key = f"{syntax.of(name)}: " if name.kind.startswith("shorthand") else ""
            number = numbers.setdefault(name.binding, len(numbers))
            edits.append(Edit(name.start, name.end, f"{key}renamed{number}".encode()))
    pieces, position = [], 0
    for edit in sorted(edits, key=edit_order):
        if edit.start >= position:
            pieces += [syntax.text[position : edit.start], edit.text]
            position = edit.end
    return b"".join([*pieces, syntax.text[position:]])


def minified(esbuild: str, text: bytes, extension: str) -> bytes | None:
    loader = "jsx" if "js" in extension else "tsx" if extension == ".tsx" else "ts"
    flags = ["--minify-whitespace", "--minify-identifiers", "--legal-comments=none"]
    tsconfig = _OPTIONS.tsconfig().decode()
    command = [esbuild, f"--loader={loader}", f"--tsconfig-raw={tsconfig}", *flags]
    done = subprocess.run(command, input=text, capture_output=True)
    if done.returncode:
        return None
    # `{ a: a }` and `a as a` are shortened when the two names happen to be equal.
    code = _SHORT_NAME.sub(b"_", done.stdout).replace(b"_:_", b"_").replace(b"_ _ _", b"_")
    return _EMPTY_STATEMENT.sub(b"", code).strip(b";\n")


def verdict(esbuild: str, path: Path, content: bytes) -> str:
    module = load_module(path.name, content, _OPTIONS, esbuild)
    original = module.syntax.text if module.source_map else content
    expected = minified(esbuild, original, module.extension if module.source_map else path.suffix)
    if module.problems:
        if "limit" in module.problems[0].message:
            return "past a stated limit"
        return "invalid for esbuild too" if expected is None else "REFUSED"
    if expected is None:
        return "invalid for esbuild too"
    if minified(esbuild, renamed_copy(module), module.extension) != expected:
        return "DIFFERENT"
    return "right, after esbuild erased its types" if module.source_map else "right"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path)
    esbuild = str(next(_TOOLS.glob("@esbuild/*/bin/esbuild")))
    counts: Counter[tuple[str, str]] = Counter()
    for path, content in distinct_files(parser.parse_args().folders):
        result = verdict(esbuild, path, content)
        counts["TypeScript" if "ts" in path.suffix else "JavaScript", result] += 1
        if result.isupper():
            print(result, path, flush=True)
    for (language, result), count in sorted(counts.items()):
        print(f"{count:>6}  {language}: {result}")


if __name__ == "__main__":
    main()
