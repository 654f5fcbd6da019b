"""A Pants backend that lets `PantsRepo` see inside the daemon. It changes nothing in a build."""

import json
from pathlib import Path

from pants.base.build_environment import get_buildroot
from pants.engine.console import Console
from pants.engine.fs import PathGlobs
from pants.engine.goal import Goal, GoalSubsystem
from pants.engine.streaming_workunit_handler import (
    WorkunitsCallback,
    WorkunitsCallbackFactory,
    WorkunitsCallbackFactoryRequest,
)
from pants.engine.unions import UnionRule

from notation_pants.compat import (
    collect_rules,
    get_digest_contents,
    goal_rule,
    path_globs_to_digest,
    rule,
)


class ProcessRecorder(WorkunitsCallback):
    """Appends each process that the engine asked for, and who answered, to `.processes`."""

    can_finish_async = False

    def __call__(self, *, completed_workunits, **_):
        with Path(get_buildroot(), ".processes").open("a") as log:
            for workunit in completed_workunits:
                metadata = workunit.get("metadata", {})
                if workunit["name"] == "process" and "source" in metadata:
                    entry = {
                        "description": json.loads(metadata["definition"])["description"],
                        "source": metadata["source"],
                        "environment": metadata["environment_type"],
                    }
                    print(json.dumps(entry), file=log)


class ProcessRecorderRequest:
    pass


@rule
async def record_processes(_: ProcessRecorderRequest) -> WorkunitsCallbackFactory:
    return WorkunitsCallbackFactory(ProcessRecorder)


class LastWriteSubsystem(GoalSubsystem):
    name = "last-write"
    help = "Print `.last-write` as the daemon sees it."


class LastWrite(Goal):
    subsystem_cls = LastWriteSubsystem
    environment_behavior = Goal.EnvironmentBehavior.LOCAL_ONLY


@goal_rule
async def last_write(console: Console) -> LastWrite:
    for file in await get_digest_contents(await path_globs_to_digest(PathGlobs([".last-write"]))):
        console.write_stdout(file.content.decode())
    return LastWrite(exit_code=0)


def rules():
    return [*collect_rules(), UnionRule(WorkunitsCallbackFactoryRequest, ProcessRecorderRequest)]
