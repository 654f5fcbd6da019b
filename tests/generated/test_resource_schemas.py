"""Every type that AWS publishes can be described, checked and typed."""

import json
import subprocess
from contextlib import suppress

import pytest

from notation_core.builder.typegen.support import sdk_types
from notation_core.cli.without_pants.app import sdk_files
from notation_core.cloud.extension.resource_types import declarations
from notation_core.cloud.model.values import Output
from notation_core.cloud.providers.aws.cloud_control.published import UnusableTypeError
from notation_core.cloud.providers.aws.cloud_control.traits import resolved, traits_of
from notation_core.cloud.providers.aws.cloud_control.validation import problems_in
from support.aws_apps import PUBLISHED
from support.compiled_app import TSC, write

OUTPUT = Output("queue", "arn")


@pytest.fixture(scope="module")
def schemas():
    found = []
    for type in PUBLISHED.types:
        with suppress(UnusableTypeError):
            found.append(PUBLISHED.schema_of(type))
    assert len(found) > 1500
    return found


def filled(node, schema, leaf, depth=0):
    node = resolved(node, schema)
    if depth < 4 and "properties" in node:
        return {k: filled(v, schema, leaf, depth + 1) for k, v in node["properties"].items()}
    if depth < 4 and isinstance(node.get("items"), dict):
        return [filled(node["items"], schema, leaf, depth + 1)]
    return leaf


def test_any_properties_get_messages_and_an_output_fits_any_of_them(schemas):
    for schema in schemas:
        assert traits_of(schema)["identifier"]
        assert problems_in({"NoSuchProperty": 1, **filled(schema, schema, "x")}, schema)
        outputs = problems_in(dict.fromkeys(schema["properties"], OUTPUT), schema)
        assert [each for each in outputs if "should" in each.message] == [], schema["typeName"]


def test_the_types_of_all_of_them_compile(schemas, tmp_path):
    types = {path: text for path, text in sdk_types(sdk_files()).items() if "core.d" in path}
    ours = {f"{index}.d.ts": declarations(each) for index, each in enumerate(schemas)}
    options = {"strict": True, "noEmit": True, "types": []}
    config = {"compilerOptions": options, "files": [*types, *ours]}
    write(tmp_path, {**types, **ours, "tsconfig.json": json.dumps(config)})
    done = subprocess.run([TSC, "-p", tmp_path], capture_output=True, text=True)
    assert (done.returncode, done.stdout[:2000]) == (0, "")
