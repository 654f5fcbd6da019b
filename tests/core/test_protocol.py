"""Definitions, identity, refs, graph compilation and execution."""

import dataclasses
import importlib.util
import random
import sys
import threading
from typing import Any

import pytest

from notation_core.api import (
    Concat,
    EnvContract,
    EnvRef,
    Ref,
    ResourceError,
    computed,
    define_resource,
    is_definition,
    param,
    ref,
)
from notation_core.cloud.graph.compile import compile_graph
from notation_core.cloud.graph.encoding import decode, encode
from notation_core.cloud.graph.executor import GraphExecutor
from notation_core.cloud.model import definitions
from notation_core.shared.diagnostics import AppError, Site
from support.evaluations import declared
from support.fake_cloud import Link, Store


def resource(type="test/Thing", **options):
    schema = {"value": param(Any, optional=True), "url": computed(str)}
    return define_resource(type, schema=schema, create=print, delete=print, **options)


Thing = resource()


def refusal(*items, scopes=None):
    with pytest.raises(AppError) as caught:
        compile_graph(items, scopes)
    return str(caught.value)


def test_a_definition_is_a_deeply_frozen_copy_that_compares_by_structure():
    given = {"list": [{"n": 1}]}
    definition = Thing("a", {"value": given})
    given["list"][0]["n"] = 2

    assert definition == Thing("a", {"value": {"list": [{"n": 1}]}})
    with pytest.raises(TypeError):
        definition.config["value"]["list"][0]["n"] = 3
    with pytest.raises(AttributeError):
        definition.config["value"]["list"].append(1)
    with pytest.raises(dataclasses.FrozenInstanceError):
        definition.id = "b"


@pytest.mark.parametrize("value", [threading.Lock(), {1: "a"}, float("nan"), b"bytes", len])
def test_a_definition_holds_no_client_or_other_foreign_object(value):
    with pytest.raises(TypeError):
        Thing("a", {"value": [value]})


def test_a_definition_from_another_copy_of_the_package_is_recognised(monkeypatch):
    spec = importlib.util.spec_from_file_location("second_copy", definitions.__file__)
    copy = importlib.util.module_from_spec(spec)
    monkeypatch.setitem(sys.modules, "second_copy", copy)
    spec.loader.exec_module(copy)
    foreign = copy.Definition("b", Thing, {"value": Ref("a", "url")})

    assert not isinstance(foreign, definitions.Definition)
    assert is_definition(foreign)
    assert compile_graph([foreign, Thing("a")]).needs["b"] == ("a",)
    assert "a dict is not a definition" in refusal({"id": "a"})


def test_an_identity_is_trimmed_unique_and_not_empty(project):
    project.extend(
        "infra=[define_infra('x/rule', settings=Rule, identity=lambda s: s.name)]",
        "class Rule(Settings): name: str",
    )
    names = ["a", " a ", "  "]
    report = project.report(*(declared("x/rule", None, name=name) for name in names))
    assert "app.ts:2:1: error: the rule a is declared twice\napp.ts:1:1: note" in report
    assert "app.ts:3:1: error: the identity of this rule is empty" in report
    assert Thing(" a ").id == "a"


Slotted = resource("test/Slotted", dependencies={"store": Store})


@pytest.mark.parametrize(
    ("items", "message"),
    [
        ([Thing(" ")], "has an empty ID"),
        ([Thing("a"), Store("a")], "two resources have the ID a"),
        ([Link("a")], "a is incomplete: it needs parent"),
        ([Store("a", {"sise": 1})], "a has no param sise"),
        ([Store("a", {"url": "x"})], "a has no param url"),
        ([Store("a", {"size": "big"})], "size is not valid"),
        ([Slotted("a")], "it needs the dependency store"),
        ([Slotted("a", dependencies={"store": "b"}), Thing("b")], "must be of type fake/data/St"),
        ([Thing("a", dependencies={"x": "b"}), Thing("b")], "a has no dependency named x"),
        ([Thing("a", {"value": ref("gone", "url")})], "refers to gone, which the app does not"),
        ([Thing("a", after=["gone"])], "depends on gone"),
        ([Thing("a", {"value": ref("b", "__class__")}), Thing("b")], "b.__class__, which is not"),
        ([Thing("a", {"value": ref("b")}), Thing("b")], "the fields of b: value, url"),
        ([Thing("a", {"value": [Concat("x", ref("a", "url"))]})], "a refers to itself"),
        ([Thing("a", renamed_from="a")], "cannot be renamed from a"),
        ([Thing("a", renamed_from=[" "])], "renamed from an empty ID"),
        ([Thing("a", renamed_from="b"), Thing("b")], "which still exists"),
        ([Thing("a", renamed_from="c"), Thing("b", renamed_from="c")], "because a is"),
    ],
)
def test_compilation_refuses(items, message):
    assert message in refusal(*items)


