"""Real events from each source of `events_app`, and handlers that record what they get."""

import json
import time
from functools import cache
from itertools import count

from support.aws_apps import bundled

KINDS = {
    "upload": "s3Event",
    "hear": "snsMessage",
    "react": "eventBridgeEvent",
    "follow": "dynamoDbStream",
    "answer": "apiRequest",
    "rest": "event",
}
_NUMBERS = count()


@cache
def recording(journal, label="", suffix=""):
    """Each export ends in `suffix`. A handler throws for an event that has "poison" in it."""
    body = """(event) => {
        const line = JSON.stringify({ label: LABEL, handler: "%s", event });
        fs.appendFileSync(JOURNAL, line + "\\n");
        if (line.includes("poison")) throw new Error("poisoned");
        return { statusCode: 200, body: LABEL };
    }"""
    handlers = {name + suffix: (kind, body % name) for name, kind in KINDS.items()}
    constants = f"const JOURNAL = {json.dumps(str(journal))}, LABEL = {json.dumps(label)};"
    return bundled(handlers, f'import fs from "node:fs"; {constants}')


def eventually(look, what):
    deadline = time.monotonic() + 60
    while not (found := look()):
        assert time.monotonic() < deadline, f"still waiting for {what}"
        time.sleep(0.01)
    return found


class Sender:
    """`client` gives a boto3 client for a service, and `prefix` starts each cloud name."""

    def __init__(self, client, prefix, journal):
        self.client, self.prefix, self.journal = cache(client), prefix, journal
        journal.touch()

    def send(self, handler, word="", matching=True):
        """Gives text that only this event has."""
        mark = f"mark-{next(_NUMBERS)}-{word}."
        getattr(self, f"_for_{handler}")(mark, matching)
        return mark

    def entries(self, mark):
        lines = self.journal.read_text().splitlines(keepends=True)
        return [json.loads(line) for line in lines if mark in line and line.endswith("\n")]

    def received(self, mark):
        return eventually(lambda: self.entries(mark), mark)

    def failure(self):
        sqs = self.client("sqs")
        url = sqs.get_queue_url(QueueName=f"{self.prefix}failed")["QueueUrl"]
        [message] = eventually(
            lambda: sqs.receive_message(QueueUrl=url).get("Messages"), "a failure"
        )
        sqs.delete_message(QueueUrl=url, ReceiptHandle=message["ReceiptHandle"])
        return json.loads(message["Body"])

    def _for_upload(self, mark, matching):
        s3 = self.client("s3")
        [bucket] = [
            each["Name"] for each in s3.list_buckets()["Buckets"] if "-files" in each["Name"]
        ]
        s3.put_object(Bucket=bucket, Key=f"{'in' if matching else 'out'}/{mark}", Body=b"abc")

    def _for_hear(self, mark, matching):
        sns = self.client("sns")
        [topic] = sns.list_topics()["Topics"]
        kind = {"DataType": "String", "StringValue": "good" if matching else "bad"}
        sns.publish(TopicArn=topic["TopicArn"], Message=mark, MessageAttributes={"kind": kind})

    def _for_react(self, mark, matching):
        entry = {"DetailType": "placed", "Detail": json.dumps({"mark": mark, "text": '"<id>"'})}
        source = {"EventBusName": f"{self.prefix}own", "Source": "shop" if matching else "other"}
        assert not self.client("events").put_events(Entries=[entry | source])["FailedEntryCount"]

    def _for_follow(self, mark, matching):
        dynamodb, table = self.client("dynamodb"), f"{self.prefix}items"
        item = {"id": {"S": mark if matching else f"item-{next(_NUMBERS)}"}}
        dynamodb.put_item(TableName=table, Item=item)
        if not matching:
            dynamodb.put_item(TableName=table, Item={**item, "changed": {"S": mark}})


def check_sources(sender):
    """Each source reaches its own handler with AWS's event, and only if its filter matches."""
    handlers = ("upload", "hear", "react", "follow")
    refused = [sender.send(handler, matching=False) for handler in handlers]
    marks = {handler: sender.send(handler) for handler in handlers}
    events = {}
    for handler, mark in marks.items():
        [entry] = sender.received(mark)
        assert entry["handler"] == handler
        events[handler] = entry["event"]

    assert events["upload"]["Records"][0]["s3"]["object"]["key"] == f"in/{marks['upload']}"
    message = events["hear"]["Records"][0]["Sns"]
    assert (message["Message"], message["MessageAttributes"]["kind"]["Value"]) == (
        marks["hear"],
        "good",
    )
    assert (events["react"]["detail-type"], events["react"]["detail"]) == (
        "placed",
        {"mark": marks["react"], "text": '"<id>"'},
    )
    assert events["follow"]["Records"][-1]["dynamodb"]["NewImage"] == {"id": {"S": marks["follow"]}}
    assert [sender.entries(mark) for mark in refused] == [[]] * len(refused)
    return events
