"""Each manager installs a monorepo, and Node must find the same code along every import in ours."""

import json
import re
import shutil
import subprocess
from typing import NamedTuple

import pytest

from notation_core.builder.packages import LAMBDA_MACHINES, Purpose, package_inputs, select_packages
from notation_core.builder.resolution import LocalFile, Package, Resolver
from notation_core.builder.resolution.files import DiskFiles
from support.installed import declared_packages, install, seen_by_node
from support.projects import write_tree
from support.registry import archive

APP = "apps/shop"
FOLDERS = ["", APP, "libs/money", "vendor/folder"]
PATCH = """diff --git a/index.js b/index.js
--- a/index.js
+++ b/index.js
@@ -1 +1 @@
-module.exports = ["patched@1.1.0"];
+module.exports = "mended";
"""
BERRY = """catalog: {solo: 1.0.0}
packageExtensions:
  forgetful@^1: {dependencies: {solo: 2.0.0}}
  forgetful@^2: {dependencies: {leaf: 9.9.9}}
"""
SET_UPS = {
    "yarn": ("yarn", ""),
    "berry": ("berry", f"{BERRY}nodeLinker: node-modules"),
    "berry-pnp": ("berry", BERRY),
    "bun-isolated": ("bun", ""),
    "bun-hoisted": ("bun", 'linker = "hoisted"'),
}


class Real(NamedTuple):
    root: object
    manager: object


def packed(name, **fields):
    return archive({"name": name, "version": "3.0.0", **fields}, {"index.js": f"// {name}"})


def git_repository(folder):
    write_tree(folder, {"package.json": {"name": "cloned", "version": "1.2.3"}, "index.js": "// a"})
    who = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
    for arguments in (["init", "-q"], ["add", "."], [*who, "commit", "-qm", "Start"]):
        subprocess.run(["git", *arguments], cwd=folder, check=True)
    return f"git+file://{folder}"


@pytest.fixture(scope="module", params=SET_UPS)
def real(request, registry, managers, tmp_path_factory):
    name, settings = SET_UPS[request.param]
    plain = ["@acme/old", "fast", "outer", "driven", "suite", "bossed", "ping", "pong", "resolve"]
    shop = {
        **dict.fromkeys([*plain, "compiled", "plugin"], "1"),
        "@shop/money": "^1.0.0",
        "leaf": "2",
        "host": "2",
        "forced": "^1.0.0",
        "solo": "1.0.0" if name == "yarn" else "catalog:",
        "renamed": "npm:leaf@1",
        "vendored": "file:../../vendor/vendored.tgz",
        "folder": "file:../../vendor/folder",
        "hosted": registry.host("hosted.tgz", packed("hosted", dependencies={"leaf": "1"})),
    }
    top = {
        "name": "root",
        "private": True,
        "workspaces": ["apps/*", "libs/*"],
        "dependencies": {"leaf": "1.0.0", "nested": "1.0.0"},
        "resolutions": {"forced": "2.0.0"},
    }
    if name == "yarn":
        top["resolutions"]["**/bossed/nested"] = "2.0.0"
    else:
        top["resolutions"]["bossed/nested"] = "2.0.0"
    if name == "berry":
        top["resolutions"]["patched@npm:^1.0.0"] = "patch:patched@npm%3A1.1.0#~/fixes/a.patch"
        shop |= {"forgetful": "1", "folder": "portal:../../vendor/folder"}
    else:
        shop["cloned"] = git_repository(tmp_path_factory.mktemp("git") / "cloned.git")
    if name == "bun":
        top["patchedDependencies"] = {"patched@1.1.0": "fixes/a.patch"}
        top["catalog"] = {"solo": "1.0.0"}
    # Yarn 1 gives a package one set of peers, wherever it is used.
    if name != "yarn":
        shop["kit"] = "1"
    money = {"dependencies": {"leaf": "1"}, "peerDependencies": {"host": "*"}}
    files = {
        **managers[name].settings(registry, settings),
        "package.json": top,
        "apps/shop/package.json": {"name": "shop", "version": "1.0.0", "dependencies": shop},
        "apps/blog/package.json": {"name": "blog", "version": "1.0.0"},
        "libs/money/package.json": {
            **{"name": "@shop/money", "version": "1.2.0", **money},
            "devDependencies": {"host": "1.1.0"},
        },
        "libs/money/index.ts": "",
        "vendor/folder/package.json": {
            "name": "folder",
            "version": "1.0.0",
            "dependencies": {"solo": "2"},
        },
        "vendor/folder/index.js": "",
        "vendor/vendored.tgz": packed("vendored"),
        "fixes/a.patch": PATCH,
    }
    root = write_tree(tmp_path_factory.mktemp("real"), files)
    managers[name].install(root)
    return Real(root, managers[name])


@pytest.fixture
def copy(real, tmp_path):
    installed = shutil.ignore_patterns("node_modules", ".yarn", ".pnp.*")
    return shutil.copytree(real.root, tmp_path / "copy", ignore=installed)


