"""What AWS does and moto does not, injected between boto3 and the server."""

import json
import random
from collections import Counter
from itertools import count
from types import SimpleNamespace

import pytest
from botocore.exceptions import ReadTimeoutError

from support.aws_apps import AppSketch, full_app, orders_app, zipped
from support.aws_cloud import error_reply


def fail(tap, operation, times, *error):
    """Fails the first calls of `operation`."""
    calls = count()
    tap.before.append(
        lambda call: call.operation == operation and next(calls) < times and error_reply(*error)
    )


def assert_no_duplicates(aws):
    twice = [line for line, number in Counter(aws.inventory()).items() if number > 1]
    assert twice == []


@pytest.mark.parametrize(
    ("operation", "code", "message", "seconds"),
    [
        (
            "CreateFunction",
            "InvalidParameterValueException",
            "The role defined for the function cannot be assumed by Lambda.",
            300,
        ),
        (
            "CreateEventSourceMapping",
            "InvalidParameterValueException",
            "The provided execution role does not have permissions to call ReceiveMessage on SQS",
            300,
        ),
        ("CreateQueue", "AWS.SimpleQueueService.QueueDeletedRecently", "Wait 60 seconds", 60),
        ("CreateRoute", "ConflictException", "Unable to complete: concurrent modification", 10),
        ("AddPermission", "ResourceConflictException", "An update is in progress", 10),
    ],
)
def test_a_temporary_refusal_is_waited_out(aws, tap, deployer, operation, code, message, seconds):
    tap.before.append(
        lambda call: (
            call.operation == operation
            and sum(deployer.waits) < seconds
            and error_reply(code, message)
        )
    )
    deployer.deploy(orders_app())
    assert sum(deployer.waits) >= seconds
    assert deployer.plan() == {}
    assert_no_duplicates(aws)


def test_a_lasting_refusal_fails_at_once_and_blocks_only_dependents(aws, tap, deployer):
    fail(tap, "CreateFunction", 1, "InvalidParameterValueException", "Too large")
    result = deployer.of(orders_app()).deploy()
    assert result.failed == {
        "checkout": "lambda CreateFunction: InvalidParameterValueException: Too large"
    }
    assert deployer.waits == []
    assert "web-POST /orders" in result.skipped
    assert "stage of shop-dev-web" in aws.inventory()
    assert deployer.deploy()["checkout"] == "create"


def test_a_denied_read_is_not_taken_for_absence(tap, deployer):
    deployer.deploy(AppSketch().add("queue", "jobs"))
    fail(tap, "GetQueueUrl", 1, "AccessDenied", "Not authorized", 403)
    with pytest.raises(Exception, match="sqs GetQueueUrl: AccessDenied"):
        deployer.plan()


def test_a_server_that_keeps_failing_is_given_up_on_soon(tap, deployer):
    fail(tap, "CreateQueue", 100, "InternalError", "", 500)
    assert "InternalError" in deployer.of(AppSketch().add("queue", "q")).deploy().failed["q"]
    assert len(deployer.waits) == 4


def test_throttling_of_any_call_is_survived(aws, tap, deployer):
    deployer.deploy(full_app())
    expected = aws.inventory()
    deployer.destroy()
    chance = random.Random(1)
    codes = {"lambda": "TooManyRequestsException", "iam": "Throttling", "s3": "SlowDown"}
    tap.before.append(
        lambda call: (
            chance.random() < 0.25
            and error_reply(codes.get(call.service, "ThrottlingException"), "Rate exceeded")
        )
    )
    deployer.deploy(parallelism=1)
    assert (aws.inventory(), deployer.plan(parallelism=1)) == (expected, {})
    deployer.destroy(parallelism=1)
    assert aws.inventory() == []
    assert len(deployer.waits) > 30


def lose_each_first_reply(tap):
    sent = set()

    def lose(call, _):
        request = (call.operation, repr(call.params))
        if call.mutates and request not in sent:
            sent.add(request)
            raise ReadTimeoutError(endpoint_url="the server")

    tap.after.append(lose)


def test_a_lost_reply_duplicates_nothing(aws, tap, deployer):
    app = full_app()
    app.settings("route")["authorizer"] = None  # moto cannot list authorizers.
    deployer.deploy(app)
    expected = aws.inventory()
    deployer.destroy()
    lose_each_first_reply(tap)
    deployer.deploy()
    assert (aws.inventory(), deployer.plan()) == (expected, {})
    deployer.destroy()
    assert aws.inventory() == []


