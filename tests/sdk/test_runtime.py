"""The code that ships in every bundle: dispatch, reads and reply helpers."""

import base64
import json
import zlib

import pytest

from sdk.toolchain import run_script

ATTEMPT = """
const attempt = async (work) => { try { return await work(); } catch (e) { return e.message; } };
const print = async (...all) => console.log(JSON.stringify(await Promise.all(all.map(attempt))));
"""
PLAIN = json.dumps(
    {
        "dispatch": {
            "r1": {"export": "list", "match": {"routeKey": "GET /items", "apiId": "shop"}},
            "r2": {"export": "admin", "match": {"routeKey": "GET /items", "apiId": "back"}},
            "q1": {"export": "work", "match": {"queueArn": "arn:orders"}},
        }
    }
)
COMPACT = json.dumps(
    {
        "routes": {"shop": {"list": ["GET /items"]}, "back": {"admin": ["GET /items"]}},
        "queues": {"work": ["arn:orders"]},
    }
)
ZIPPED = "z1:" + base64.b64encode(zlib.compress(COMPACT.encode())).decode()


def results(root, imports, expressions, runtime="{}"):
    works = ", ".join(f"() => {expression}" for expression in expressions)
    script = f"{imports}{ATTEMPT}await print({works});"
    return run_script(root, script, {"NOTATION_RUNTIME": runtime})


DISPATCHER = """
import { dispatcher } from "sdk/runtime/dispatch.ts";
import { bodyBytes } from "sdk/aws/lambda.fn.ts";
const handler = dispatcher([
  ["list", "apiRequest", (e) => ["list", e.apiId, e.body, [...bodyBytes(e)]]],
  ["admin", "jwtAuthorizedApiRequest", (e, context) => ["admin", context]],
  ["work", "queueMessage", (e) => e.Records.length],
  ["tick", "eventBridgeScheduledEvent", (e) => e.time],
]);
const request = (apiId, more) => ({ routeKey: "GET /items", requestContext: { apiId }, ...more });
const verified = { requestContext: { apiId: "back", authorizer: { jwt: { claims: {} } } } };
const batch = (eventSourceARN) => ({ Records: [{ eventSourceARN }] });
"""


@pytest.mark.parametrize("runtime", [PLAIN, COMPACT, ZIPPED], ids=["plain", "compact", "zipped"])
def test_each_event_reaches_only_its_own_handler(tmp_path, runtime):
    unmatched = "This function has no handler for {}.".format
    expected = {
        'request("shop")': ["list", "shop", "", []],
        'request("back", verified), "context"': ["admin", "context"],
        'request("back", { headers: { authorization: "Bearer unchecked" } })': {
            "statusCode": 401,
            "headers": {"content-type": "application/json"},
            "body": '{"message":"Unauthorized"}',
        },
        'batch("arn:orders")': 1,
        '{ export: "tick", time: "noon" }': "noon",
        'request("other")': unmatched("the route GET /items of API other"),
        'batch("arn:other")': unmatched("the queue arn:other"),
        '{ export: "admin" }': unmatched('a schedule under the export "admin"'),
        '{ export: "constructor" }': unmatched('a schedule under the export "constructor"'),
        "null": "This event has no route, queue or export, so no handler matches it.",
    }
    calls = [f"handler({arguments})" for arguments in expected]
    assert results(tmp_path, DISPATCHER, calls, runtime) == list(expected.values())


def test_a_damaged_delivery_says_how_to_restore_it(tmp_path):
    [message] = results(tmp_path, DISPATCHER, ['handler(request("shop"))'], "z1:???")
    assert message == "NOTATION_RUNTIME is not valid. Deploy again to restore it."


def test_a_read_finds_its_value_above_or_below_its_path(tmp_path):
    outputs = {"m#q.url": "https://q", "m#whole": {"arn": "a"}, "m#qq.url": "other"}
    expected = {
        'read("m#q", ["url"])': "https://q",
        'read("m#q", ["url", "length"])': 9,
        'read("m#q", [])': {"url": "https://q"},
        'read("m#whole", ["arn"])': "a",
        'read("m#q", ["arn"])': "NOTATION_RUNTIME has no value for m#q.arn. "
        "Deploy again to deliver it.",
    }
    imports = 'import { read } from "sdk/runtime/read.ts";'
    found = results(tmp_path, imports, expected, json.dumps({"outputs": outputs}))
    assert found == list(expected.values())


