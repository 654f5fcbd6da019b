"""A plan as text, as Markdown and as JSON."""

from __future__ import annotations

import json
import os
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from typing import Any, TextIO

from notation_core.cli.printable import printable
from notation_core.cloud.assembly.format import Assembly
from notation_core.cloud.deploy.changes import Change
from notation_core.cloud.deploy.differences import HIDDEN, NOT_KNOWN, Difference
from notation_core.cloud.deploy.planner import Plan
from notation_core.cloud.deploy.secrets import REDACTED
from notation_core.cloud.model.values import leaves
from notation_core.shared.assembly_file import FunctionJson

_SIGNS = {"create": "+", "update": "~", "replace": "!", "delete": "-", "noop": " "}
_COLOURS = {"+": 32, "~": 33, "!": 35, "-": 31}
_REASONS = {
    "drift": "changed outside Notation",
    "interrupted": "sent again",
    "dependency-replaced": "what it refers to is replaced",
}
_ORIGINS = {"git": "chosen by the git branch", "ci": "chosen by the CI build"}
_VALUE_WIDTH = 100
# GitHub refuses a comment of more than 65,536 characters.
_MARKDOWN_LIMIT = 60_000


def plan_json(plan: Plan, assembly: Assembly) -> dict[str, Any]:
    return {
        "stack": plan.stack,
        "environment": asdict(plan.environment),
        "changes": [_change_json(change) for change in plan.changes],
        "summary": {action: plan.counts[action] for action in _SIGNS},
        "functions": assembly.functions,
        "outputs": plan.outputs,
        "waitsFor": plan.waits_for,
    }


def _change_json(change: Change) -> dict[str, Any]:
    return {
        "id": change.id,
        "type": change.type,
        "action": change.action,
        "construct": change.construct,
        "reason": change.reason,
        "renamedFrom": change.renamed_from,
        "losesData": bool(change.losses),
        "losses": change.losses,
        "gaps": change.gaps,
        "retained": change.is_retained,
        "differences": [
            {
                "path": item.path,
                "before": item.before,
                "after": item.after,
                "reason": item.reason,
                "forcesReplacement": item.forces_replacement,
            }
            for item in change.differences
        ],
    }


def print_plan(plan: Plan, assembly: Assembly, out: TextIO, *, verbose: bool = False) -> None:
    coloured = out.isatty() and not os.environ.get("NO_COLOR")
    for line in (*_lines(plan, assembly, verbose), "", summary(plan)):
        colour = coloured and line[1:2] == " " and _COLOURS.get(line[0])
        print(f"\x1b[{colour}m{line}\x1b[0m" if colour else line, file=out)
    out.flush()


def plan_markdown(plan: Plan, assembly: Assembly, *, verbose: bool = False) -> str:
    """Everything that a user wrote is inside a fence that it cannot close."""
    body = "\n".join(_lines(plan, assembly, verbose))
    if len(body) > _MARKDOWN_LIMIT:
        kept = body[:_MARKDOWN_LIMIT].rpartition("\n")[0]
        left = len(body.splitlines()) - len(kept.splitlines())
        body = f"{kept}\n\n{left} more lines. Run `notation plan` to see them."
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", body))])
    return f"**{summary(plan)}**\n\n{fence}diff\n{body}\n{fence}"


def summary(plan: Plan) -> str:
    counts = plan.counts
    if not plan.has_changes:
        return f"No changes: {plural(counts['noop'], 'resource')} up to date."
    parts = [f"{counts[name]} to {name}" for name in _SIGNS if counts[name] and name != "noop"]
    if renamed := sum(1 for change in plan.changes if change.renamed_from):
        parts.append(f"{renamed} to rename")
    if counts["noop"]:
        parts.append(f"{counts['noop']} unchanged")
    sentences = [f"Plan: {', '.join(parts)}."]
    if losses := len(plan.data_losses):
        sentences.append(f"This deletes or endangers the data in {plural(losses, 'resource')}.")
    if gaps := len(plan.gaps):
        sentences.append(f"Expect a gap in service for {plural(gaps, 'resource')}.")
    return " ".join(sentences)