# For each list: its items, the token that a request takes, and the one that a reply gives.
LISTS = {
    "GetApis": ("Items", "NextToken", "NextToken"),
    "GetStages": ("Items", "NextToken", "NextToken"),
    "GetRoutes": ("Items", "NextToken", "NextToken"),
    "GetIntegrations": ("Items", "NextToken", "NextToken"),
    "ListEventSourceMappings": ("EventSourceMappings", "Marker", "NextMarker"),
    "ListRolePolicies": ("PolicyNames", "Marker", "Marker"),
    "DescribeLogGroups": ("logGroups", "nextToken", "nextToken"),
    "ListTargetsByRule": ("Targets", "NextToken", "NextToken"),
    "ListTagsOfResource": ("Tags", "NextToken", "NextToken"),
}


def test_paged_lists_are_read_to_the_end(aws, tap, deployer):
    def hide_token(call, params):
        if call.operation in LISTS:
            params.pop(LISTS[call.operation][1], None)

    def one_page(call, reply):
        """The first page is empty, as AWS's may be, and the others hold one item."""
        if call.operation in LISTS:
            items, token, next_token = LISTS[call.operation]
            page, everything = int(call.params.get(token, 0)), [None, *reply.get(items, ())]
            reply[items] = everything[page : page + 1] if page else []
            if page + 1 < len(everything):
                reply[next_token] = str(page + 1)

    app = full_app().add("api", "admin").route("web", "GET /", "checkout.list")
    app.settings("route")["authorizer"] = None
    deployer.deploy(app)
    expected = aws.inventory()
    deployer.destroy()
    tap.rewrite.append(hide_token)
    tap.after.append(one_page)
    lose_each_first_reply(tap)
    deployer.deploy()
    assert (aws.inventory(), deployer.plan()) == (expected, {})
    role = deployer.values("checkout-role")["name"]
    [ours] = aws.iam.list_role_policies(RoleName=role)["PolicyNames"]
    document = aws.iam.get_role_policy(RoleName=role, PolicyName=ours)["PolicyDocument"]
    aws.iam.put_role_policy(RoleName=role, PolicyName="extra", PolicyDocument=json.dumps(document))
    deployer.destroy()
    assert aws.inventory() == []
    followed = {
        c.operation for c in tap.calls if c.operation in LISTS and LISTS[c.operation][1] in c.params
    }
    assert followed == LISTS.keys()


def test_a_function_is_left_alone_while_it_is_pending_or_updating(tap, deployer):
    writes = ("CreateFunction", "UpdateFunctionConfiguration", "UpdateFunctionCode")
    busy_for = {"polls": 0}

    def must_be_idle(call):
        if call.service == "lambda" and call.mutates:
            assert busy_for["polls"] == 0, f"{call.operation} was sent to a busy function"

    def be_slow(call, reply):
        if call.operation in writes:
            busy_for.update(polls=3, operation=call.operation)
        elif call.operation == "GetFunction" and busy_for["polls"]:
            busy_for["polls"] -= 1
            is_new = busy_for["operation"] == "CreateFunction"
            reply["Configuration"] |= (
                {"State": "Pending"} if is_new else {"LastUpdateStatus": "InProgress"}
            )

    tap.before.append(must_be_idle)
    tap.after.append(be_slow)
    app = orders_app()
    deployer.deploy(app)
    app.settings("checkout")["memory"] = 512
    app.code["checkout"] = zipped({"index.mjs": "edited"})
    deployer.deploy(app)
    assert [name for name in tap.mutations() if name in writes] == list(writes)
    assert len(deployer.waits) == 9


def test_a_failed_function_gives_its_reason_and_can_be_deployed_again(tap, deployer):
    def failed(call, reply):
        if call.operation == "GetFunction":
            reply["Configuration"] |= {"State": "Failed", "StateReason": "No room left"}

    tap.after.append(failed)
    assert "No room left" in deployer.of(AppSketch().function("f")).deploy().failed["f"]
    tap.clear()
    assert deployer.deploy() == {"f": "update"}


@pytest.mark.parametrize(
    ("write", "read", "code"),
    [
        ("CreateTable", "DescribeTable", "ResourceNotFoundException"),
        ("AddPermission", "GetPolicy", "ResourceNotFoundException"),
        ("CreateRole", "GetRole", "NoSuchEntity"),
        ("CreateQueue", "GetQueueUrl", "QueueDoesNotExist"),
    ],
)
def test_a_new_resource_may_read_as_missing_for_a_while(aws, tap, deployer, write, read, code):
    tap.after.append(lambda call, _: call.operation == write and fail(tap, read, 3, code))
    deployer.deploy(orders_app().add("table", "items"), parallelism=1)
    assert len(deployer.waits) == 3
    assert tap.mutations().count(write) == 1


