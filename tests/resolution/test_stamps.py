"""What `stat` alone can tell of the changes in some folders."""

import os
import time

import pytest

from notation_core.builder.resolution.stamps import FolderStamps
from notation_core.builder.typegen.support import write_files


def settled(stamps):
    """A file that was written a moment ago is reported until its time is safely past."""
    for _ in range(500):
        if not stamps.take_changes().paths and not stamps.take_changes().paths:
            return stamps
        time.sleep(0.01)
    raise AssertionError("unchanged files are reported for ever")


@pytest.fixture
def stamps(tmp_path):
    names = ("app/lib/a.ts", "app/BUILD", "other/b.ts", "package.json")
    write_files(tmp_path, dict.fromkeys(names, b"1"))
    made = FolderStamps(str(tmp_path))
    made.add("app/lib")
    return settled(made)


def test_an_edit_that_keeps_the_size_and_the_time_is_seen(tmp_path, stamps):
    file = tmp_path / "app/lib/a.ts"
    before = file.stat()
    file.write_text("2")
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))

    assert stamps.take_changes() == ({"app/lib/a.ts"}, False)


def test_a_file_that_comes_goes_or_becomes_executable_changes_its_folder(tmp_path, stamps):
    (tmp_path / "app/lib/new.ts").touch()
    (tmp_path / "package.json").unlink()
    (tmp_path / "app/BUILD").chmod(0o755)

    files = {"app/lib/new.ts", "package.json", "app/BUILD"}
    assert stamps.take_changes() == ({*files, "app/lib", "", "app"}, False)


def test_other_folders_are_not_looked_in(tmp_path, stamps):
    (tmp_path / "other/b.ts").write_text("22")

    assert stamps.take_changes() == (set(), False)


@pytest.mark.parametrize("folder", ["app/lib", "app", "other"])
def test_a_replaced_folder_is_told_once(tmp_path, stamps, folder):
    (tmp_path / folder).rename(tmp_path / "old")
    (tmp_path / folder).mkdir()

    assert stamps.take_changes().has_replaced_folder
    assert not stamps.take_changes().has_replaced_folder


def test_a_folder_that_is_replaced_after_it_was_seen_to_be_gone(tmp_path, stamps):
    (tmp_path / "app/lib").rename(tmp_path / "old")
    assert "app/lib/a.ts" in stamps.take_changes().paths
    assert not stamps.has_replaced_folder()

    (tmp_path / "other").rename(tmp_path / "app/lib")
    assert stamps.has_replaced_folder()
    assert stamps.take_changes().has_replaced_folder


def test_a_file_that_changed_before_its_folder_was_added_may_have_been_read(tmp_path, stamps):
    (tmp_path / "other/b.ts").write_text("2")
    stamps.add("other")

    assert "other/b.ts" in stamps.take_changes().paths


def test_a_change_behind_a_link_is_told_by_its_real_path_too(tmp_path, stamps):
    (tmp_path / "app/lib/link.ts").symlink_to("../../other/b.ts")
    settled(stamps)
    (tmp_path / "other/b.ts").write_text("2")

    assert stamps.take_changes().paths == {"app/lib/link.ts", "other/b.ts"}
