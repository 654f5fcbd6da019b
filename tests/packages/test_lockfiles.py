"""Lockfiles that the real npm and pnpm wrote, from the choice of packages to running them."""

import json
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest

from notation_core.builder.packages import (
    LAMBDA_MACHINES,
    Purpose,
    download,
    package_inputs,
    select_packages,
)
from notation_core.builder.resolution import LocalFile, Package, Resolver
from notation_core.builder.resolution.files import DiskFiles
from notation_core.shared.diagnostics import render
from support.installed import fetch
from support.projects import write_tree
from support.registry import archive, write_lock

APP = "apps/shop"


@dataclass
class Monorepo:
    root: Path
    manager: str

    def select(self, *names, architecture="x86_64", app=APP):
        """A name is one of the app's packages, or `folder:name`."""
        owned = (name.rpartition(":") for name in names)
        packages = [Package(name, name, owner or app) for owner, _, name in owned]
        return select_packages(
            DiskFiles(self.root), app, packages, Purpose(LAMBDA_MACHINES[architecture])
        )

    def problems(self):
        return render(self.select().diagnostics, {})

    def declare(self, folder, name, wanted):
        path = self.root / folder / "package.json"
        manifest = json.loads(path.read_text())
        ranges = {**manifest.get("dependencies", {}), name: wanted}
        manifest["dependencies"] = {key: value for key, value in ranges.items() if value}
        write_tree(self.root / folder, {"package.json": manifest})


@pytest.fixture(scope="module", params=["npm", "pnpm"])
def locked(request, registry, lock_commands, tmp_path_factory):
    is_pnpm = request.param == "pnpm"
    shop = {
        "@shop/money": "workspace:*" if is_pnpm else "*",
        "leaf": "2",
        "solo": "catalog:" if is_pnpm else "1.0.0",
        "renamed": "npm:leaf@1",
        "vendored": "file:../../vendor/vendored.tgz",
        **dict.fromkeys(["@acme/old", "plugin", "fast", "outer", "driven"], "1"),
    }
    files = {
        ".npmrc": registry.npmrc,
        "package.json": {"name": "root", "workspaces": ["apps/*", "libs/*"]},
        "apps/shop/package.json": {"name": "shop", "dependencies": shop},
        "apps/blog/package.json": {
            "name": "blog",
            "dependencies": {"@shop/money": shop["@shop/money"]},
        },
        "libs/money/package.json": {
            "name": "@shop/money",
            "version": "1.0.0",
            "dependencies": {"leaf": "1"},
        },
        "libs/money/index.ts": "",
        "vendor/vendored.tgz": archive(
            {"name": "vendored", "version": "3.0.0"}, {"index.js": "module.exports = 'vendored';"}
        ),
    }
    if is_pnpm:
        files["pnpm-workspace.yaml"] = "packages: [apps/*, libs/*]\ncatalog:\n  solo: 1.0.0\n"
    root = write_tree(tmp_path_factory.mktemp("locked"), files)
    write_lock(root, lock_commands[request.param])
    return Monorepo(root, request.param)


@pytest.fixture
def repo(locked, tmp_path):
    return Monorepo(shutil.copytree(locked.root, tmp_path / "repo"), locked.manager)


def contents(selection):
    return {folder: selection.instances[key].archive for folder, key in selection.folders.items()}


