"""After an edit, a lockfile is stale when the manager's own frozen install says so."""

import json
import shutil

import pytest

from notation_core.builder.packages import Purpose, select_packages
from notation_core.builder.resolution import Package
from notation_core.builder.resolution.files import DiskFiles
from notation_core.shared.diagnostics import render
from support.installed import HOST, declared_packages, install, seen_by_node
from support.projects import write_tree

RANGES = {"leaf": "1.0.0", "bossed": "1", "solo": "^1.0.0", "lib": "^1.0.0"}
TOP = {"name": "root", "private": True, "workspaces": ["lib"], "dependencies": RANGES}
LIB = {"name": "lib", "version": "1.0.0"}


def with_ranges(**changed):
    ranges = {name: wanted for name, wanted in {**RANGES, **changed}.items() if wanted}
    return {"package.json": {**TOP, "dependencies": ranges}}


def with_fields(**fields):
    return {"package.json": {**TOP, **fields}}


# Each edit, with the managers that accept the old lockfile after it.
EDITS = {
    "another version": (with_ranges(leaf="2"), ""),
    "a wider range": (with_ranges(leaf="^1.0.0"), "bun"),
    "a new package": (with_ranges(plugin="1"), ""),
    "a package that is there already": (with_ranges(nested="^1.0.0"), "yarn bun"),
    "a package less": (with_ranges(solo=None), "yarn"),
    "a move to dev": (
        with_fields(
            dependencies={name: wanted for name, wanted in RANGES.items() if name != "solo"},
            devDependencies={"solo": RANGES["solo"]},
        ),
        "yarn berry bun",
    ),
    "a new resolution": (with_fields(resolutions={"forced": "2.0.0"}), ""),
    "another range for a workspace": (with_ranges(lib="~1.0.0"), "yarn bun"),
    "a workspace out of range": ({"lib/package.json": {**LIB, "version": "2.0.0"}}, ""),
}


def problems(root, app=""):
    packages = declared_packages(root, app, [app])
    return render(select_packages(DiskFiles(root), app, packages, Purpose(HOST)).diagnostics, {})


def versions(root, *packages, app=""):
    selection = select_packages(DiskFiles(root), app, packages, Purpose(HOST))
    assert selection.diagnostics == ()
    return sorted(
        (each.archive.name, each.archive.version) for each in selection.instances.values()
    )


@pytest.fixture(scope="module", params=["yarn", "berry", "bun"])
def locked(request, registry, managers, tmp_path_factory):
    manager = managers[request.param]
    files = {**manager.settings(registry), "package.json": TOP, "lib/package.json": LIB}
    root = write_tree(tmp_path_factory.mktemp("frozen"), {**files, "lib/index.js": ""})
    manager.install(root)
    assert problems(root) == ""
    return root, manager


@pytest.mark.parametrize("edit", EDITS)
def test_an_edit_after_the_install(locked, edit, tmp_path):
    (original, manager), (files, accepting) = locked, EDITS[edit]
    installed = shutil.ignore_patterns("node_modules", ".yarn", ".pnp.*")
    root = write_tree(shutil.copytree(original, tmp_path / "copy", ignore=installed), files)
    found = problems(root)
    assert (found == "") == (manager.name in accepting), found
    if found:
        command = "bun" if manager.name == "bun" else "yarn"
        assert f"help: Run `{command} install` in the repository's root." in found
    # Yarn 1 passes with a resolution that it has to look up, but there is no version to build.
    if (manager.name, edit) != ("yarn", "a new resolution"):
        assert manager.accepts(root) == (found == "")


@pytest.mark.parametrize("locked", ["yarn"], indirect=True)
def test_yarn_applies_a_new_resolution_to_a_version_that_is_locked(locked, tmp_path):
    root, manager = shutil.copytree(locked[0], tmp_path / "copy", symlinks=True), locked[1]
    write_tree(root, with_ranges(patched="2.0.0"))
    manager.install(root)
    bossed = Package("bossed", "bossed", "")
    assert ("patched", "1.1.0") in versions(root, bossed)
    top = json.loads((root / "package.json").read_text())
    write_tree(root, {"package.json": {**top, "resolutions": {"bossed/patched": "2.0.0"}}})
    assert ("patched", "2.0.0") in versions(root, bossed)


def pnpm_lock(root, managers, registry, files):
    write_tree(root, {**managers["pnpm"].settings(registry), **files})
    done = managers["pnpm"].run(root, "install", "--lockfile-only", "--no-frozen-lockfile")
    assert done.returncode == 0, done.stdout + done.stderr


