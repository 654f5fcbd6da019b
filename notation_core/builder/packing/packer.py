"""Packs one group: bundles what is shown to be self-contained, and leaves the rest as files.

It bundles everything, reads the output for hazards, takes out the packages that have one, and
bundles again until nothing is found. Most groups need one run.
"""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple

from notation_core.builder.compiler.link.program import is_external
from notation_core.builder.compiler.provider import AWS
from notation_core.builder.packages.uses import Use
from notation_core.builder.packing.barrels import ShortBarrel, short_barrels
from notation_core.builder.packing.contents import Contents
from notation_core.builder.packing.groups import Group, Placed, Reason
from notation_core.builder.packing.hazards import Hazard, hazards_in
from notation_core.builder.packing.loading import users_that_fail
from notation_core.builder.packing.output import (
    BUNDLES,
    METAFILE,
    OUTPUT,
    ROOT,
    Input,
    Message,
    Output,
    bundle_arguments,
    entry_files,
    minify_arguments,
    read_messages,
    use_file,
)
from notation_core.builder.packing.steps import EsbuildResult, GroupSteps, ReadContents, RunEsbuild
from notation_core.builder.resolution.specifiers import is_builtin, is_relative, split_package
from notation_core.builder.resolution.tree import relative

# Its ES modules, unlike those of many packages, stand in for its CommonJS and shake far better.
_AWS_SDK = tuple(AWS.client_scopes)
_UNRESOLVED = re.compile(r'Could not resolve "(.*)"')
_UNDEFINED = re.compile(r'Import "(.*)" will always be undefined')
_NAME_IN_STRING = re.compile(r'"((?:@[\w.-]+/)?[\w.-]+)["/]')


class Loader(NamedTuple):
    """How to get at a module that is used."""

    # From the zip's root.
    path: str
    # Its name in the table of the bundle at `path`, or None if that file is the module itself.
    label: str | None
    is_es_module: bool
    # The names that were asked for, and that this ES module does not export.
    lacks: frozenset[str]
    has_default: bool


class Problem(NamedTuple):
    message: str
    help: str
    # Either the uses that it breaks, or else the package's file that has it.
    uses: tuple[Use, ...] = ()
    file: str = ""


@dataclass(frozen=True)
class PackedGroup:
    problems: tuple[Problem, ...] = ()
    loaders: Mapping[Use, Loader] = field(default_factory=dict)
    bundle_path: str = ""
    # Empty if every package ships as files.
    bundle: bytes = b""
    # By key, the bytes that each member has in the bundle before it is minified.
    bundled: Mapping[str, int] = field(default_factory=dict)
    # The members that ship as files. Those with no reason are there for another's sake.
    shipped: Mapping[str, Reason | None] = field(default_factory=dict)
    # The key of a member, with a name that it imports and that is not installed for it.
    undeclared: frozenset[tuple[str, str]] = frozenset()
    # If some member loads modules by computed names: the strings in such members' code.
    may_load: frozenset[str] | None = None
    # If some member changes how modules load: the strings that may be the packages it waits for.
    may_hook: frozenset[str] = frozenset()
    ships_es_modules: bool = False


def trial_run(group: Group) -> GroupSteps[RunEsbuild | None]:
    """The first run of `pack_group`, if that is the short one that a barrel allows."""
    barrels = yield from short_barrels(group)
    return _Packer(group, barrels).next_run() if barrels else None


def pack_group(group: Group) -> GroupSteps[PackedGroup]:
    if barrels := (yield from short_barrels(group)):
        trial = _Packer(group, barrels)
        packed = yield from trial.run()
        # A real barrel that a module imports would load in another order than it does under Node.
        is_bypassed = trial.read.isdisjoint(each.path for each in barrels.values())
        if is_bypassed and trial.trusts_annotations and not (packed.shipped or packed.problems):
            return packed
    return (yield from _Packer(group, {}).run())


