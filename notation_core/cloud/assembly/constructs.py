"""The constructs that an evaluation recorded, with their IDs and settings checked."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from pydantic import ValidationError

from notation_core.cloud.assembly.imports import OWNER
from notation_core.cloud.assembly.invalid_settings import describe, settings_diagnostic
from notation_core.cloud.graph.encoding import Decoders, decode
from notation_core.cloud.model.imports import Owner
from notation_core.cloud.model.infra import COMMON_SETTINGS, Construct, Infra
from notation_core.cloud.model.settings import ConstructRef, Grant, HandlerRef
from notation_core.cloud.model.values import Output, Ref, Value, leaves
from notation_core.shared.diagnostics import Diagnostic, Note, Site, site_from_json
from notation_core.shared.ids import MAX_ID_LENGTH, NAME_SAFE
from notation_core.shared.messages.evaluation import RecordedConstruct

_ID_HELP = "an ID has only letters, digits, - and _, and starts with a letter or a digit"


def evaluation_decoders(recorded: Iterable[RecordedConstruct]) -> Decoders:
    types: dict[str, str] = {}
    for entry in recorded:
        if entry["id"] is not None:
            types.setdefault(entry["id"], entry["type"])

    def construct(id: str) -> ConstructRef:
        return ConstructRef(id, types.get(id, ""))

    def grant(data: Any) -> Grant:
        options = decode(data.get("options"), decoders)
        return Grant(construct(data["construct"]), tuple(data["actions"]), options)

    decoders: Decoders = {
        "$output": lambda data: Output(data["construct"], data["name"]),
        "$construct": construct,
        "$ref": lambda path: Ref(*path),
        "$grant": grant,
        "$handler": lambda data: HandlerRef(data["function"], data["name"], data["kind"]),
    }
    return decoders


def constructs_used(value: Value) -> Iterator[str]:
    for leaf in leaves(value):
        if isinstance(leaf, Output):
            yield leaf.construct
        elif isinstance(leaf, ConstructRef):
            yield leaf.id
        elif isinstance(leaf, Grant):
            yield leaf.construct.id
            yield from constructs_used(leaf.options)
        elif isinstance(leaf, HandlerRef):
            yield leaf.function


class ConstructChecker:
    """`partial` says that evaluation met mistakes, so that what is missing needs no message."""

    def __init__(self, types: Mapping[str, Infra[Any]], decoders: Decoders, partial: bool) -> None:
        self.diagnostics: list[Diagnostic] = []
        self._types = types
        self._decoders = decoders
        self._partial = partial
        self._first: dict[str, tuple[str, str, Site | None]] = {}
        self._ambiguous: set[str] = set()
        self._repeated: set[str] = set()

    def check(self, recorded: Sequence[RecordedConstruct]) -> list[Construct[Any]]:
        """The valid constructs that refer only to valid constructs."""
        valid: dict[str, Construct[Any]] = {}
        users: defaultdict[str, list[str]] = defaultdict(list)
        uses_of_id = Counter(entry["id"] for entry in recorded)
        self._repeated = {id for id, uses in uses_of_id.items() if id is not None and uses > 1}
        for entry in recorded:
            settings = {
                name: decode(value, self._decoders) for name, value in entry["settings"].items()
            }
            construct = self._check_one(entry, settings)
            if construct:
                valid[construct.id] = construct
                for used in constructs_used(settings):
                    users[used].append(construct.id)
        self._check_renames(valid)
        unusable = [*self._ambiguous, *(users.keys() - valid.keys())]
        while unusable:
            id = unusable.pop()
            valid.pop(id, None)
            unusable += users.pop(id, ())
        return list(valid.values())

    def _check_one(
        self, entry: RecordedConstruct, settings: dict[str, Any]
    ) -> Construct[Any] | None:
        site = site_from_json(entry.get("site"))
        id = entry["id"]
        infra = self._types.get(entry["type"])
        if infra is None:
            help = "define it with define_infra, in the module that the app's `extension` names"
            self._report(f"no provider defines the construct type {entry['type']}", site, help)
            return None
        former = settings.pop("renamedFrom", None) if id is not None else None
        owner, is_named = None, True
        if entry.get("phase") == "imported":
            # Its owner has checked its IDs.
            owner = Owner(**settings.pop(OWNER)) if OWNER in settings else None
        elif id is not None:
            is_named = self._check_id(id, "the ID", site) and self._claim(id, infra, site)
            former = self._checked_former_id(id, former, site)

        # A reference does not say which of two constructs with one ID it means, so not its type.
        if not self._repeated.isdisjoint(constructs_used(settings)):
            return None
        subject = f"this {infra.label}" if id is None else f"the {infra.label} {id}"
        try:
            validated = infra.settings.model_validate(settings, context=self._types)
        except ValidationError as invalid:
            common = () if id is None else COMMON_SETTINGS
            self.diagnostics += (
                settings_diagnostic(error, subject, infra.settings, settings, common, site)
                for error in invalid.errors()
                if not (self._partial and error["type"] == "missing")
            )
            return None
        if id is None:
            id = self._identify(infra, validated, site)
        elif not is_named:
            return None
        if id is None:
            return None
        return Construct(
            id, infra.type, validated, site, entry.get("phase", "infra"), former, owner
        )

    def _checked_former_id(self, id: str, former: Any, site: Site | None) -> str | None:
        if former is None or not self._check_id(former, "renamedFrom", site):
            return None
        if former == id:
            self._report(f"{id} is renamed from its own ID", site, "give the ID that it had before")
            return None
        return str(former)

    def _check_id(self, id: object, name: str, site: Site | None) -> bool:
        if not isinstance(id, str) or not NAME_SAFE.fullmatch(id):
            self._report(f"{name} {describe(id)} is not name-safe", site, _ID_HELP)
        elif len(id) > MAX_ID_LENGTH:
            self._report(f"{name} has {len(id)} characters, and the limit is {MAX_ID_LENGTH}", site)
        else:
            return True
        return False

    def _claim(self, id: str, infra: Infra[Any], site: Site | None) -> bool:
        # Role names and some file systems ignore case.
        if id.lower() not in self._first:
            self._first[id.lower()] = (id, infra.label, site)
            return True
        first_id, label, first_site = self._first[id.lower()]
        self._ambiguous.add(id)
        self._report(
            f"the ID {id} is already in use"
            if id == first_id
            else f"the IDs {id} and {first_id} differ only in case",
            site,
            "IDs are unique across an app's constructs, whatever their type: change one",
            Note(f"the {label} {first_id} is declared here", first_site),
        )
        return False

    def _check_renames(self, valid: Mapping[str, Construct[Any]]) -> None:
        """The graph would refuse these too, but once for each resource of the construct."""
        owners = dict(valid)
        for construct in valid.values():
            former = construct.renamed_from
            if former is None or owners.setdefault(former, construct) is construct:
                continue
            other = owners[former]
            reason = "it still exists" if other.id == former else f"{other.id} is renamed from it"
            self._report(
                f"{construct.id} cannot be renamed from {former}: {reason}",
                construct.site,
                "remove renamedFrom once every environment has been deployed with it",
                Note(f"{other.id} is declared here", other.site),
            )

    def _identify(self, infra: Infra[Any], settings: Any, site: Site | None) -> str | None:
        identity = infra.identity(settings).strip() if infra.identity else ""
        if not identity:
            self._report(f"the identity of this {infra.label} is empty", site)
            return None
        id = f"{infra.type} {identity}"
        if id in self._first:
            note = Note("it is first declared here", self._first[id][2])
            message = f"the {infra.label} {identity} is declared twice"
            self._report(message, site, "remove one of the two", note)
            return None
        self._first[id] = (id, infra.label, site)
        return id

    def _report(self, message: str, site: Site | None, help: str = "", *notes: Note) -> None:
        self.diagnostics.append(Diagnostic(message, site, help, notes))