def test_pnpm_settings_that_change_what_a_package_json_asks_for(managers, registry, tmp_path):
    ranges = {"leaf": "^1.0.0", "solo": "1", "host": "1", "patched": "^1.0.0", "nested": "1"}
    top = {"name": "root", "dependencies": ranges, "optionalDependencies": {"fast": "1"}}
    settings = {
        "overrides": {"leaf@>=1.0.0 <2": "2.0.0", "root>solo": "-", "nested@2": "1.0.0"},
        "ignoredOptionalDependencies": ["fa*"],
        "packageExtensions": {"root": {"dependencies": {"forced": "2"}}},
        "patchedDependencies": {"patched@^2": "two.patch", "patched@^1": "one.patch"},
        "allowUnusedPatches": True,
    }
    hook = """exports.hooks = { readPackage: (found) => found.name !== "root" ? found
        : { ...found, dependencies: { ...found.dependencies, host: "2" } } };"""
    files = {"package.json": top, "pnpm-workspace.yaml": settings, ".pnpmfile.cjs": hook}
    pnpm_lock(tmp_path, managers, registry, {**files, "one.patch": "", "two.patch": ""})
    packages = [Package(name, name, "") for name in ("leaf", "host", "patched")]
    assert versions(tmp_path, *packages) == [
        ("host", "2.0.0"),
        ("leaf", "2.0.0"),
        ("patched", "1.1.0"),
    ]
    selection = select_packages(DiskFiles(tmp_path), "", packages, Purpose(HOST))
    patches = [patch.path for each in selection.instances.values() for patch in each.patches]
    assert patches == ["one.patch"]

    def after(files):
        write_tree(tmp_path, {"package.json": top, "pnpm-workspace.yaml": settings, **files})
        return render(select_packages(DiskFiles(tmp_path), "", (), Purpose(HOST)).diagnostics, {})

    def asking(**changed):
        return after({"package.json": {**top, "dependencies": {**ranges, **changed}}})

    assert asking(leaf="~1.0.0") == ""
    assert '"leaf" is now "3"' in asking(leaf="3")
    assert '"nested" is now "^1.1.0"' in asking(nested="^1.1.0")
    more = {"patchedDependencies": {**settings["patchedDependencies"], "leaf": "one.patch"}}
    assert 'the patch of "leaf"' in after({"pnpm-workspace.yaml": {**settings, **more}})


def test_pnpm_with_a_lockfile_for_each_package(managers, registry, tmp_path):
    app = {"name": "app", "dependencies": {"lib": "workspace:*", "leaf": "catalog:"}}
    lib = {**LIB, "dependencies": {"@acme/old": "1", "folder": "file:../vendor/folder"}}
    folder = {"name": "folder", "dependencies": {"solo": "2"}}
    write_tree(tmp_path / "vendor/folder", {"package.json": folder, "index.js": ""})
    settings = {"packages": ["*"], "sharedWorkspaceLockfile": False, "catalog": {"leaf": "2"}}
    files = {"app/package.json": app, "lib/package.json": lib, "pnpm-workspace.yaml": settings}
    pnpm_lock(tmp_path, managers, registry, {**files, "lib/index.js": ""})
    packages = declared_packages(tmp_path, "app", ["app", "lib", "vendor/folder"])
    assert versions(tmp_path, *packages, app="app") == [
        ("@acme/old", "1.0.0"),
        ("leaf", "1.0.0"),
        ("leaf", "2.0.0"),
        ("solo", "2.0.0"),
    ]
    write_tree(tmp_path, {"lib/package.json": {**LIB, "dependencies": {"solo": "1"}}})
    assert "lib/pnpm-lock.yaml is out of date" in problems(tmp_path, "app")


def test_a_workspace_that_pnpm_injects_has_its_dependents_peer(managers, registry, tmp_path):
    app = {"name": "app", "dependencies": {"lib": "workspace:*", "leaf": "2"}}
    lib = {**LIB, "peerDependencies": {"leaf": "*"}, "devDependencies": {"leaf": "1"}}
    settings = {"packages": ["*"], "injectWorkspacePackages": True}
    files = {"app/package.json": app, "lib/package.json": lib, "pnpm-workspace.yaml": settings}
    pnpm_lock(tmp_path, managers, registry, files)
    assert versions(tmp_path, Package("leaf", "leaf", "lib"), app="app") == [("leaf", "2.0.0")]
    assert versions(tmp_path, Package("leaf", "leaf", "lib"), app="lib") == [("leaf", "1.0.0")]


@pytest.mark.parametrize("name", ["yarn", "berry", "bun"])
def test_a_workspace_shares_a_peer_with_the_app(name, managers, registry, tmp_path):
    app = {"name": "app", "version": "1.0.0", "dependencies": {"lib": "1.0.0", "leaf": "1"}}
    files = {
        **managers[name].settings(registry),
        "package.json": {"private": True, "workspaces": ["app", "lib"]},
        "app/package.json": app,
        "lib/package.json": {**LIB, "peerDependencies": {"leaf": "1"}},
    }
    managers[name].install(write_tree(tmp_path, files))
    packages = [Package("leaf", "leaf", owner) for owner in ("app", "lib")]
    assert versions(tmp_path, *packages, app="app") == [("leaf", "1.0.0")]


def test_berrys_workspaces_within_a_workspace(managers, registry, tmp_path):
    files = {
        **managers["berry"].settings(registry),
        "package.json": {"workspaces": ["team"]},
        "team/package.json": {"name": "team", "workspaces": ["*"]},
        "team/app/package.json": {"name": "app", "dependencies": {"leaf": "1"}},
    }
    managers["berry"].install(write_tree(tmp_path, files))
    leaf = Package("leaf", "leaf", "team/app")
    assert versions(tmp_path, leaf, app="team/app") == [("leaf", "1.0.0")]


def test_buns_own_choice_of_a_peer_is_only_for_those_that_lack_it(managers, registry, tmp_path):
    registry.publish("lacking", "1.0.0", dependencies={"addon": "1"})
    registry.publish("modern", "1.0.0", dependencies={"host": "2"})
    app = {"lacking": "1", "host": "1.0.0", "modern": "1", "lib": "workspace:*"}
    files = {
        **managers["bun"].settings(registry),
        "package.json": {"workspaces": ["app", "lib"]},
        "app/package.json": {"name": "app", "dependencies": app},
        "lib/package.json": {**LIB, "dependencies": {"lacking": "1"}},
    }
    root = write_tree(tmp_path / "real", files)
    managers["bun"].install(root)
    packages = [Package("lacking", "lacking", owner) for owner in ("app", "lib")]
    install(root, "app", packages, tmp_path)
    seen = seen_by_node(tmp_path / "staged", packages)
    assert seen == seen_by_node(root, packages)
    assert seen["app: lacking > addon > host"] != seen["lib: lacking > addon > host"]