def test_node_finds_the_locked_version_of_each_package(repo, tmp_path):
    names = ["leaf", "@acme/old", "plugin", "renamed", "outer", "vendored", "solo"]
    selection = repo.select(*names, "libs/money:leaf")
    archives = sorted(set(contents(selection).values()))
    with (repo.root / ".npmrc").open("a") as npmrc:
        npmrc.write("install-strategy=linked\npackage-lock=false\ndry-run=true\n")
    done = fetch(repo.root, archives, tmp_path / "download")
    assert done.returncode == 0, done.stderr
    for folder, item in contents(selection).items():
        unpacked = tmp_path / "download" / download.unpacked_folder(archives.index(item))
        shutil.copytree(unpacked, tmp_path / "staged" / folder, dirs_exist_ok=True)
    scripts = {
        "libs/money/a.js": "module.exports = require('leaf');",
        "apps/shop/a.js": f"const found = {names}.map(require);"
        "console.log(JSON.stringify([...found, require('../../libs/money/a.js'),"
        "found[2][1] === found[0]]));",
    }
    write_tree(tmp_path / "staged", scripts)
    assert json.loads(subprocess.check_output(["node", tmp_path / "staged/apps/shop/a.js"])) == [
        ["leaf@2.0.0"],
        ["@acme/old@1.0.0", ["leaf@1.0.0"]],
        ["plugin@1.0.0", ["leaf@2.0.0"]],
        ["leaf@1.0.0"],
        ["outer@1.0.0", "bundled"],
        "vendored",
        ["solo@1.0.0"],
        ["leaf@1.0.0"],
        True,
    ]


def test_a_refused_download_says_why_without_the_token(repo, tmp_path):
    archives = list(contents(repo.select("solo")).values())
    done = fetch(repo.root, archives, tmp_path / "download", token="wrong-token")
    complaint = download.npm_complaint(done.stderr)
    assert done.returncode == 1
    assert "401" in complaint
    assert "wrong-token" not in complaint and str(tmp_path) not in complaint


def test_only_what_is_reached_is_selected(repo):
    found = {folder: item.version for folder, item in contents(repo.select("@acme/old")).items()}
    assert found == {"node_modules/@acme/old": "1.0.0", "node_modules/leaf": "1.0.0"}


def test_an_optional_peer_comes_along_only_if_the_project_has_it(repo):
    selection = repo.select("driven")
    assert {item.name for item in contents(selection).values()} == {"driven", "solo"}
    assert {name for each in selection.instances.values() for name in each.absent} == {"unwanted"}


@pytest.mark.parametrize("architecture, cpu", [("x86_64", "x64"), ("arm64", "arm64")])
def test_optional_packages_suit_the_machine(repo, architecture, cpu):
    selection = repo.select("fast", architecture=architecture)
    assert {item.name for item in contents(selection).values()} == {"fast", f"fast-linux-{cpu}"}


def test_an_upgrade_changes_nothing_for_users_of_other_packages(repo, lock_commands):
    before = contents(repo.select("@acme/old")), contents(repo.select("leaf"))
    repo.declare(APP, "leaf", "1")
    write_lock(repo.root, lock_commands[repo.manager])
    assert contents(repo.select("@acme/old")) == before[0]
    assert contents(repo.select("leaf")) != before[1]


@pytest.mark.parametrize(
    "folder, name, wanted, words",
    [
        (APP, "leaf", "1", "apps/shop/package.json:5:5: error: The lockfile"),
        (APP, "new", "1", '"new" is not in it'),
        (APP, "plugin", None, '"plugin" is no longer a dependency'),
        ("libs/money", "leaf", "2", '"leaf" is now "2", but was locked as "1"'),
        ("", "new", "1", '"new" is not in it'),
    ],
)
def test_a_stale_lockfile(repo, folder, name, wanted, words):
    assert repo.problems() == ""
    repo.declare(folder, name, wanted)
    assert words in repo.problems()
    assert f"Run `{repo.manager} install` in the repository's root." in repo.problems()


def test_a_stale_lockfile_of_an_app_that_uses_only_workspaces(repo):
    assert repo.select(app="apps/blog").diagnostics == ()
    repo.declare("apps/blog", "shop", "*")
    assert '"shop" is not in it' in repo.select(app="apps/blog").diagnostics[0].message