def test_a_read_in_a_test_takes_what_was_last_set(tmp_path):
    imports = """
import { read } from "sdk/runtime/test-read.ts";
import { resetOutputs, setOutputs } from "sdk/aws/testing.ts";"""
    first, merged, replaced, member, past, reset, bad = results(
        tmp_path,
        imports,
        [
            '(setOutputs({ "m#q.url": "one" }), read("m#q", ["url"]))',
            '(setOutputs({ "m#q.id": "q" }), read("m#q", []))',
            '(setOutputs({ "m#q": { url: "two" } }), read("m#q", []))',
            'read("m#q", []).arn',
            'read("m#q", ["arn", "length"])',
            '(resetOutputs(), read("m#q", ["url"]))',
            'setOutputs({ "q.url": "x" })',
        ],
    )
    assert (first, merged, replaced) == ("one", {"url": "one", "id": "q"}, {"url": "two"})
    for message in (member, past):
        assert message.startswith("m#q.arn has no value") and "Set so far: m#q.url." in message
    assert 'setOutputs({ "m#q.url": "..." })' in reset and "await import()" in reset
    assert '"q.url" is not an output key' in bad


def test_the_runtime_half_of_lambda_returns_bodies_and_hides_outputs(tmp_path):
    imports = 'import { lambda } from "sdk/runtime/lambda.ts";'
    same, arn = results(
        tmp_path, imports, ["lambda().handle.apiRequest(Map) === Map", "lambda().arn"]
    )
    assert same is True and "cannot read arn" in arn


def test_a_body_is_decoded_only_if_no_byte_is_lost(tmp_path):
    imports = """
import { dispatcher } from "sdk/runtime/dispatch.ts";
import { bodyBytes } from "sdk/aws/lambda.fn.ts";
const echo = (e) => [e.body, e.isBase64Encoded, Buffer.from(bodyBytes(e)).toString("hex")];
const send = (body) => dispatcher([["list", "apiRequest", echo]])(
  { routeKey: "GET /items", apiId: "shop", body, isBase64Encoded: true },
);"""
    texts = ["", "é🎉\0", "\ufeffA", "\ufffd"]
    # Not a first byte, cut short, overlong, and half of a surrogate pair.
    binaries = [b"\x89\xff\0", b"a\xc3", b"\xc0\x80", b"\xed\xa0\x80"]
    expected = [
        *([text, False, text.encode().hex()] for text in texts),
        *([base64.b64encode(content).decode(), True, content.hex()] for content in binaries),
    ]
    calls = [f'send(Buffer.from("{sent}", "hex").toString("base64"))' for *_, sent in expected]
    assert results(tmp_path, imports, calls, PLAIN) == expected


def test_reply_helpers(tmp_path):
    imports = 'import * as reply from "sdk/aws/lambda.fn.ts";'
    expected = {
        "reply.json(undefined, 404)": (404, {"content-type": "application/json"}, "null"),
        'reply.text("a", { headers: { "Content-Type": "x/y" } })': (
            200,
            {"content-type": "x/y"},
            "a",
        ),
        'reply.html("<p>")': (200, {"content-type": "text/html; charset=utf-8"}, "<p>"),
        "reply.binary(Uint8Array.of(255))": (
            200,
            {"content-type": "application/octet-stream"},
            "/w==",
        ),
        'reply.redirect("/next")': (302, {"location": "/next"}, ""),
        'reply.noContent({ cookies: ["a=1"] })': (204, {}, ""),
    }
    found = results(tmp_path, imports, expected)
    assert [(r["statusCode"], r["headers"], r["body"]) for r in found] == list(expected.values())
    assert found[3]["isBase64Encoded"] is True and found[5]["cookies"] == ["a=1"]


def test_each_message_retries_failures_and_keeps_fifo_order(tmp_path):
    imports = """
import { eachMessage } from "sdk/aws/lambda.fn.ts";
const consume = eachMessage(({ messageId }) => { if (messageId === "b") throw new Error("bad"); });
const failed = async (eventSourceARN) =>
  (await consume({ Records: [..."abc"].map((messageId) => ({ messageId, eventSourceARN })) }))
    .batchItemFailures.map((failure) => failure.itemIdentifier);"""
    assert results(tmp_path, imports, ['failed("q")', 'failed("q.fifo")']) == [["b"], ["b", "c"]]