@pytest.mark.parametrize(
    ("operation", "code", "message"),
    [
        ("DeleteRole", "DeleteConflict", "Cannot delete entity, must delete policies first."),
        ("DeleteRule", "ValidationException", "Rule can't be deleted since it has targets."),
    ],
)
def test_a_delete_waits_until_aws_sees_that_the_parts_are_gone(
    aws, tap, deployer, operation, code, message
):
    deployer.deploy(AppSketch().function("f").schedule("tick", {"cron": "* * * * ? *"}, "f.run"))
    fail(tap, operation, 3, code, message)
    deployer.destroy()
    assert (aws.inventory(), len(deployer.waits)) == ([], 3)


def test_a_stale_list_of_policies_does_not_orphan_a_role(aws, tap, deployer):
    def stale(call, reply):
        if call.operation == "ListRolePolicies":
            reply["PolicyNames"].append("deleted-a-moment-ago")

    deployer.deploy(AppSketch().function("f"))
    tap.after.append(stale)
    deployer.destroy()
    assert aws.inventory() == []


def answer_as_before(tap, read, write, times):
    """After `write`, `read` repeats its last reply a few times."""
    replies, left = [], []

    def remember(call, reply):
        if call.operation == read:
            replies.append(reply)
        if call.operation == write:
            left.extend([replies[-1]] * times)

    def repeat(call):
        if call.operation == read and left:
            return SimpleNamespace(status_code=200, headers={}, raw=None), left.pop()

    tap.after.append(remember)
    tap.before.append(repeat)


def test_a_queues_old_settings_may_show_for_a_while(tap, deployer):
    deployer.deploy(AppSketch().add("queue", "jobs"))
    answer_as_before(tap, "GetQueueAttributes", "SetQueueAttributes", 3)
    deployer.deploy(AppSketch().add("queue", "jobs", delaySeconds=5))
    assert (len(deployer.waits), deployer.plan()) == (3, {})


def test_a_deleted_queue_may_show_for_a_while(tap, deployer):
    deployer.deploy(AppSketch().add("queue", "jobs"))
    answer_as_before(tap, "GetQueueUrl", "DeleteQueue", 3)
    deployer.destroy()
    assert len(deployer.waits) == 3
    assert deployer.deploy() == {"jobs": "create"}


def test_a_table_takes_one_index_change_at_a_time(tap, deployer):
    def table(*names):
        indexes = [{"name": name, "partitionKey": {"name": name}} for name in names]
        return AppSketch().add("table", "items", indexes=indexes)

    polls = []

    def backfill(call, reply):
        if call.operation == "UpdateTable":
            assert not polls
            assert len(call.params["GlobalSecondaryIndexUpdates"]) == 1
            polls.extend(range(2))
        elif call.operation == "DescribeTable" and polls:
            polls.pop()
            reply["Table"]["TableStatus"] = "UPDATING"

    deployer.deploy(table("old"))
    tap.after.append(backfill)
    deployer.deploy(table("one", "two"))
    assert (tap.mutations().count("UpdateTable"), polls, deployer.plan()) == (3, [], {})


def test_a_mapping_is_awaited_and_its_deletion_retried(aws, tap, deployer):
    states = ["Enabling", "Creating"]

    def starting(call, reply):
        for mapping in reply.get("EventSourceMappings", ()):
            mapping["State"] = states.pop() if states else mapping["State"]

    tap.after.append(starting)
    deployer.deploy(orders_app())
    assert len(deployer.waits) == 2
    fail(tap, "DeleteEventSourceMapping", 2, "ResourceInUseException", "It is in use")
    deployer.destroy()
    assert aws.inventory() == []


def test_a_target_refused_in_a_successful_reply_is_a_failure(tap, deployer):
    entry = {"ErrorCode": "InternalException", "ErrorMessage": "Try later"}
    tap.after.append(
        lambda call, reply: call.operation == "PutTargets" and reply.update(FailedEntries=[entry])
    )
    app = AppSketch().function("f").schedule("tick", {"cron": "* * * * ? *"}, "f.run")
    assert "Try later" in deployer.of(app).deploy().failed["tick-target"]
