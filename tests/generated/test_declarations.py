"""What is generated from the declarations is fresh, and they say what is true."""

import re
from pathlib import Path

import pytest

from notation_core.cloud.providers.aws import provider
from notation_core.cloud.providers.aws.constructs import bus, secret
from notation_core.cloud.providers.aws.declaring import Helper
from notation_core.cloud.typescript import members_of
from sdkgen.files import CHECKOUT, generated_files, left_over
from sdkgen.sdk import Sdk, own_settings
from sdkgen.settings import SettingsWriter
from sdkgen.wording import text_of
from support.aws_apps import full_app

FILES = generated_files()
each_construct = pytest.mark.parametrize("infra", provider.infra, ids=lambda each: each.type)


@pytest.mark.parametrize("name", FILES)
def test_a_generated_file_is_fresh(name):
    assert (CHECKOUT / name).read_text(encoding="utf-8") == FILES[name], "run scripts/generate"


def test_a_module_that_nothing_declares_is_left_over():
    assert left_over(FILES) == []
    queue = "notation_core/sdk/aws/sqs.ts"
    assert left_over(FILES.keys() - {queue}) == [queue]


@each_construct
def test_the_editor_has_help_for_the_construct_and_each_setting(infra):
    sdk = Sdk(provider.infra)
    writer = SettingsWriter(sdk=sdk, module=sdk.module_of(infra))
    list(writer.lines(own_settings(infra)))
    members = [member for model in writer.models.values() for member in members_of(model)]
    if not isinstance(infra.made_by, Helper):
        members += own_settings(infra)
    assert "```ts" in text_of(infra.settings)
    assert [member.name for member in members if not member.description] == []


def test_each_declared_output_is_one_that_the_construct_gives():
    app = full_app().add("topic", "news").add("bus", "own").rule("r", {"a": [1]}, "checkout.react")
    app.add("parameter", "p", name="p").add("secret", "s", name="s").function("g").url("u", "g.a")
    app.add("queue:existing", "theirs", arn="arn:aws:sqs:us-east-1:123456789012:theirs")
    named = [each for each in app.constructs if each["id"]]
    declared = {each.type: each.outputs for each in provider.infra}
    for construct in named:
        for output in declared[construct["type"]]:
            app.read("checkout", construct["id"], output)
    assembly = app.assemble()["assembly"]
    assert assembly, app.report()
    assert len(assembly["outputs"]) == sum(len(declared[each["type"]]) for each in named)


def test_the_contributing_page_quotes_the_real_modules():
    page = (CHECKOUT / "docs/contributing.md").read_text()
    section = page[page.index("## Adding a construct") : page.index("## Writing rules")]
    quoted = [code for _, code in re.findall(r"^(`{3,})python\n(.*?)^\1$", section, re.M | re.S)]
    modules = "".join(Path(each.__file__).read_text() for each in (bus, secret))
    assert len(quoted) == 3 and all(code in modules for code in quoted)
