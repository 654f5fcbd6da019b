"""Yarn's and Bun's own settings, as npm gets them."""

import os
import shutil

import pytest

from notation_core.builder.packages import download
from notation_core.builder.packages.registries import PUBLIC_HOST, npm_settings
from notation_core.builder.resolution.lock import Archive
from notation_core.shared.diagnostics import AppError
from support.installed import fetch
from support.projects import write_tree
from support.registry import archive

BERRY = """
npmRegistryServer: "${MIRROR:-https://mirror.test/npm}"
npmAuthToken: general
npmScopes:
  acme: {npmRegistryServer: "https://acme.test/"}
  plain: {}
"""
BERRY_AT_HOME = """
npmRegistryServer: https://overruled.test
npmScopes:
  own: {npmRegistryServer: "https://own.test", npmAuthToken: "${TOKEN}"}
npmRegistries:
  //acme.test: {npmAuthIdent: "a:b"}
"""
BUN = """
[install]
registry = "https://a:b@mirror.test/npm/"
[install.scopes]
acme = { url = "https://acme.test", token = "$TOKEN" }
"@own" = "https://own.test"
"""


@pytest.mark.parametrize(
    "tool, files, expected",
    [
        (
            "berry",
            {"app/.yarnrc.yml": BERRY, "home/.yarnrc.yml": BERRY_AT_HOME},
            {
                "registry": "https://mirror.test/npm",
                "//mirror.test/npm/:_authToken": "general",
                "@acme:registry": "https://acme.test/",
                "//acme.test/:_auth": "YTpi",
                "@own:registry": "https://own.test",
                "//own.test/:_authToken": "secret",
                "@plain:registry": f"https://${{{PUBLIC_HOST}}}",
                f"//${{{PUBLIC_HOST}}}/:_authToken": "general",
            },
        ),
        (
            "bun",
            {"app/bunfig.toml": BUN},
            {
                "registry": "https://mirror.test/npm/",
                "//mirror.test/npm/:_auth": "YTpi",
                "@acme:registry": "https://acme.test",
                "//acme.test/:_authToken": "secret",
                "@own:registry": "https://own.test",
            },
        ),
        (
            "yarn",
            {
                ".yarnrc": '\ufeff"@acme:registry" "https://acme.test"\r\nregistry https://a.test\r\n'
            },
            {"@acme:registry": "https://acme.test", "registry": "https://a.test"},
        ),
        ("yarn", {"app/.yarnrc": 'registry "https://mirror.yarnpkg.com"'}, {}),
        ("npm", {"app/.yarnrc": "registry https://a.test", "app/bunfig.toml": BUN}, {}),
    ],
)
def test_registries_and_credentials(tmp_path, tool, files, expected):
    write_tree(tmp_path, files)
    env = {"HOME": str(tmp_path / "home"), "TOKEN": "secret"}
    assert npm_settings(tool, str(tmp_path / "app"), env) == expected


@pytest.mark.parametrize("tool, name", [("berry", ".yarnrc.yml"), ("bun", "bunfig.toml")])
def test_broken_settings_are_an_error_that_names_the_file(tmp_path, tool, name):
    write_tree(tmp_path, {name: "a: [ ="})
    with pytest.raises(AppError, match=f"{name}:.* is not valid"):
        npm_settings(tool, str(tmp_path), {})


def test_an_address_with_no_hash_is_never_taken_from_npms_cache(registry, tmp_path):
    for word in ("old", "new"):
        packed = archive({"name": "moving", "version": "1.0.0"}, {"index.js": word})
        moving = Archive("moving", "1.0.0", source=registry.host("moving.tgz", packed))
        write_tree(tmp_path, {".npmrc": registry.npmrc})
        (tmp_path / word).mkdir()
        (tmp_path / "cache").mkdir(exist_ok=True)
        (tmp_path / word / "cache").symlink_to(tmp_path / "cache")
        assert fetch(tmp_path, [moving], tmp_path / word).returncode == 0
        assert (tmp_path / word / download.unpacked_folder(0) / "index.js").read_text() == word


def test_berrys_token_with_no_registry_is_for_npms_default(registry, tmp_path, monkeypatch):
    # An npm whose default is the registry on loopback.
    script = f"""#!/bin/sh
        [ "$1" = config ] && exec echo {registry.url}
        exec {shutil.which("npm")} "$@" --registry={registry.url} --fetch-retries=0"""
    write_tree(tmp_path, {"bin/npm": script, ".yarnrc.yml": "npmAuthToken: ${REGISTRY_TOKEN}"})
    (tmp_path / "bin/npm").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path / "bin"), prepend=os.pathsep)
    done = fetch(tmp_path, [Archive("leaf", "1.0.0")], tmp_path / "download", "berry")
    assert done.returncode == 0, done.stderr