def plural(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


def _lines(plan: Plan, assembly: Assembly, verbose: bool) -> Iterator[str]:
    environment = plan.environment
    remarks = [f"stage {environment.stage}"] if environment.stage != environment.name else []
    remarks += [_ORIGINS[environment.source]] if environment.source in _ORIGINS else []
    title = f"Stack {plan.stack}, environment {environment.name}"
    yield f"{title} ({', '.join(remarks)})" if remarks else title

    if plan.waits_for:
        yield from ("", "Other apps must be deployed first:")
        yield from (printable(f"    {line}") for line in plan.waits_for)

    groups: defaultdict[str, list[Change]] = defaultdict(list)
    for change in sorted(plan.changes, key=lambda item: item.id):
        if verbose or change.action != "noop" or change.renamed_from:
            groups[change.construct].append(change)
    for construct, changes in sorted(groups.items()):
        kind = assembly.constructs.get(construct)
        yield ""
        yield f"{construct} ({kind})" if kind else construct
        if construct in assembly.functions and any(c.action != "delete" for c in changes):
            yield from map(printable, _function_lines(assembly.functions[construct], plan.outputs))
        width = max(len(change.id) for change in changes)
        for change in changes:
            yield printable(_change_line(change, width))
            yield from (printable(f"      DATA LOSS: {loss}") for loss in change.losses)
            yield from (printable(f"      GAP: {gap}") for gap in change.gaps)
            if verbose or change.action != "create":
                yield from (printable(_difference_line(item)) for item in change.differences)


def _function_lines(function: FunctionJson, outputs: Mapping[str, Any]) -> Iterator[str]:
    size = [f"{_size(function['code']['size'])} zipped"] if "code" in function else []
    limits = [f"{function['memory']} MB of memory", f"{function['timeout']} s timeout"]
    yield f"    code     {', '.join([*size, *limits])}"
    for name in sorted({*function["handlers"], *function["triggers"]}):
        triggers: Sequence[str] = function["triggers"].get(name) or ["(not wired)"]
        yield f"    handler  {name} <- {triggers[0]}"
        yield from (f"             {' ' * len(name)} <- {trigger}" for trigger in triggers[1:])
    yield from (f"    grant    {grant}" for grant in function["grants"])
    for key in function["reads"]:
        value = outputs.get(key)
        if key not in outputs:
            below = {k[len(key) + 1 :]: v for k, v in outputs.items() if k.startswith(f"{key}.")}
            if not below:
                yield f"    read     {key}"
                continue
            value = NOT_KNOWN if NOT_KNOWN in leaves(below) else below
        yield f"    read     {key} = {_shown(value)}"


def _change_line(change: Change, width: int) -> str:
    remarks = [
        change.renamed_from and f"renamed from {change.renamed_from}",
        change.reason
        and (f"replace: {change.reason}" if change.action == "replace" else change.reason),
        change.is_retained and "retained: it leaves state, and stays in the cloud",
    ]
    remark = "; ".join(text for text in remarks if text)
    line = f"{_SIGNS[change.action]}   {change.id:<{width}}  {change.type}"
    return f"{line}  ({remark})" if remark else line


def _difference_line(item: Difference) -> str:
    line = f"      {'.'.join(item.path)}: "
    if item.reason != "new" and (item.before != item.after or item.after == REDACTED):
        line += f"{_shown(item.before, item.after)} -> "
    remarks = [_REASONS.get(item.reason), item.forces_replacement and "forces replacement"]
    remark = "; ".join(text for text in remarks if text)
    return line + _shown(item.after, item.before) + (f"  ({remark})" if remark else "")


def _shown(value: Any, other: Any = None) -> str:
    """A long value is cut to the part where it starts to differ from `other`."""
    if value is None or value in (NOT_KNOWN, REDACTED, HIDDEN):
        return value or "(unset)"
    text, against = (json.dumps(side, ensure_ascii=False) for side in (value, other))
    if len(text) > _VALUE_WIDTH:
        differing = (index for index, pair in enumerate(zip(text, against)) if len(set(pair)) > 1)
        start = max(0, next(differing, 0) - _VALUE_WIDTH // 3)
        end = start + _VALUE_WIDTH
        text = f"{'...' if start else ''}{text[start:end]}{'...' if end < len(text) else ''}"
    return text


def _size(size: int) -> str:
    if size < 1000:
        return f"{size} B"
    return f"{size / 1e3:.1f} kB" if size < 999_950 else f"{size / 1e6:.1f} MB"
