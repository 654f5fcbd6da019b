import random

import pytest

from notation_core.builder.packages.placement import (
    EndlessNesting,
    Needs,
    lay_out,
    reachable,
    top_folder,
)


def node_finds(placed, folder, name):
    """Node's rule, written apart from the code under test."""
    parts = folder.split("/") if folder else []
    for length in range(len(parts), -1, -1):
        candidate = "/".join([*parts[:length], "node_modules", name])
        if candidate in placed:
            return candidate
    return None


@pytest.mark.parametrize("seed", range(5))
def test_every_import_finds_its_locked_version_in_random_graphs(seed):
    chance = random.Random(seed)
    names = ["a", "b", "c", "d", "@s/e", "@s/f"]

    def pick(choices):
        chosen = chance.sample(choices, chance.randint(0, min(3, len(choices))))
        return {name: f"{name}@{chance.randint(1, 3)}" for name in chosen}

    for _ in range(100):
        graph = {}
        for index, name in enumerate(names):
            for version in (1, 2, 3):
                dependencies = pick(names[index + 1 :])
                peers = frozenset(peer for peer in dependencies if chance.random() < 0.3)
                graph[f"{name}@{version}"] = Needs(dependencies, peers)
        roots = {folder: pick(names) for folder in chance.sample(["", "x", "x/y", "x-y", "z"], 3)}
        placed = lay_out(roots, graph.__getitem__)
        wanted = {**roots, **{folder: graph[key].dependencies for folder, key in placed.items()}}
        for folder, dependencies in wanted.items():
            for name, key in dependencies.items():
                assert placed[node_finds(placed, folder, name)] == key
        starts = [key for imports in roots.values() for key in imports.values()]
        assert set(placed.values()) == set(reachable(starts, graph.__getitem__))


def test_workspaces_share_one_copy_and_circles_end():
    graph = {"a1": Needs({"b": "b1"}), "b1": Needs({"a": "a1"})}
    placed = lay_out({"app": {"a": "a1"}, "lib": {"a": "a1"}}, graph.__getitem__)
    assert placed == {"node_modules/a": "a1", "node_modules/b": "b1"}


def test_a_plugin_shares_its_peer_with_the_package_that_uses_both():
    graph = {
        "host": Needs({"a-plugin": "plugin", "core": "core1"}),
        "plugin": Needs({"core": "core1"}, frozenset(["core"])),
        "core1": Needs({}),
        "core2": Needs({}),
    }
    placed = lay_out({"": {"host": "host", "core": "core2"}}, graph.__getitem__)
    assert list(placed.values()).count("core1") == 1


def test_a_circle_of_versions_is_refused():
    order = ["a1", "b1", "a2", "b2", "a1"]
    graph = {key: Needs({after[0]: after}) for key, after in zip(order, order[1:])}
    with pytest.raises(EndlessNesting):
        lay_out({"": {"a": "a1"}}, graph.__getitem__)


def test_top_folder():
    assert top_folder("x/node_modules/@s/a/node_modules/b") == "x/node_modules/@s/a"
    assert top_folder("node_modules/a/lib") == "node_modules/a"
