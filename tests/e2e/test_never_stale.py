"""After any change, the incremental output equals a clean build's.

STALE_SEED picks another run of random changes, and STALE_ROUNDS makes it longer.
"""

import os
import uuid

from support.changing_app import ChangingApp
from support.hello_app import HELLO_APP
from support.outputs import output_of
from support.pants_repo import CHECKOUT

SEED = int(os.environ.get("STALE_SEED", "1"))
ROUNDS = int(os.environ.get("STALE_ROUNDS", "1"))


def states(app):
    yield "the first build", app.files()
    for _ in range(ROUNDS):
        for change in app.changes():
            change()
            yield change.__name__, app.files()


def test_incremental_builds_equal_clean_builds_in_another_place(pants_repo, new_pants_repo):
    steps = list(states(ChangingApp(SEED, word=f"r{uuid.uuid4().hex[:8]}")))

    incremental, on_disk = [], {}
    for _, files in steps:
        touched = {name: files.get(name) for name, _ in files.items() ^ on_disk.items()}
        pants_repo.write(touched, under="app")
        pants_repo.run("package", "app::", env={"TZ": "UTC"}, umask=0o022)
        incremental.append(output_of(pants_repo, "app"))
        on_disk = files

    # Starting Pants is slow, so one new daemon builds every state, each as an app of its own.
    # It has another path, time zone and umask, and no cache entry in common with the first.
    options = {"GLOBAL": {"process_execution_cache_namespace": uuid.uuid4().hex}}
    clean = new_pants_repo(options, env={"TZ": "Pacific/Kiritimati"})
    for number, (_, files) in enumerate(steps):
        clean.write(files, under=f"step{number}")
    for path in clean.root.glob("step*/**/*.*"):
        path.chmod(0o600)
        os.utime(path, (0, 0))
    result = clean.run("package", "::", umask=0o077)
    assert {process.source for process in result.processes} == {"Ran"}

    for number, (change, _) in enumerate(steps):
        # An assembly names its app's folder, the one thing that these apps rightly differ in.
        clean.edit(f"dist/step{number}/assembly.json", f'"app": "step{number}"', '"app": "app"')
        assert incremental[number] == output_of(clean, f"step{number}"), f"stale after {change}"
    # Guards the test itself. A few changes, such as renaming a module, rightly leave the output be.
    assert len({output["assembly.json"] for output in incremental}) > len(steps) * 2 / 3


def test_a_dependency_that_went_and_came_back(pants_repo):
    data = {"data/BUILD": 'files(name="all", sources=["*.txt"])', "data/name.txt": "a"}
    build = 'notation_app(name="app", dependencies=["data:all"])'
    pants_repo.write_app("shop", {**HELLO_APP, "BUILD": build})
    pants_repo.write(data)
    pants_repo.run("package", "shop:app")

    pants_repo.write({"data": None})
    assert "'data' does not exist" in pants_repo.fail("package", "shop:app").stderr

    pants_repo.write(data)
    pants_repo.run("package", "shop:app")


def test_tools_that_broke_and_were_mended(pants_repo):
    names = ("package.json", "package-lock.json")
    tools = {name: (CHECKOUT / "notation_core/tools" / name).read_bytes() for name in names}
    listing = ("--notation-tools-dir=tools", "list", "::")
    pants_repo.write_app("shop", HELLO_APP)
    pants_repo.write(tools, under="tools")
    assert "#greeter" in pants_repo.run(*listing).stdout

    pants_repo.write({"tools/package-lock.json": "{"})
    assert "#greeter" not in pants_repo.run(*listing).stdout

    pants_repo.write(tools, under="tools")
    assert "#greeter" in pants_repo.run(*listing).stdout
