"""What a user is told when their machine or their Pants will not do, and what help says."""

import json

import pytest

from support.hello_app import HELLO_APP


def test_a_missing_node_says_what_to_install(pants_repo, tmp_path):
    pants_repo.write_app("shop", HELLO_APP)
    no_node = f"--notation-node-search-path=['{tmp_path}']"

    failed = pants_repo.fail(no_node, "package", "::")

    assert "needs Node.js 20.11 or later" in failed.stderr
    assert f"but found none in {tmp_path}" in failed.stderr
    assert "https://nodejs.org" in failed.stderr
    assert "shop:app" in pants_repo.run(no_node, "list", "::").stdout
    assert "shop/infra" in pants_repo.run(no_node, "dependencies", "::").stdout


def pretend_node(folder, version):
    (folder / "old.cjs").write_text(
        f'Object.defineProperty(process, "versions", {{ value: {{ node: "{version}" }} }});'
    )
    (folder / "node").write_text(f'#!/bin/sh\nexec node --require {folder}/old.cjs "$@"\n')
    (folder / "node").chmod(0o755)


@pytest.mark.parametrize("version", ["20.11.0", "21.2.0", "22.0.0"])
def test_the_oldest_node_of_each_line_that_will_do(pants_repo, tmp_path, version):
    pants_repo.write_app("shop", HELLO_APP)
    pretend_node(tmp_path, version)

    listed = pants_repo.run(f"--notation-node-search-path=['{tmp_path}']", "list", "::")

    assert "shop:app#greeter" in listed.stdout


@pytest.mark.parametrize("version", ["18.20.4", "20.10.0", "21.1.0"])
def test_an_old_node_is_named_and_passed_over(pants_repo, tmp_path, version):
    pants_repo.write_app("shop", HELLO_APP)
    pretend_node(tmp_path, version)

    failed = pants_repo.fail(f"--notation-node-search-path=['{tmp_path}']", "package", "::")

    assert f"but found only {version} at " in failed.stderr
    pants_repo.run(f"--notation-node-search-path=['{tmp_path}', '<PATH>']", "package", "::")


def test_a_missing_python_says_what_to_install(pants_repo, tmp_path):
    pants_repo.write_app("shop", HELLO_APP)

    failed = pants_repo.fail(f"--notation-python-search-path=['{tmp_path}']", "package", "::")

    assert "needs Python 3.10 or later" in failed.stderr


def test_tools_can_be_pinned_by_the_repository(pants_repo):
    pants_repo.write_app("shop", HELLO_APP)
    empty = {"lockfileVersion": 3, "packages": {"": {}}}
    pants_repo.write({"pins/package.json": "{}", "pins/package-lock.json": json.dumps(empty)})

    failed = pants_repo.fail("--notation-tools-dir=pins", "package", "::")

    assert "`[notation].tools_dir` locks it" in failed.stderr


def test_an_unsupported_pants_is_refused_in_one_line(new_pants_repo):
    pretend = {"_PANTS_VERSION_OVERRIDE": "2.16.0", "PANTS_VERSION": "2.16.0"}

    failed = new_pants_repo(env=pretend).fail("--no-pantsd", "list", "::")

    assert "Notation supports Pants 2.17 and 2.25 to 2.33, not 2.16.0" in failed.stderr


def test_every_target_field_and_option_has_help(pants_repo):
    everything = json.loads(pants_repo.run("help-all").stdout)
    targets = [t for n, t in everything["name_to_target_type_info"].items() if "notation" in n]
    scopes = [s for n, s in everything["scope_to_help_info"].items() if "notation" in n]

    texts = {t["alias"]: t["description"] for t in targets}
    texts |= {(t["alias"], f["alias"]): f["description"] for t in targets for f in t["fields"]}
    texts |= {s["scope"]: s["description"] for s in scopes}
    texts |= {o["env_var"]: o["help"] for s in scopes for o in s["basic"] + s["advanced"]}

    assert {"notation_app", ("notation_app", "infra"), "PANTS_NOTATION_TAILOR"} <= set(texts)
    assert [name for name, text in texts.items() if not text] == []
