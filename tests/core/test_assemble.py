import json
import random
import subprocess
import sys

import pytest

from support.evaluations import construct_shape, declared, link, output, output_shape, store


def queue(id, **settings):
    return declared("aws/queue", id, **settings)


def function(id, **settings):
    return {**declared("aws/lambda", id, **settings), "phase": "runtime"}


def handler(function, name, kind="apiRequest"):
    return {"function": function, "name": name, "kind": kind}


def route(path, name="run"):
    wired = {"$handler": handler("a", name)}
    api = {"$construct": "web"}
    return declared("aws/route", None, api=api, method="GET", path=path, handler=wired)


HANDLERS = [handler("a", "run"), handler("a", "list")]
APP = [queue("orders"), declared("aws/api", "web"), function("a", timeout=5)]


def test_the_assembly_has_the_fixed_keys_and_no_positions(project):
    reads = {"a": [{"key": "infra/q#orders", "path": ["url"], "called": False}]}
    exports = {"infra/q#orders": construct_shape("orders", "url", "arn")}
    assembly = project.assemble(*APP, handlers=HANDLERS, exports=exports, reads=reads)["assembly"]

    assert assembly["format"] == 2
    fixed = {key: assembly["functions"]["a"][key] for key in ("timeout", "memory", "handlers")}
    assert fixed == {"timeout": 5, "memory": 128, "handlers": ["list", "run"]}
    assert assembly["functions"]["a"]["reads"] == ["infra/q#orders.url"]
    assert {"a", "a-role", "a-zip", "orders"} <= {item["id"] for item in assembly["resources"]}
    assert list(assembly["outputs"]) == ["infra/q#orders.arn", "infra/q#orders.url"]
    assert "app.ts" not in json.dumps(assembly)


def test_the_order_of_declaration_does_not_change_the_assembly(project):
    constructs = [*APP, route("/x"), route("/y", "list"), store("db"), link("l", "db")]
    builds = {
        json.dumps(project.assemble(*order, handlers=HANDLERS)["assembly"])
        for order in (random.Random(seed).sample(constructs, 7) for seed in range(8))
    }
    assert len(builds) == 1
    assert json.loads(builds.pop())


@pytest.mark.parametrize(
    ("construct", "message"),
    [
        (queue("../out"), 'the ID "../out" is not name-safe'),
        (queue("a\n"), "is not name-safe"),
        (queue(""), "is not name-safe"),
        (queue("x" * 201), "the limit is 200"),
        (queue("q", renamedFrom=3), "renamedFrom 3 is not name-safe"),
        (queue("q", renamedFrom="q"), "q is renamed from its own ID"),
        (function("f", memory=64), "memory should be greater than or equal to 128, but is 64"),
        (function("f", timeout="5"), 'timeout should be a whole number, but is "5"'),
        (function("f", timout=5), "has no setting timout\n  help: did you mean timeout? the valid"),
        (function("f", timeout={"$env": "T"}), "has to be known when the app is built"),
        (function("f", environment={"A": 1}), "environment.A should be a string or an output"),
        (queue("q", deadLetter={}), "needs the setting deadLetter.queue"),
        (queue("q", deadLetter={"max": 1}), "the valid settings: maxReceiveCount, queue\n"),
        (queue("q", visibility_timeout=1), "did you mean visibilityTimeout?"),
        (store("s", size="3"), 'size should be a whole number, but is "3"'),
        (store("s", tags={"a": 1}), "tags.a should be a string, but is 1"),
        (store("s", tags={"$construct": "s"}), "it takes data and outputs"),
        (store("s", sise=3), "settings: adminPassword, engine, id, note, renamedFrom, size, tags"),
        (declared("fake/link", "l"), "the link l needs the setting parent"),
        (declared("acme/topic", "t"), "no provider defines the construct type acme/topic"),
    ],
)
def test_a_bad_construct_is_reported_at_its_line(project, construct, message):
    report = project.report(construct)
    assert report.startswith("app.ts:1:1: error: ")
    assert message in f"{report}\n"


@pytest.mark.parametrize(
    ("first", "second", "message"),
    [
        (queue("orders"), function("orders"), "the ID orders is already in use"),
        (function("pay"), function("Pay"), "differ only in case"),
        (function("a"), queue("a-role"), "two resources have the ID a-role"),
        (function("a"), function("b", renamedFrom="a"), "b cannot be renamed from a: it still"),
        (queue("a", renamedFrom="c"), queue("b", renamedFrom="c"), "a is renamed from it"),
    ],
)
def test_a_conflict_shows_both_places_once(project, first, second, message):
    report = project.report(first, second)
    assert message in report
    assert report.count("error:") == report.count("app.ts:2:1: error:") == 1
    assert "app.ts:1:1: note:" in report


def test_independent_mistakes_come_together_and_cause_no_others(project):
    user = function("user", environment={"URL": output("bad", "url")})
    constructs = [queue("bad", fifo=1), user, function("f", memory=1), *APP[1:], *[route("/x")] * 2]
    reads = {"a": [{"key": "m#q", "path": [name], "called": False} for name in ("ulr", "url")]}
    exports = {"m#q": construct_shape("bad", "url")}
    result = project.assemble(*constructs, handlers=HANDLERS, exports=exports, reads=reads)
    places = [item.get("read") or item["site"]["line"] for item in result["diagnostics"]]
    assert places == [1, 3, 7, ["a", 0]]


