"""Where each read of infra ends, judged by the shapes that evaluation saw."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from notation_core.cloud.assembly.invalid_settings import suggestion
from notation_core.cloud.graph.encoding import Decoders, decode
from notation_core.cloud.model.settings import ConstructRef, Grant, HandlerRef
from notation_core.cloud.model.values import Output, Value, leaves
from notation_core.shared.diagnostics import Diagnostic
from notation_core.shared.messages.assembling import DEPLOYMENT_KEY, ReadJson
from notation_core.shared.messages.evaluation import Shape

_DATA_HELP = "put plain values in a shared module, and import that with no attribute"
_DEPLOYMENT: Shape = {
    "kind": "object",
    "members": {
        name.removeprefix("aws."): {"kind": "output", "value": {"$deployment": name}}
        for name in ("environment", "stage", "aws.account", "aws.region")
    },
}


@dataclass
class Reads:
    values: dict[str, Value] = field(default_factory=dict)
    """By output key. None is covered by another."""
    problems: list[tuple[int, Diagnostic]] = field(default_factory=list)
    """Each with the index of its read."""


class _UnreadableError(Exception):
    """With a message and its help, or with nothing if another mistake has caused it."""


@dataclass(frozen=True)
class Exports:
    shapes: Mapping[str, Shape]
    decoders: Decoders
    partial: bool
    """Whether evaluation met mistakes."""
    on_request: Collection[Output]

    def outputs(self, but: Collection[str]) -> dict[str, Value]:
        """Every output that infra exports, by its key. `but` has modules to leave out."""
        return {
            key: decode(leaf["value"], self.decoders)
            for name, shape in self.shapes.items()
            if name.partition("#")[0] not in but
            for key, leaf in self._leaves(name, shape)
            if "value" in leaf
        }

    def resolve(self, reads: Sequence[ReadJson]) -> Reads:
        result = Reads()
        ends: dict[tuple[str, ...], Shape] = {}
        for index, read in enumerate(reads):
            try:
                steps, shape = self._follow(read)
                ends[steps] = shape
            except _UnreadableError as error:
                if error.args:
                    result.problems.append((index, Diagnostic(error.args[0], None, error.args[1])))

        for steps, shape in ends.items():
            if not any(steps[:length] in ends for length in range(1, len(steps))):
                result.values[".".join(steps)] = self._value(shape)
        return result

    def _follow(self, read: ReadJson) -> tuple[tuple[str, ...], Shape]:
        module, _, export = read["key"].partition("#")
        shape = _DEPLOYMENT if read["key"] == DEPLOYMENT_KEY else self.shapes.get(read["key"])
        if shape is None:
            names = [key.partition("#")[2] for key in self.shapes if key.startswith(f"{module}#")]
            help = f"{suggestion(export, names)}its exports: {', '.join(sorted(names)) or 'none'}"
            raise self._unless_partial(f"{module} has no export {export}", help)

        taken: list[str] = []
        rest = list(read["path"])
        while rest and rest[0] in shape.get("members", ()):
            taken.append(rest.pop(0))
            shape = shape["members"][taken[-1]]
        name = ".".join([export, *taken])
        self._check_end(name, shape, rest, is_called=read["called"])
        self._check_whole(name, shape)
        return (read["key"], *taken), shape

    def _check_end(self, name: str, shape: Shape, rest: list[str], *, is_called: bool) -> None:
        if shape["kind"] == "function":
            raise _UnreadableError(
                f"{name} is a function that only infra can call",
                "use it in the settings of lambda(), or in infra; "
                "runtime code can only read outputs",
            )
        if shape["kind"] == "plain":
            message = f"{name} is a plain value, and runtime code can only read outputs from infra"
            raise self._unless_partial(message, _DATA_HELP)
        if not rest and is_called:
            raise _UnreadableError(f"{name} is not a function", "read it without calling it")
        # What follows an output or an array, such as `.split` or `.map`, is ordinary code.
        if (
            rest
            and shape["kind"] != "output"
            and not (shape.get("array") and not rest[0].isdigit())
        ):
            valid = [key for key, member in shape["members"].items() if _has_output(member)]
            help = f"{suggestion(rest[0], valid)}its outputs: {', '.join(valid) or 'none'}"
            raise _UnreadableError(f"{name} has no output {rest[0]}", help)

    def _check_whole(self, name: str, shape: Shape) -> None:
        found = dict(self._leaves(name, shape))
        if lost := [key for key, leaf in found.items() if leaf["kind"] == "plain"]:
            if "members" not in shape:
                message = f"{name} holds a construct, a grant or a handler"
                raise _UnreadableError(message, "give byEnvironment its outputs instead")
            message = f"only the outputs in {name} reach runtime code, so these would be missing"
            help = f"read each output by its name, and {_DATA_HELP}"
            raise self._unless_partial(f"{message}: {', '.join(lost)}", help)
        for key, leaf in found.items():
            if leaf["kind"] == "output" and "value" not in leaf:
                help = "a handler can read null, but not undefined"
                raise _UnreadableError(f"a branch of {key} is undefined", help)

    def _unless_partial(self, message: str, help: str) -> _UnreadableError:
        """A mistake that has been reported can take away an export, or make an output plain."""
        return _UnreadableError() if self.partial else _UnreadableError(message, help)

    def _leaves(self, key: str, shape: Shape) -> Iterator[tuple[str, Shape]]:
        """An output that cannot be had here counts as a plain value."""
        if "members" not in shape:
            parts = leaves(decode(shape.get("value"), self.decoders))
            is_data = not any(isinstance(part, ConstructRef | Grant | HandlerRef) for part in parts)
            yield key, shape if is_data else {"kind": "plain"}
        for name, member in shape.get("members", {}).items():
            if Output(shape.get("id", ""), name) in self.on_request:
                yield f"{key}.{name}", {"kind": "plain"}
            elif shape["kind"] != "construct" or _has_output(member):
                yield from self._leaves(f"{key}.{name}", member)

    def _value(self, shape: Shape) -> Value:
        if shape["kind"] == "output":
            return decode(shape["value"], self.decoders)
        members = {
            name: self._value(member)
            for name, member in shape["members"].items()
            if _has_output(member)
        }
        if not shape.get("array"):
            return members
        length = max((int(name) + 1 for name in shape["members"] if name.isdecimal()), default=0)
        return [members.get(str(index)) for index in range(length)]


def _has_output(shape: Shape) -> bool:
    return shape["kind"] == "output" or any(map(_has_output, shape.get("members", {}).values()))
