"""Entries that need a git host, an old tool or a huge project, so are written out here."""

import time

import pytest

from notation_core.builder.packages import Purpose, select_packages
from notation_core.builder.packages.patches import Patch, for_git
from notation_core.builder.resolution import Package
from notation_core.builder.resolution.files import DiskFiles
from notation_core.builder.resolution.lock import Archive, Published
from notation_core.shared.diagnostics import render
from support.installed import HOST
from support.projects import write_tree

COMMIT = "ab" * 20


def select(root, files, wanted="1", published=None, purpose=None, **fields):
    write_tree(root, {"package.json": {"dependencies": {"a": wanted}, **fields}, **files})
    packages = [Package("a", "a", "")]
    return select_packages(DiskFiles(root), "", packages, purpose or Purpose(HOST), published)


def yarn_entry(request, version, *lines):
    return "\n  ".join([f'"{request}":', f'version "{version}"', *lines]) + "\n"


def berry_lock(wanted, resolution, more=""):
    return f"""__metadata: {{version: 6}}
"root@workspace:.": {{version: 0, resolution: "root@workspace:.", dependencies: {{a: "{wanted}"}}}}
"a@{wanted}": {{version: 1.10.0, resolution: "a@{resolution}"}}
{more}"""


def only_archive(selection):
    assert selection.diagnostics == ()
    (instance,) = selection.instances.values()
    return instance.archive


@pytest.mark.parametrize(
    "resolved, source, integrity",
    [
        (f"https://mirror.yarnpkg.com/a/-/a-1.0.0.tgz#{'0' * 40}", "", f"sha1-{'A' * 27}="),
        ("https://own.test/a/-/a-1.0.0.tgz", "https://own.test/a/-/a-1.0.0.tgz", ""),
        (f"https://git.test/a.git#{COMMIT}", f"git+https://git.test/a.git#{COMMIT}", ""),
        (f"git+ssh://git@git.test/a#{COMMIT}", f"git+ssh://git@git.test/a#{COMMIT}", ""),
    ],
)
def test_where_yarn_got_a_package(tmp_path, resolved, source, integrity):
    files = {"yarn.lock": yarn_entry("a@1", "1.0.0", f'resolved "{resolved}"')}
    assert only_archive(select(tmp_path, files)) == Archive("a", "1.0.0", integrity, source)


@pytest.mark.parametrize(
    "wanted, resolution, source",
    [
        ("1.10", "npm:1.10.0", ""),
        ("1", "npm:1.10.0::__archiveUrl=https%3A%2F%2Fown.test%2Fa", "https://own.test/a"),
        ("o/a", f"https://git.test/a.git#commit={COMMIT}", f"git+https://git.test/a.git#{COMMIT}"),
        ("o/a", f"git@git.test:a.git#commit={COMMIT}", f"git+ssh://git@git.test:a.git#{COMMIT}"),
    ],
)
def test_where_berry_got_a_package(tmp_path, wanted, resolution, source):
    files = {"yarn.lock": berry_lock(wanted, resolution).replace('"1.10"', "1.10")}
    assert only_archive(select(tmp_path, files, wanted)).source == source


@pytest.mark.parametrize(
    "resolution", ["exec:./make.js", f"https://git.test/a.git#workspace=a&commit={COMMIT}"]
)
def test_a_package_that_only_berry_can_make_is_refused(tmp_path, resolution):
    selection = select(tmp_path, {"yarn.lock": berry_lock("1", resolution)})
    assert 'cannot install "a", which is made by Yarn' in render(selection.diagnostics, {})


def test_what_berry_adds_to_a_package_unasked_can_be_found(tmp_path):
    added = '"b@npm:2": {version: 2.0.0, resolution: "b@npm:2.0.0"}'
    purpose = Purpose(HOST, undeclared=(("a@npm:1.10.0", "b"),))
    files = {"yarn.lock": berry_lock("1", "npm:1.10.0", added)}
    assert "node_modules/b" in select(tmp_path, files, purpose=purpose).folders


def test_yarn_does_not_keep_a_version_once_its_resolution_is_gone(tmp_path):
    files = {
        "yarn.lock": yarn_entry("a@1", "1.0.0", "dependencies:", '  b "1"')
        + yarn_entry('b@1", "b@2.0.0', "2.0.0")
    }
    assert select(tmp_path, files, resolutions={"b": "2.0.0"}).diagnostics == ()
    assert '"b", which a needs, is not in it' in select(tmp_path, files).diagnostics[0].message


