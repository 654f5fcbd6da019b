"""Builds a generated app, and says how it differs from the reference."""

import itertools
import json
import re
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from notation_core.builder.compiler.app import bundle_inputs
from notation_core.builder.compiler.emit.bundle import roots_of
from notation_core.shared.diagnostics import AppError, has_errors
from oracle import forms, reference
from oracle.model import Statement
from support.compiled_app import App, install

# What runs only in a function, whatever the settings need.
NEVER_AT_PLAN = ("effect", "handler")


class Verdict(NamedTuple):
    # "same", "refused", "invalid", or what differs.
    kind: str
    detail: str = ""

    @property
    def is_difference(self):
        return self.kind not in ("same", "refused", "invalid")


def judge(generated):
    with tempfile.TemporaryDirectory() as folder:
        try:
            return _judge(Path(folder), generated)
        except reference.Invalid as error:
            return Verdict("invalid", str(error))
        except AppError as error:
            return Verdict("refused", str(error))


def _judge(folder, generated):
    files = {**generated.files(), **install(folder, {"kit": forms.KIT})}
    reference.erase_types(folder / "reference", files)
    expected = {
        function: reference.behaviour(folder / "reference", function, handlers)
        for function, handlers in generated.handlers.items()
    }
    app = App(folder / "built", files)
    if has_errors(app.diagnostics):
        return Verdict("refused", app.messages)
    at_plan = app.printed_at_plan.splitlines()
    if wrong := [line for line in at_plan if line.startswith(NEVER_AT_PLAN)]:
        return Verdict("ran at plan", str(wrong))
    may_leave = _tags_that_may_leave(generated, app, at_plan)
    for name, wanted in expected.items():
        if app.settings.get(name) != wanted.settings:
            return Verdict("settings", f"{name}: {app.settings.get(name)} for {wanted.settings}")
        function = app.functions[name]
        if "large" in function.reads:
            return Verdict("refused", "assembling refuses a read of a plain value")
        try:
            replies = function.call_each([handler for handler, _ in generated.handlers[name]])
        except AssertionError as error:
            return Verdict("throws", f"{name}: {error}")
        if replies != wanted.replies:
            return Verdict("replies", f"{name}: {replies} for {wanted.replies}")
        if not _same_effects(generated, name, function.printed, wanted.printed, may_leave):
            return Verdict("effects", f"{name}: {function.printed} for {wanted.printed}")
    if generated.is_tested and (verdict := _judge_test_view(generated, app, expected)):
        return verdict
    return _judge_edit(folder, generated, files, app)


def _judge_test_view(generated, app, expected):
    """The last function that has only one module, as a test would load it."""
    for name, handlers in reversed(generated.handlers.items()):
        if len({path for _, path in handlers}) == 1:
            calls = ", ".join(f"await module.{handler}()" for handler, _ in handlers)
            try:
                output = app.under_test(handlers[0][1], f"console.log(JSON.stringify([{calls}]))")
            except AssertionError as error:
                return Verdict("throws in a test", f"{name}: {error}")
            replies = json.loads(output.splitlines()[-1])
            if replies != expected[name].replies:
                return Verdict("in a test", f"{name}: {replies} for {expected[name].replies}")
            return None
    return None


def _same_effects(generated, function, printed, wanted, may_leave):
    if _has_concurrent_waits(generated, function):
        # Which of two unrelated waits ends first is a matter of timing, under Node too.
        printed, wanted = sorted(printed), sorted(wanted)
    remaining = list(printed)
    for line in wanted:
        if remaining[:1] == [line]:
            remaining.pop(0)
        elif line.split()[1] not in may_leave:
            return False
    return not remaining


def _has_concurrent_waits(generated, function):
    paths = generated.imported_by(path for _, path in generated.handlers[function])
    waiting = [
        module.path
        for module in generated.modules
        if module.path in paths and any("await" in each.text for each in module.statements)
    ]
    # A module imports only earlier ones.
    pairs = itertools.combinations(waiting, 2)
    return any(first not in generated.imported_by([second]) for first, second in pairs)


def _tags_that_may_leave(generated, app, at_plan):
    """The logging of declarations that settings use, and of the functions that those call."""
    copies = b"".join(text for _, text in app.compiled.evaluated.inputs.files).decode()
    printed = {line.split()[1] for line in at_plan}
    found = set()
    for statement in (each for module in generated.modules for each in module.statements):
        for name in statement.declares:
            found.update(printed.intersection(re.findall(r"'hard (t\d+)'", statement.text)))
            if f"const {name} =" in copies:
                found.update(re.findall(r"'soft (t\d+)'", statement.text))
    return found


def _judge_edit(folder, generated, files, app):
    """Adds a function to the last module, whose settings use all the shared code in sight."""
    module = generated.modules[-1]
    names = [n for each in generated.modules if each.path in module.imports for n in each.names]
    settings = f"{{ id: 'added', environment: {{ n: [{', '.join(names)}].length }} }}"
    added = Statement(f"export const added = lambda({settings}).handle.apiRequest(() => 1)")
    edited = generated.with_module(replace(module, statements=(*module.statements, added)))
    after = App(folder / "edited", {**files, **edited.files()})
    for name, function in app.functions.items():
        roots = roots_of(function.declared.handlers)
        if module.path not in generated.imported_by(roots):
            inputs = bundle_inputs(function.declared.handlers, after.unit(*roots), "")
            if inputs.files != function.inputs.files:
                return Verdict("another function's bytes", name)
    return Verdict("same")
