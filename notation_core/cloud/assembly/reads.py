"""Where each read of infra ends, judged by the shapes that evaluation saw."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from notation_core.cloud.assembly.invalid_settings import suggestion
from notation_core.cloud.graph.encoding import Decoders, decode
from notation_core.cloud.model.values import Value
from notation_core.shared.diagnostics import Diagnostic
from notation_core.shared.messages.assembling import ReadJson
from notation_core.shared.messages.evaluation import Shape

_DATA_HELP = "put plain values in a shared module, and import that with no attribute"


@dataclass
class Reads:
    values: dict[str, Value] = field(default_factory=dict)
    """By output key. None is covered by another."""
    problems: list[tuple[int, Diagnostic]] = field(default_factory=list)
    """Each with the index of its read."""


def resolve_reads(
    reads: Sequence[ReadJson],
    exports: Mapping[str, Shape],
    decoders: Decoders,
    partial: bool,
) -> Reads:
    result = Reads()
    ends: dict[tuple[str, ...], Shape] = {}
    for index, read in enumerate(reads):
        steps, shape, problem = _follow(read, exports, partial)
        if problem:
            result.problems.append((index, problem))
        if shape:
            ends[steps] = shape
    for steps, shape in ends.items():
        if not any(steps[:length] in ends for length in range(1, len(steps))):
            result.values[".".join(steps)] = _value(shape, decoders)
    return result


def exported_outputs(exports: Mapping[str, Shape], decoders: Decoders) -> dict[str, Value]:
    """Every output that infra exports, by its key."""
    return {
        key: decode(leaf["value"], decoders)
        for name, shape in exports.items()
        for key, leaf in _leaves(name, shape)
        if leaf["kind"] == "output"
    }


def _follow(
    read: ReadJson, exports: Mapping[str, Shape], partial: bool
) -> tuple[tuple[str, ...], Shape | None, Diagnostic | None]:
    module, _, export = read["key"].partition("#")
    if read["key"] not in exports:
        names = [key.partition("#")[2] for key in exports if key.startswith(f"{module}#")]
        help = f"{suggestion(export, names)}its exports: {', '.join(sorted(names)) or 'none'}"
        return (), None, None if partial else _problem(f"{module} has no export {export}", help)

    shape = exports[read["key"]]
    taken: list[str] = []
    rest = list(read["path"])
    while rest and rest[0] in shape.get("members", ()):
        taken.append(rest.pop(0))
        shape = shape["members"][taken[-1]]
    name = ".".join([export, *taken])

    if shape["kind"] == "function":
        help = "use it in the settings of lambda(), or in infra; runtime code can only read outputs"
        return (), None, _problem(f"{name} is a function that only infra can call", help)
    if shape["kind"] == "plain":
        message = f"{name} is a plain value, and runtime code can only read outputs from infra"
        # A mistake that has been reported can turn an output into a plain value.
        return (), None, None if partial else _problem(message, _DATA_HELP)
    if not rest and read["called"]:
        return (), None, _problem(f"{name} is not a function", "read it without calling it")
    # What follows an output or an array, such as `.split` or `.map`, is ordinary code.
    if rest and shape["kind"] != "output" and not (shape.get("array") and not rest[0].isdigit()):
        valid = [key for key, member in shape["members"].items() if _has_output(member)]
        help = f"{suggestion(rest[0], valid)}its outputs: {', '.join(valid) or 'none'}"
        return (), None, _problem(f"{name} has no output {rest[0]}", help)

    lost = [key for key, leaf in _leaves(name, shape) if leaf["kind"] == "plain"]
    if lost and not partial:
        message = f"only the outputs in {name} reach runtime code, so these would be missing"
        help = f"read each output by its name, and {_DATA_HELP}"
        return (), None, _problem(f"{message}: {', '.join(lost)}", help)
    return (read["key"], *taken), shape, None


def _problem(message: str, help: str) -> Diagnostic:
    return Diagnostic(message, None, help)


def _leaves(key: str, shape: Shape) -> Iterator[tuple[str, Shape]]:
    if "members" not in shape:
        yield key, shape
    for name, member in shape.get("members", {}).items():
        if shape["kind"] != "construct" or _has_output(member):
            yield from _leaves(f"{key}.{name}", member)


def _has_output(shape: Shape) -> bool:
    return shape["kind"] == "output" or any(map(_has_output, shape.get("members", {}).values()))


def _value(shape: Shape, decoders: Decoders) -> Value:
    if shape["kind"] == "output":
        return decode(shape["value"], decoders)
    members = {
        name: _value(member, decoders)
        for name, member in shape["members"].items()
        if _has_output(member)
    }
    if not shape.get("array"):
        return members
    length = max((int(name) + 1 for name in shape["members"] if name.isdecimal()), default=0)
    return [members.get(str(index)) for index in range(length)]
