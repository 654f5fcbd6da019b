"""One deploy under traffic, and then the same deploy with each of its mutations refused."""

from support.live.traffic import Traffic

# To watch every deploy that follows a refusal would take time with the square of the mutations.
_RETRIES_TO_WATCH = 5


def check_every_step(stage, start, old, new, parallelism=1):
    """`start` puts `old` into the empty account, and gives the build of `new`."""

    def begin():
        stage.reset()
        return start(), Traffic(stage, old, new)

    def finish(built, traffic):
        traffic.answers.clear()
        traffic.check()
        traffic.check_nothing_was_lost()
        assert {answer["label"] for answer in traffic.answers} == {new.label}
        assert stage.plan(built) == {}

    built, traffic = begin()
    traffic.check()
    assert {answer["label"] for answer in traffic.answers} == {old.label}
    mutations = stage.deploy(built, after=traffic.check, parallelism=parallelism)
    finish(built, traffic)

    stride = max(1, len(mutations) // _RETRIES_TO_WATCH)
    for refused in range(len(mutations)):
        built, traffic = begin()
        # The mutations before it have been checked above.
        tried = stage.deploy(built, after=traffic.check, refused=refused, from_mutation=refused)
        if tried[refused].startswith(("create", "add", "publish")):
            assert not any(each.startswith(("delete", "remove")) for each in tried), tried
        traffic.check()
        stage.deploy(built, after=None if refused % stride else traffic.check)
        finish(built, traffic)