class _Packer:
    def __init__(self, group: Group, barrels: Mapping[Placed, ShortBarrel]) -> None:
        self.group = group
        self.locate = cache(group.locate)
        self.entry_files = entry_files(group, {use: each.text for use, each in barrels.items()})
        self.uses = {use_file(at, each): each for at, each in enumerate(group.uses)}
        self.contents: dict[str, Contents] = {}
        self.problems: list[Problem] = []
        # What decides the next run. All of it only grows, so the runs come to an end.
        self.shipped: dict[str, Reason | None] = {}
        self.absent = set(group.absent)
        self.trusts_annotations = self.prefers_es_modules = True
        # Patterns that hide unresolved imports for one run, so that the rest can be read.
        self.hidden: set[str] = set()
        # What the runs have shown. Later ones do not see inside the members that ship.
        self.lacks: dict[Use, set[str]] = {each.use: set() for each in group.uses}
        self.read: set[str] = set()
        self.imported: set[tuple[str, str]] = set()
        self.es_modules: set[tuple[str, str]] = set()
        self.undeclared: set[tuple[str, str]] = set()
        self.may_load: set[str] | None = None
        self.may_hook: set[str] = set()

    def run(self) -> GroupSteps[PackedGroup]:
        while not self.problems:
            asked = self.next_run()
            result: EsbuildResult = yield asked
            messages = read_messages(result.log)
            if not result.outputs:
                self._learn_from_errors(each for each in messages if each.is_error)
                if self.next_run() == asked and not self.problems:
                    log = result.log.decode(errors="replace").replace(f"{ROOT}/", "").strip()
                    self._refuse_all(f"esbuild failed: {log[-500:]}")
                continue
            output = Output(result.outputs[OUTPUT], result.outputs[METAFILE])
            self.read.update(output.inputs)
            yield from self._learn_from_output(output, messages)
            if self.next_run() == asked and not self.problems:
                return (yield from self._finish(output))
        return PackedGroup(tuple(self.problems), undeclared=frozenset(self.undeclared))

    def next_run(self) -> RunEsbuild:
        group = self.group
        shipped = [f"./{ROOT}/{folder}/*" for folder, key in group.folders if key in self.shipped]
        externals = (*group.options.externals, *sorted(self.absent | self.hidden), *shipped)
        sdk = {each.key for each in group.members if each.name.startswith(_AWS_SDK)}
        return RunEsbuild(
            bundle_arguments(group, externals, self.trusts_annotations),
            self.entry_files,
            {f"{ROOT}/{folder}": key for folder, key in group.folders},
            {f"{ROOT}/{at}": relative(home, posixpath.dirname(at)) for at, home in group.links},
            frozenset(sdk - self.shipped.keys() if self.prefers_es_modules else ()),
        )

    def _read(self, keys: Iterable[str]) -> GroupSteps[None]:
        if unread := tuple(sorted(set(keys) - self.contents.keys())):
            self.contents.update(zip(unread, (yield ReadContents(unread))))

    def _ship(self, path: str, what: str) -> None:
        """The member that holds `path`. The first reason is the one that is shown."""
        if found := self.locate(path):
            key, file = found
            self.shipped[key] = self.shipped.get(key) or Reason(what, file)

    def _refuse_all(self, message: str) -> None:
        uses = tuple(each.use for each in self.group.uses)
        self.problems.append(Problem(message, "try adding the package to `unbundled`", uses))

    def _learn_from_errors(self, errors: Iterable[Message]) -> None:
        for error in errors:
            unresolved = _UNRESOLVED.match(error.text)
            if error.file in self.uses:
                advice = "check the path against the files and the `exports` of that package"
                self.problems.append(Problem(error.text, advice, (self.uses[error.file].use,)))
            elif unresolved:
                self._do_without(unresolved[1])
            elif error.text.startswith("No matching export"):
                self._fall_back_or_refuse(error)
            else:
                self._ship(error.file, f"cannot be bundled ({error.text})")
                self.may_load = self.may_load or set()

    def _do_without(self, specifier: str) -> None:
        name = split_package(specifier)[0]
        if is_relative(specifier) or specifier.startswith(("#", "/")) or name in self.group.names:
            # Others may find what has the same name, so the importer must go to real Node.
            self.hidden.add(f"*{specifier}")
        else:
            self.absent.add(name)

    def _fall_back_or_refuse(self, error: Message) -> None:
        if self.prefers_es_modules and any(scope in error.text for scope in _AWS_SDK):
            self.prefers_es_modules = False
            return
        message = f"{error.text}, in {_shown(error.file)}"
        self.problems.append(Problem(message, "lock versions that suit each other", (), error.file))

    def _learn_from_output(self, output: Output, messages: list[Message]) -> GroupSteps[None]:
        if self._leave_strays(output) or self._needs_commonjs_sdk(output, messages):
            return
        if (yield from self._lost_effects(output, messages)):
            self.trusts_annotations = False
            return
        self._note_es_modules(output)
        self._note_imports(output)
        self._note_missing_names(messages)
        self._find_hazards(output, messages)
        for key, reason in self.group.unbundled:
            self.shipped[key] = self.shipped.get(key) or reason
        self.hidden.clear()
        while (yield from self._ship_more(output)):
            pass

    def _leave_strays(self, output: Output) -> bool:
        """esbuild also looks for packages in the folders above the sandbox."""
        strays = [
            edge.specifier
            for module in output.inputs.values()
            for edge in module.edges
            if edge.target and edge.target.startswith("../") and not module.path.startswith("../")
        ]
        for specifier in strays:
            self._do_without(specifier)
        return bool(strays)

    def _missing_names(self, messages: list[Message]) -> Iterator[tuple[Use, str]]:
        for message in messages:
            if message.file in self.uses and (found := _UNDEFINED.match(message.text)):
                yield self.uses[message.file].use, found[1]

    def _needs_commonjs_sdk(self, output: Output, messages: list[Message]) -> bool:
        """Under Node the SDK is CommonJS, and so has a default export."""
        wanted = [
            use.package.name
            for use, name in self._missing_names(messages)
            if name == "default" and name in use.names
        ]
        if self.prefers_es_modules and any(name.startswith(_AWS_SDK) for name in wanted):
            self.prefers_es_modules = False
            return True
        return False

    def _note_missing_names(self, messages: list[Message]) -> None:
        for use, name in self._missing_names(messages):
            self.lacks[use].add(name)

    def _lost_effects(self, output: Output, messages: list[Message]) -> GroupSteps[bool]:
        """Whether `"sideEffects": false` made esbuild skip an import that is there for effects."""
        if not self.trusts_annotations:
            return False
        # It warns of that only outside node_modules.
        if any(each.kind == "ignored-bare-import" for each in messages):
            return True
        skipped = [
            (*located, edge.specifier)
            for module in output.kept
            for edge in module.edges
            if edge.is_bundled and not output.inputs[edge.target or ""].text
            if (located := self.locate(module.path))
        ]
        yield from self._read(key for key, _, _ in skipped)
        return any((file, name) in self.contents[key].bare_imports for key, file, name in skipped)

    def _note_es_modules(self, output: Output) -> None:
        for module in output.inputs.values():
            found = self.locate(module.path) if module.is_es_module else None
            # The SDK's are only for bundles.
            if found and not self.group.by_key[found[0]].name.startswith(_AWS_SDK):
                self.es_modules.add(found)

    def _note_imports(self, output: Output) -> None:
        for module in output.kept:
            found = self.locate(module.path)
            if found is None:
                continue
            for edge in module.edges:
                target = self.locate(edge.target) if edge.target else None
                if target:
                    self.imported.add((found[0], target[0]))
                elif not is_builtin(edge.specifier):
                    self._note_unresolved(output, module, found[0], edge.specifier)

    def _note_unresolved(self, output: Output, module: Input, key: str, specifier: str) -> None:
        if is_external(specifier, self.group.options.externals):
            return
        if is_external(specifier, self.hidden):
            self._ship(module.path, f'imports "{specifier}", which the build cannot find')
        if not is_relative(specifier):
            self.undeclared.add((key, split_package(specifier)[0]))
        if self.group.by_key[key].is_native:
            return  # What it lacks is its binary, and that has a message of its own.
        if failing := users_that_fail(output, module, specifier, self.uses):
            uses = tuple(self.uses[path].use for path in sorted(failing))
            self.problems.append(_cannot_load(module.path, specifier, uses))

    def _find_hazards(self, output: Output, messages: list[Message]) -> None:
        warnings: dict[str, set[str]] = {}
        for message in messages:
            warnings.setdefault(message.file, set()).add(message.kind)
        has_require = "var __require = " in output.helpers
        by_member: dict[str, list[Input]] = {}
        found: list[tuple[Hazard, str, Input]] = []
        for module in output.kept:
            if located := self.locate(module.path):
                by_member.setdefault(located[0], []).append(module)
                own = hazards_in(module, warnings.get(module.path, ()), has_require)
                found += [(hazard, located[0], module) for hazard in set(own)]
        for key in by_member:
            if self.group.by_key[key].is_native:
                self.shipped[key] = Reason(Hazard.NATIVE.value)
        order = list(Hazard)
        for hazard, _, module in sorted(found, key=lambda each: order.index(each[0])):
            self._ship(module.path, hazard.value)
            if hazard is Hazard.IMPORTER:
                self._ship_importers(output, module)
        computing = {key for hazard, key, _ in found if hazard in (Hazard.COMPUTED, Hazard.EVAL)}
        for key in computing:
            self.may_load = (self.may_load or set()) | _strings(by_member[key])
        if any(hazard is Hazard.HOOKS for hazard, _, _ in found):
            self.may_hook |= _strings(output.kept)

    def _ship_importers(self, output: Output, module: Input) -> None:
        for importer in output.kept:
            if any(edge.target == module.path for edge in importer.edges):
                self._ship(importer.path, f"is looked at by {_shown(module.path)}")

    def _ship_more(self, output: Output) -> GroupSteps[bool]:
        """Adds what the shipped members can load, and what a bundle could not load them from."""
        before = len(self.shipped)
        yield from self._read(self.shipped)
        for key in list(self.shipped):
            member, named = self.group.by_key[key], self.contents[key].named_peers
            peers = [to for name, to in member.peers if name in named or (key, to) in self.imported]
            for needed in (*member.dependencies, *peers):
                if not self.group.by_key[needed].name.startswith("@types/"):
                    self.shipped.setdefault(needed, None)
        if len(self.shipped) > before:
            return True
        # Found first, since the contents of what is added here have not been read.
        importers = [
            (module.path, name)
            for module in output.kept
            if (located := self.locate(module.path)) and located[0] not in self.shipped
            for name in self._awaited_imports(module)
        ]
        for path, name in importers:
            self._ship(path, f"imports {name}, which only an ES module can")
        return len(self.shipped) > before

    def _awaited_imports(self, module: Input) -> Iterator[str]:
        """A bundle turns import statements into `require`, which cannot load every ES module."""
        externals = self.group.options.externals
        for edge in module.edges:
            if not edge.is_statement or is_builtin(edge.specifier):
                continue
            is_supplied = not edge.is_bundled and is_external(edge.specifier, externals)
            if edge.target and self._is_shipped_es_module(edge.target):
                yield _shown(edge.target)
            elif is_supplied and not edge.specifier.startswith(_AWS_SDK):
                yield edge.specifier

    def _is_shipped_es_module(self, path: str) -> bool:
        key, file = self.locate(path) or ("", "")
        if key not in self.shipped:
            return False
        return (key, file) in self.es_modules or self.contents[key].is_es_module(file)

    def _ships_es_modules(self, loaders: Iterable[Loader]) -> bool:
        return (
            any(key in self.shipped for key, _ in self.es_modules)
            or any(each.is_es_module and each.label is None for each in loaders)
            # A computed name may reach files that no run has seen.
            or any(self.contents[key].is_es_module("index.js") for key in self.shipped)
        )

    def _finish(self, output: Output) -> GroupSteps[PackedGroup]:
        path = f"{BUNDLES}/{self.group.title.replace('/', '+')}.cjs"
        loaders, table = {}, {}
        for file, placed in self.uses.items():
            use, module, lacks = placed.use, output.inputs[file], frozenset(self.lacks[placed.use])
            has_default = (use.is_whole or "default" in use.names) and "default" not in lacks
            target = module.edges[0].target or ""
            if module.edges[0].is_bundled:
                table[placed.label], is_es_module = _entry(placed, module, output.inputs[target])
                loaders[use] = Loader(path, placed.label, is_es_module, lacks, has_default)
            else:
                is_es_module = self._is_shipped_es_module(target)
                loaders[use] = Loader(target, None, is_es_module, lacks, has_default)
        text = output.as_commonjs(table) if table else b""
        if text and self.group.options.minify:
            result: EsbuildResult = yield RunEsbuild(minify_arguments("in.cjs"), {"in.cjs": text})
            text = result.outputs[OUTPUT]
        bundled: dict[str, int] = {}
        for module in output.kept:
            if located := self.locate(module.path):
                bundled[located[0]] = bundled.get(located[0], 0) + len(module.text)
        return PackedGroup(
            (),
            loaders,
            path,
            text,
            bundled,
            self.shipped,
            frozenset(self.undeclared),
            None if self.may_load is None else frozenset(self.may_load),
            frozenset(self.may_hook),
            self._ships_es_modules(loaders.values()),
        )


def _entry(placed: Placed, module: Input, target: Input) -> tuple[str, bool]:
    """The expression that loads a use, and whether it gives the exports of an ES module."""
    if placed.use.is_require:
        return f"{module.wrapper}()", False
    if target.is_commonjs:
        return f"{target.wrapper}()", False
    export = "all" if placed.use.is_whole else "named"
    return f"({module.wrapper}(), {module.namespace}.{export})", True


def _cannot_load(path: str, specifier: str, uses: tuple[Use, ...]) -> Problem:
    name = split_package(specifier)[0]
    if name.startswith("."):
        message = f"{_shown(path)} imports {specifier}, which does not exist"
        advice = (
            "if an install script makes that file inside the package, add the package to "
            "`install_scripts`; if a generator does, have it write to the repository"
        )
        return Problem(message, advice, uses)
    message = f"{_shown(path)} imports {specifier}, which is not installed"
    return Problem(message, f"add {name} to package.json, or to `externals`", uses)


def _strings(modules: Iterable[Input]) -> set[str]:
    return {name for module in modules for name in _NAME_IN_STRING.findall(module.text)}


def _shown(path: str) -> str:
    return path.rpartition("node_modules/")[2]