def test_an_optional_peer_that_only_a_dev_dependency_brings_stays_out(tmp_path):
    files = {"yarn.lock": yarn_entry("a@1", "1.0.0") + yarn_entry("b@1", "1.0.0")}
    facts = Published.of(b'{"peerDependenciesMeta": {"b": {"optional": true}}}')
    published = {Archive("a", "1.0.0"): facts}
    for is_production in (True, False):
        purpose = Purpose(HOST, is_production)
        selection = select(tmp_path, files, "1", published, purpose, devDependencies={"b": "1"})
        assert ("node_modules/b" in selection.folders) != is_production


@pytest.mark.parametrize(
    "script, path, strip",
    [
        ("patch-package", "patches/a+1.0.0.patch", 3),
        ("patch-package", "patches/a+1.0.0+001+first.patch", 3),
        ("patch-package", "patches/a+0.9.0.patch", 3),
        ("patch-package", "patches/@acme+up++a+1.0.0.patch", 6),
        ("npx patch-package --patch-dir fixes", "fixes/a+1.0.0.patch", 3),
    ],
)
def test_patch_packages_files(tmp_path, script, path, strip):
    files = {"yarn.lock": yarn_entry("a@1", "1.0.0"), path: "", "patches/ab+1.0.0.patch": ""}
    (instance,) = select(tmp_path, files, scripts={"postinstall": script}).instances.values()
    assert instance.patches == (Patch(path, strip),)


def test_an_outdated_patch_that_could_mean_two_versions_is_refused(tmp_path):
    lock = yarn_entry("a@1", "1.0.0") + yarn_entry("a@2", "2.0.0")
    files = {"yarn.lock": lock, "patches/a+0.9.0.patch": ""}
    (problem,) = select(tmp_path, files, scripts={"postinstall": "patch-package"}).diagnostics
    assert problem.message == "This patch is for a@0.9.0, but the lockfile has 1.0.0 and 2.0.0."


def test_buns_marker_file_leaves_a_patch():
    marker = (
        b"diff --git a/node_modules/a/.bun-tag-1f b/.bun-tag-1f\nnew file mode 100644\nindex 0..e\n"
    )
    change = b"diff --git a/a.js b/a.js\nindex 1..2\n"
    assert for_git(marker + change) == change


def test_time_grows_with_the_lockfile(tmp_path):
    def seconds(count):
        entries = [yarn_entry("a@1", "1.0.0"), yarn_entry("host@1", "1.0.0")]
        for index in range(count):
            needed = [f'  p{later} "1"' for later in range(index + 1, min(index + 4, count))]
            entries.append(yarn_entry(f"p{index}@1", "1.0.0", "dependencies:", *needed))
        facts = Published.of(b'{"peerDependencies": {"host": "*"}}')
        published = {Archive(f"p{index}", "1.0.0"): facts for index in range(0, count, 2)}
        started = time.process_time()
        files, others = {"yarn.lock": "".join(entries)}, {"p0": "1", "host": "1"}
        only_archive(select(tmp_path, files, "1", published, optionalDependencies=others))
        return time.process_time() - started

    assert seconds(8000) < 24 * seconds(1000)


@pytest.mark.parametrize("more, hoisted", [("", "2.0.0"), ('  host "1"', "1.0.0")])
def test_a_peer_that_nothing_provides_is_the_version_that_yarn_hoists(tmp_path, more, hoisted):
    entries = [
        yarn_entry("a@1", "1.0.0"),
        yarn_entry("near@1", "1.0.0", "dependencies:", '  host "2"', '  far "1"', '  other "1"'),
        yarn_entry("far@1", "1.0.0", "dependencies:", '  host "1"'),
        yarn_entry("other@1", "1.0.0", "dependencies:", more),
        *(yarn_entry(f"host@{major}", f"{major}.0.0") for major in (1, 2)),
    ]
    published = {Archive("a", "1.0.0"): Published.of(b'{"peerDependencies": {"host": "*"}}')}
    files = {"yarn.lock": "".join(entries)}
    selection = select(tmp_path, files, "1", published, optionalDependencies={"near": "1"})
    assert selection.instances[selection.folders["node_modules/host"]].archive.version == hoisted