def test_every_cycle_is_shown_with_its_source_lines():
    needs = {"a": "b", "b": "c", "c": "a", "x": "y", "y": "x"}
    report = refusal(
        *(
            Thing(id, {"value": ref(other, "url")}, site=Site("infra/app.ts", line))
            for line, (id, other) in enumerate(needs.items(), 1)
        )
    )
    assert "a -> b -> c -> a" in report
    assert "infra/app.ts:3:1: note: c needs a" in report
    assert "x -> y -> x" in report


def test_a_graph_is_read_only_and_ignores_the_order_given():
    items = [Thing("a", after=["c"]), Thing("b", {"value": ref("a", "url")}), Thing("c")]
    items += [Thing(f"free{number}") for number in range(5)]
    graph = compile_graph(items)
    order = [item.id for item in graph.definitions]

    assert order.index("c") < order.index("a") < order.index("b")
    for seed in range(10):
        shuffled = random.Random(seed).sample(items, len(items))
        assert compile_graph(shuffled).definitions == graph.definitions
    with pytest.raises(TypeError):
        graph.by_id["d"] = items[0]


def test_a_long_chain_compiles():
    chain = [Thing(f"n{n}", after=[f"n{n + 1}"]) for n in range(3000)]
    assert compile_graph([*chain, Thing("n3000")]).definitions[-1].id == "n0"


def exposing(key):
    contract = EnvContract()
    root = contract.scope("root")
    root.field("url", key=key, source="url")
    root.field("token", key="{id}_TOKEN", source=EnvRef("TOKEN"))
    return resource(env=contract)


def test_a_bound_environment_ref_is_an_edge_and_an_external_one_stays_a_ref():
    db = exposing("{id}_URL")("main-db")
    user = Thing("user", {"value": [db.env_ref("root", "url"), db.env_ref("root", "token")]})
    graph = compile_graph([user, db])

    assert graph.needs["user"] == ("main-db",)
    assert graph.by_id["user"].config["value"][1] == EnvRef("TOKEN")
    assert [field.key for field in db.scopes["root"]] == ["MAIN_DB_URL", "MAIN_DB_TOKEN"]


def test_environment_collisions_are_refused_when_the_graph_compiles():
    fixed = exposing("URL")
    assert "the variable URL is declared twice" in refusal(fixed("a"), fixed("b"))

    contract = EnvContract()
    preview = contract.scope("preview", inherits=contract.scope("root"))
    preview.field("api", key="URL", source="x")
    preview.field("api.key", key="KEY", source="x")
    report = refusal(fixed("a"), scopes=contract.scopes)
    assert "as url of a, and as api of the app" in report
    assert "the paths api and api.key of the app overlap" in report


def test_values_survive_json_even_when_they_look_like_its_tags():
    value = {"$ref": ["a"], "real": [Concat("x", Ref("a", "b"), EnvRef("K"))], "": {}}
    assert decode(encode(value)) == value


NEEDS = {"a": [], "b": ["a"], "c": ["b"], "d": [], "e": ["d"]}


def test_the_executor_passes_on_outputs_and_blocks_only_dependents():
    def work(node, inputs):
        if node == "a":
            raise ResourceError("no")
        return {"own": node, "got": inputs}

    outcome = GraphExecutor(parallelism=1).run(NEEDS, work)
    assert list(outcome.failed) == ["a"]
    assert outcome.blocked == {"b": "a", "c": "a"}
    assert outcome.outputs["e"] == {"own": "e", "got": {"d": {"own": "d", "got": {}}}}

    hasty = GraphExecutor(parallelism=1, fail_fast=True).run(NEEDS, work)
    assert (hasty.outputs, sorted(hasty.blocked)) == ({}, ["b", "c", "d", "e"])


def test_the_executor_runs_independent_nodes_together():
    both = threading.Barrier(2, timeout=60)
    outcome = GraphExecutor(parallelism=2).run({"a": [], "b": []}, lambda *_: both.wait())
    assert sorted(outcome.outputs.values()) == [0, 1]