def test_another_apps_broken_package_json_is_not_this_apps_problem(repo):
    (repo.root / "apps/blog/package.json").write_text("{")
    assert contents(repo.select("solo"))
    assert "apps/blog/package.json" in package_inputs(DiskFiles(repo.root), "apps/blog")
    lockfiles = {"npm": {"package-lock.json"}, "pnpm": {"pnpm-lock.yaml", "pnpm-workspace.yaml"}}
    assert package_inputs(DiskFiles(repo.root), APP) == lockfiles[repo.manager] | {
        ".npmrc",
        "package.json",
        "apps/shop/package.json",
        "libs/money/package.json",
        "vendor/vendored.tgz",
    }


def test_files_saved_on_windows(repo):
    before = repo.select("@acme/old")
    for path in [*repo.root.rglob("*.json"), *repo.root.glob("*.yaml")]:
        path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    assert repo.select("@acme/old") == before
    found = Resolver(DiskFiles(repo.root), APP).resolve(f"{APP}/a.ts", "@shop/money")
    assert found == LocalFile("libs/money/index.ts")


def test_a_lockfile_with_a_merge_conflict(repo):
    (path,) = repo.root.glob("*-lock.*")
    lines = path.read_text().splitlines()
    path.write_text("\n".join([*lines[:8], "<<<<<<< HEAD", *lines[8:]]))
    assert repo.problems().startswith(f"{path.name}:")
    assert f"Run `{repo.manager} install`" in repo.problems()


@pytest.mark.parametrize("locked", ["pnpm"], indirect=True)
def test_pnpms_catalogs_overrides_and_patches(repo, lock_commands):
    settings = repo.root / "pnpm-workspace.yaml"
    settings.write_text(settings.read_text().replace("1.0.0", "2.0.0"))
    assert '"solo" is now "2.0.0", but was locked as "1.0.0"' in repo.problems()
    more = "overrides: {leaf: 2.0.0}\npatchedDependencies: {solo@2.0.0: solo.patch}\n"
    write_tree(repo.root, {settings.name: settings.read_text() + more, "solo.patch": ""})
    assert 'the override of "leaf" has changed' in repo.problems()
    write_lock(repo.root, lock_commands["pnpm"])
    selection = repo.select("solo", "libs/money:leaf")
    assert {item.version for item in contents(selection).values()} == {"2.0.0"}
    patches = [patch.path for item in selection.instances.values() for patch in item.patches]
    assert patches == ["solo.patch"]


@pytest.mark.parametrize(
    "files, words",
    [
        ({}, "no lockfile, app/package-lock.json.\n  help: Run `npm install` in app."),
        ({"pnpm-workspace.yaml": ""}, "Run `pnpm install` in app."),
        ({"yarn.lock": ""}, 'is not in it as "1".\n  help: Run `yarn install` in app.'),
        ({"bun.lockb": b"\0"}, "Run `bun install --save-text-lockfile --frozen-lockfile"),
        ({"bun.lock": {"lockfileVersion": 9}}, "versions 0 to 3, not 9"),
        ({"deno.lock": "{}"}, "Run `npm install --package-lock-only` in app."),
        ({"yarn.lock": "", "package-lock.json": "{}"}, "both npm and yarn"),
        ({"package-lock.json": {"lockfileVersion": 1}}, "versions 2 and 3, not 1"),
        ({"pnpm-lock.yaml": "lockfileVersion: '6.0'"}, "version 9, not 6.0"),
        ({"pnpm-lock.yaml": "lockfileVersion: 9", "package-lock.json": "{}"}, "both npm and pnpm"),
    ],
)
def test_a_lockfile_that_is_missing_or_of_another_kind(tmp_path, files, words):
    write_tree(tmp_path / "app", {"package.json": {"dependencies": {"a": "1"}}, **files})
    assert words in render(Monorepo(tmp_path, "").select(app="app").diagnostics, {})


def test_an_app_without_dependencies_needs_no_lockfile(tmp_path):
    assert Monorepo(tmp_path, "").problems() == ""
    write_tree(tmp_path, {"package.json": {"type": "module"}, "yarn.lock": ""})
    assert Monorepo(tmp_path, "").problems() == ""