def select(root, *names, published=None):
    packages = [Package(name, name, APP) for name in names]
    purpose = Purpose(LAMBDA_MACHINES["x86_64"], is_production=True)
    return select_packages(DiskFiles(root), APP, packages, purpose, published)


def archives(selection):
    assert selection.diagnostics == ()
    return sorted(each.archive for each in selection.instances.values())


def test_every_import_finds_what_the_real_install_gives(real, tmp_path):
    packages = declared_packages(real.root, APP, FOLDERS[:3])
    inner = declared_packages(real.root, APP, FOLDERS[3:])
    install(real.root, APP, [*packages, *inner], tmp_path)
    ours = seen_by_node(tmp_path / "staged", packages)
    assert ours == seen_by_node(real.root, packages)

    def version(trail):
        return re.search(r"@([\d.]+)", ours[f"{APP}: {trail}"])[1]

    # Bun's hoisted tree gives a package whichever peer is beside it.
    if "hoisted" not in "".join(path.read_text() for path in real.root.glob("*.toml")):
        assert version("suite > kit > addon > host") == "1.0.0"
        assert version("pong > ping > host") == version("plugin > leaf") == "2.0.0"
    assert version("bossed > forced") == version("bossed > nested") == "2.0.0"
    assert ("mended" in ours[f"{APP}: bossed > patched"]) == (real.manager.name != "yarn")
    assert ours[f"{APP}: fast > fast-elsewhere"] is None
    assert "solo@2.0.0" in seen_by_node(tmp_path / "staged", inner)["vendor/folder: solo"]


def test_workspaces_and_folders_are_source(real):
    resolver = Resolver(DiskFiles(real.root), APP)
    assert resolver.resolve(f"{APP}/a.ts", "@shop/money") == LocalFile("libs/money/index.ts")
    assert resolver.resolve(f"{APP}/a.ts", "folder") == LocalFile("vendor/folder/index.js")
    command = {"berry": "yarn"}.get(real.manager.name, real.manager.name)
    assert resolver.resolve(f"{APP}/a.ts", "new").help == f"Run `{command} add new` in {APP}."


def test_a_package_brings_only_what_it_needs(real):
    assert [each.name for each in archives(select(real.root, "compiled"))] == ["compiled"]


def test_another_apps_broken_package_json_does_not_matter(real, copy):
    (copy / "apps/blog/package.json").write_text("{")
    assert archives(select(copy, "suite")) == archives(select(real.root, "suite"))
    inputs = package_inputs(DiskFiles(copy), APP)
    assert "apps/blog/package.json" not in inputs
    settings = {"yarn": ".yarnrc", "berry": ".yarnrc.yml", "bun": "bunfig.toml"}[real.manager.name]
    assert {settings, "vendor/vendored.tgz", "libs/money/package.json"} <= inputs
    assert ("fixes/a.patch" in inputs) == (real.manager.name != "yarn")


def test_files_saved_on_windows(real, copy):
    for pattern in ("**/package.json", "*.lock", ".yarnrc*", "*.toml"):
        for path in copy.glob(pattern):
            path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    names = ["suite", "bossed", "vendored", "solo"]
    assert select(copy, *names) == select(real.root, *names)


def test_a_merge_conflict_is_shown_at_its_line(copy):
    (path,) = copy.glob("*.lock")
    lines = path.read_text().splitlines()
    path.write_text("\n".join([*lines[:8], "<<<<<<< HEAD", "=======", ">>>>>>> b", *lines[8:]]))
    (problem,) = select(copy).diagnostics
    assert (str(problem.site), problem.message) == (
        f"{path.name}:9:1",
        "This lockfile has a merge conflict.",
    )
    assert re.match("Run `(yarn|bun) install`", problem.help)


def test_a_lockfile_that_lost_a_line_gives_the_same_versions_or_an_error(copy):
    (path,) = copy.glob("*.lock")
    lines = path.read_text().splitlines()
    whole = {(each.name, each.version) for each in archives(select(copy, "@acme/old"))}
    refused = 0
    for index in range(0, len(lines), 3):
        path.write_text("\n".join(lines[:index] + lines[index + 1 :]))
        selection = select(copy, "@acme/old")
        refused += bool(selection.diagnostics)
        if not selection.diagnostics:
            assert {(each.name, each.version) for each in archives(selection)} <= whole
    assert refused
    for content in (b"\x00\xff\xfe", b"[]", b"a: [", b"__metadata: 1\na: 1", b'{"packages": 1}'):
        path.write_bytes(content)
        assert select(copy, "@acme/old").diagnostics[0].help.startswith("Run `")


def test_package_manager_chooses_between_lockfiles(real, copy):
    write_tree(copy, {"package-lock.json": {"lockfileVersion": 3}})
    assert "lockfiles of both" in select(copy).diagnostics[0].message
    named = "bun@1.5.0" if real.manager.name == "bun" else "yarn@4.0.0"
    manifest = json.loads((copy / "package.json").read_text())
    write_tree(copy, {"package.json": {**manifest, "packageManager": named}})
    assert select(copy, "suite") == select(real.root, "suite")
