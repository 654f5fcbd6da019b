"""Commands see the files as they are, even where Pants's watcher has not told the daemon.

These tests change files behind the fixture's back, so that it does not wait for the watcher.
"""

import mmap
import queue
import shutil
import signal
import subprocess
import threading
import uuid

import pytest

APP = {
    "apps/shop/BUILD": """
        notation_app(name="app", assets=["static/**"], dependencies=["data:all"])
    """,
    "apps/shop/infra/main.ts": """
        import { readFileSync } from "node:fs";
        import { queue } from "@notation/aws/sqs";
        import "../runtime/fn" with { type: "runtime" };

        queue({ id: "infra-old" });
        queue({ id: readFileSync("../../data/names/queue.txt", "utf8") });
    """,
    "apps/shop/runtime/fn.ts": """
        import { lambda } from "@notation/aws/lambda" with { type: "infra" };
        import { far } from "../../../libs/far/src/far";
        import { near } from "../lib/near";
        import { aliased } from "aliased";

        const { handle } = lambda({ id: "fn" });
        export const run = handle.apiRequest(() => [far, near, aliased, "runtime-old"]);
    """,
    "apps/shop/lib/near.ts": 'export const near = "near-old";',
    "apps/shop/static/page.txt": "asset-old",
    "apps/shop/tsconfig.json": '{ "extends": "../../config/base.json" }',
    "config/base.json": '{ "compilerOptions": { "paths": { "aliased": ["../aliased/x-old"] } } }',
    "aliased/x-old.ts": 'export const aliased = "config-old";',
    "aliased/x-new.ts": 'export const aliased = "config-new";',
    "libs/far/src/far.ts": 'export const far = "far-old";',
    "data/BUILD": 'files(name="all", sources=["**/*.txt"])',
    "data/names/queue.txt": "declared-old",
}
TESTED_APP = {
    "lib/word.ts": 'export const word: "a-old" = "a-old";',
    "lib/word.test.ts": """
        import assert from "node:assert/strict";
        import { word } from "./word";

        const expected: "a-\\u006fld" = word;
        assert.equal(expected, "a-\\u006fld");
    """,
}


def replace_folder(folder, away, old="-old", new="-new"):
    """Swap in a copy with other contents, which leaves the watcher on the original."""
    copy = shutil.copytree(folder, away / uuid.uuid4().hex)
    for file in filter(lambda path: path.is_file(), copy.rglob("*")):
        file.write_text(file.read_text().replace(old, new))
    folder.rename(away / uuid.uuid4().hex)
    copy.rename(folder)


def packaged(repo):
    repo.run("package", "apps/shop:app")
    names = ("assembly.json", "functions/fn/index.mjs", "functions/fn/static/page.txt")
    return "".join(repo.read(f"dist/apps/shop/{name}") for name in names)


@pytest.mark.parametrize(
    ("folder", "changed"),
    [
        ("apps/shop/lib", ["near"]),
        ("apps/shop/infra", ["infra"]),
        ("apps/shop/runtime", ["runtime"]),
        ("apps/shop/static", ["asset"]),
        ("apps", ["near", "infra", "runtime", "asset"]),
        ("libs", ["far"]),
        ("config", ["config"]),
        ("data", ["declared"]),
    ],
)
def test_a_folder_that_is_moved_away_and_replaced(pants_repo, tmp_path, folder, changed):
    pants_repo.write(APP)
    assert "-new" not in packaged(pants_repo)

    replace_folder(pants_repo.root / folder, tmp_path)

    output = packaged(pants_repo)
    assert [word for word in changed if f"{word}-new" not in output] == []


def test_list_check_and_test_see_a_replaced_folder(pants_repo, tmp_path):
    pants_repo.write_app("apps/shop", TESTED_APP)
    pants_repo.run("check", "test", "::")

    replace_folder(pants_repo.root / "apps", tmp_path)
    assert "TS2322" in pants_repo.fail("check", "::").output
    replace_folder(pants_repo.root / "apps", tmp_path, "-new", "-newer")
    assert "a-newer" in pants_repo.fail("test", "::").output

    lib = pants_repo.root / "apps/shop/lib"
    pants_repo.run("list", "::")
    replace_folder(pants_repo.root / "apps", tmp_path)
    (lib / "word.test.ts").rename(lib / "moved.test.ts")
    listed = pants_repo.run("list", "::").stdout
    assert "moved.test.ts" in listed
    assert "word.test.ts" not in listed


def test_an_edit_that_the_watcher_has_not_heard_of(pants_repo):
    pants_repo.write(APP)
    packaged(pants_repo)

    # The kernel tells watchers nothing of a write through a mapping until the file is closed.
    path = pants_repo.root / "libs/far/src/far.ts"
    with path.open("r+b") as file, mmap.mmap(file.fileno(), 0) as mapped:
        mapped[:] = mapped[:].replace(b"-old", b"-new")
        mapped.flush()
        assert "far-new" in packaged(pants_repo)


def test_files_that_came_and_went_while_the_watcher_was_not_listening(pants_repo, tmp_path):
    extra = 'import { queue } from "@notation/aws/sqs"; queue({ id: "%s" });'
    pants_repo.write({**APP, "apps/shop/infra/gone.ts": extra % "gone"})
    # Moving a folder away and back ends the watches under it, though it is still the same folder.
    assert '"gone"' in packaged(pants_repo)
    (pants_repo.root / "apps").rename(tmp_path / "apps")
    (tmp_path / "apps").rename(pants_repo.root / "apps")
    packaged(pants_repo)

    (pants_repo.root / "apps/shop/infra/gone.ts").unlink()
    (pants_repo.root / "apps/shop/infra/added.ts").write_text(extra % "added")

    output = packaged(pants_repo)
    assert '"added"' in output
    assert '"gone"' not in output


def test_a_loop_sees_a_replaced_folder(pants_repo, tmp_path):
    imports = {name: f'export * from "./{name}";' for name in ("x-old", "x-new")}
    files = {"lib/deep/index.ts": imports["x-old"], **{f"lib/deep/{n}.ts": "" for n in imports}}
    pants_repo.write_app("shop", files)
    pants_repo.wait_for_watcher()
    command = pants_repo.command("--loop", "dependencies", "shop/lib/deep/index.ts")
    lines = queue.Queue()
    with subprocess.Popen(command, cwd=pants_repo.root, stdout=subprocess.PIPE, text=True) as loop:
        threading.Thread(target=lambda: list(map(lines.put, loop.stdout)), daemon=True).start()
        try:
            assert "x-old" in lines.get(timeout=300)
            replace_folder(pants_repo.root / "shop/lib", tmp_path)
            while "x-new" not in lines.get(timeout=60):
                pass
        finally:
            loop.send_signal(signal.SIGINT)
