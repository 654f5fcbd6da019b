"""Between a graph and the JSON of an assembly: for the build, and back for every other command."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from notation_core.cloud.assembly import variants
from notation_core.cloud.extension.loading import load_catalog
from notation_core.cloud.graph.compile import Graph, compile_graph
from notation_core.cloud.graph.encoding import decode, encode
from notation_core.cloud.model.catalog import Catalog
from notation_core.cloud.model.definitions import Definition
from notation_core.cloud.model.environment import Environment
from notation_core.cloud.model.errors import ResourceError
from notation_core.cloud.model.values import Value
from notation_core.shared.assembly_file import (
    ASSEMBLY_FILE,
    FORMAT,
    SITES_FILE,
    AssemblyJson,
    FunctionJson,
    OfferJson,
    ResourceJson,
)
from notation_core.shared.diagnostics import site_from_json
from notation_core.shared.errors import NotationError, describe_error
from notation_core.shared.messages.assembling import Sites


@dataclass(frozen=True)
class Assembly:
    folder: Path
    stack: str
    app: str
    """The app's folder in its repository."""
    name: str
    """Its target's name, if the build says."""
    catalog: Catalog
    graph: Graph
    constructs: Mapping[str, str]
    """From each construct's ID to its type."""
    functions: Mapping[str, FunctionJson]
    outputs: Mapping[str, Value]
    data: AssemblyJson

    @property
    def is_bare(self) -> bool:
        return self.data.get("is_bare", False)

    def in_environment(self, environment: Environment) -> Assembly:
        """With each `byEnvironment` settled. Until then, it has the defaults."""
        data = variants.applied(self.data, environment)
        if data is None:
            return replace(self, data={**self.data, "environments": []})
        return _from_json(self.folder, data, self.catalog)

    def label(self, id: str, type: str = "") -> str:
        """How an error names a resource: first its line, if the sources are at hand."""
        definition = self.graph.by_id.get(id)
        place = f"{definition.site}: " if definition and definition.site else ""
        return f"{place}{id} ({type})" if type else f"{place}{id}"

    def read_code(self, code: Mapping[str, Any]) -> bytes:
        """A function's zip, if it is still the one that was built."""
        path: Path = self.folder / code["path"]
        try:
            content = path.read_bytes()
        except OSError as error:
            raise ResourceError(f"cannot read {path}: {error.strerror}. Build it again") from None
        if hashlib.sha256(content).hexdigest() != code["sha256"]:
            raise ResourceError(f"{path} is not the zip that the assembly names. Build it again")
        return content


def assembly_json(
    *,
    stack: str,
    app: str,
    name: str,
    extension: str | None,
    constructs: Mapping[str, str],
    functions: Mapping[str, FunctionJson],
    outputs: Mapping[str, Value],
    offers: Sequence[OfferJson],
    graph: Graph,
) -> AssemblyJson:
    return {
        "format": FORMAT,
        "stack": stack,
        "app": app,
        "name": name,
        "extension": extension,
        "constructs": dict(sorted(constructs.items())),
        "functions": dict(sorted(functions.items())),
        "offers": list(offers),
        "outputs": {key: encode(outputs[key]) for key in sorted(outputs)},
        "resources": [_resource_json(graph.by_id[id]) for id in sorted(graph.by_id)],
    }


def _resource_json(definition: Definition) -> ResourceJson:
    entry: ResourceJson = {
        "id": definition.id,
        "type": definition.resource.type,
        "construct": definition.group,
        "config": encode(definition.config),
    }
    if definition.dependencies:
        entry["dependencies"] = dict(sorted(definition.dependencies.items()))
    if definition.after:
        entry["after"] = list(definition.after)
    if definition.renamed_from:
        entry["renamedFrom"] = list(definition.renamed_from)
    return entry


def load_assembly(folder: Path | str) -> Assembly:
    folder = Path(folder)
    path = folder / ASSEMBLY_FILE
    try:
        data: AssemblyJson = json.loads(path.read_bytes())
        if data["format"] > FORMAT:
            raise NotationError(
                f"{path} has format {data['format']}, and this version of Notation reads up to "
                f"format {FORMAT}. Use the version that built it"
            )
        return _from_json(folder, data, load_catalog(folder, data["extension"]))
    except OSError as error:
        raise NotationError(
            f"cannot read {path}: {error.strerror}. "
            "Give a folder that `pants package` wrote for an app, under dist/"
        ) from None
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        raise NotationError(
            f"{path} is not a valid assembly ({describe_error(error)}). Build it again"
        ) from None


def _from_json(folder: Path, data: AssemblyJson, catalog: Catalog) -> Assembly:
    sites_file = folder / SITES_FILE
    sites: Sites = json.loads(sites_file.read_bytes()) if sites_file.exists() else {}
    definitions: Sequence[Definition] = [
        catalog.resource(entry["type"], entry["id"])(
            entry["id"],
            decode(entry["config"]),
            dependencies=entry.get("dependencies"),
            after=entry.get("after", ()),
            renamed_from=entry.get("renamedFrom", ()),
            group=entry["construct"],
            site=site_from_json(sites.get(entry["id"])),
        )
        for entry in data["resources"]
    ]
    if data["format"] == 1:
        definitions = catalog.linked(definitions)
    return Assembly(
        folder,
        data["stack"],
        data["app"],
        data.get("name", ""),
        catalog,
        compile_graph(definitions, catalog.scopes),
        data["constructs"],
        data["functions"],
        {key: decode(value) for key, value in data["outputs"].items()},
        data,
    )