def test_a_failed_evaluation_is_checked_but_not_for_what_it_lacks(project):
    constructs = [link("l", "never-declared"), declared("fake/link", "m"), queue("q", fifo=1)]
    reads = {"a": [{"key": "m#gone", "path": [], "called": False}]}
    report = project.report(*constructs, reads=reads, complete=False)
    assert report == "app.ts:3:1: error: the queue q: fifo should be true or false, but is 1"


def test_a_cycle_through_settings_names_its_lines(project):
    first = store("a", tags={"peer": output("b", "url")})
    report = project.report(first, store("b", tags={"peer": output("a", "url")}))
    assert "app.ts:1:1: error: these resources need each other in a cycle: a -> b -> a" in report
    assert "app.ts:2:1: note: b needs a" in report


def test_an_output_that_the_construct_lacks(project):
    report = project.report(store("db"), link("l", "db", target=output("db", "note")))
    assert "app.ts:2:1: error: db has no output note\n  help: its outputs: id, name" in report


ORDERS = construct_shape("orders", "url", "arn")
EXPORTS = {
    "m#q": ORDERS,
    "m#label": {"kind": "plain"},
    "m#url": output_shape({"$concat": [output("orders", "url"), "/x"]}),
    "m#all": {"kind": "object", "members": {"one": ORDERS, "two": ORDERS}},
    "m#list": {"kind": "object", "array": True, "members": {"0": ORDERS}},
    "m#mixed": {"kind": "object", "members": {"q": ORDERS, "limit": {"kind": "plain"}}},
}


def assemble_reads(project, *written):
    reads = []
    for text in written:
        name, *path = text.removesuffix("()").split(".")
        reads.append({"key": f"m#{name}", "path": path, "called": text.endswith("()")})
    return project.assemble(*APP, handlers=HANDLERS, exports=EXPORTS, reads={"a": reads})


@pytest.mark.parametrize(
    ("written", "keys"),
    [
        (["q.url.split()", "q.url.length", "q.url"], ["q.url"]),
        (["q.url", "q"], ["q"]),
        (["all.one.url", "all.two", "all.two.arn"], ["all.one.url", "all.two"]),
        (["url.trim()"], ["url"]),
        (["list.map()", "list.0.url"], ["list"]),
        (["list.0.url", "mixed.q.arn"], ["list.0.url", "mixed.q.arn"]),
    ],
)
def test_a_read_ends_at_its_output(project, written, keys):
    result = assemble_reads(project, *written)
    assert result["diagnostics"] == []
    assert result["assembly"]["functions"]["a"]["reads"] == [f"m#{key}" for key in keys]


def test_a_whole_array_is_delivered_as_an_array_of_its_outputs(project):
    resources = assemble_reads(project, "list")["assembly"]["resources"]
    delivered = [{name: {"$ref": ["orders", name]} for name in ("arn", "url")}]
    assert json.dumps({"m#list": delivered}) in json.dumps(resources)


@pytest.mark.parametrize(
    ("written", "message"),
    [
        ("q.ulr", "q has no output ulr did you mean url? its outputs: url, arn"),
        ("q.grant()", "q.grant is a function that only infra can call"),
        ("q.grant", "q.grant is a function"),
        ("q.url()", "q.url is not a function"),
        ("label.length", "label is a plain value"),
        ("mixed.limit", "mixed.limit is a plain value"),
        ("list.3.url", "list has no output 3"),
        ("lst", "m has no export lst did you mean list?"),
    ],
)
def test_what_is_no_output_cannot_be_read(project, written, message):
    result = assemble_reads(project, "q.url", written)
    [problem] = result["diagnostics"]
    assert (result["assembly"], problem["read"]) == (None, ["a", 1])
    assert message in f"{problem['message']} {problem['help']}"


def test_reading_a_whole_object_is_refused_if_it_would_lose_plain_values(project):
    result = assemble_reads(project, "mixed")
    [error] = result["diagnostics"]
    assert not result["assembly"]
    assert (error["severity"], error["message"][-11:]) == ("error", "mixed.limit")


def test_local_code_is_listed_for_the_build(project):
    code = {"type": "zip", "path": "vendor/a.zip"}
    result = project.assemble(declared("aws/lambda", "old", code=code, handler="index.handler"))
    site = {"path": "app.ts", "line": 1, "column": 1}
    listed = {"type": "zip", "source": "vendor/a.zip", "expected": None, "site": site}
    assert result["code"] == {"old": listed}


def test_assembling_and_a_first_plan_never_import_boto3(tmp_path):
    evaluation = {"complete": True, "handlers": [], "problems": [], "exports": {}}
    evaluation["constructs"] = [queue("orders")]
    request = {"stack": "s", "app_dir": "", "reads": {}}
    (tmp_path / "request.json").write_text(json.dumps(request))
    (tmp_path / "record.json").write_text(json.dumps(evaluation))
    script = """if True:
        import json, sys
        from notation_core.shared.assembly_file import assembly_text
        from notation_core.cli import main
        assert main(["assemble", "request.json", "record.json", "result.json"]) == 0
        result = json.load(open("result.json"))
        with open("assembly.json", "wb") as file:
            file.write(assembly_text(result["sections"], result["functions"]))
        assert main(["plan", ".", "--json"]) == 0
        assert not {"boto3", "botocore"} & set(sys.modules)
    """
    printed = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path)
    assert [(c["id"], c["action"]) for c in json.loads(printed)["changes"]] == [
        ("orders", "create")
    ]
    assert not (tmp_path / ".notation").exists()
