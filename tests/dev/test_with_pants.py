"""The example, built by Pants: deployed to moto, and run by `pants run :app -- dev`."""

from functools import partial

from support.dev_session import DevSession, request

APP = "examples/orders"
HANDLERS = f"{APP}/runtime/checkout.ts"


def test_dev_serves_the_example_and_follows_edits(pants_repo):
    repo = pants_repo
    repo.copy(APP)
    repo.wait_for_watcher()
    command = repo.command("run", f"{APP}:app", "--", "dev", "--port", "0")
    with DevSession(command, patience=600, cwd=repo.root) as dev:
        orders = f"{dev.url('API shop')}/orders"
        reply = request("POST", orders, "two teas")
        assert (reply.status, reply.json) == (202, {"accepted": True})
        dev.expect(r"^\[checkout\] Processing order two teas$")

        def edit(old, new, expected):
            dev.after(lambda: repo.edit(HANDLERS, old, new), expected)

        edit("accepted: true", 'accepted: "gladly"', r"^\[dev\] Reloaded checkout")
        assert request("POST", orders, "a scone").json == {"accepted": "gladly"}

        edit("timeout: 5", "timeout: 5000", rf"{HANDLERS}:6:\d+: error(.|\n)*still running")
        assert request("POST", orders, "a scone").json == {"accepted": "gladly"}
        edit("timeout: 5000", "timeout: 5", r"^\[dev\] Up to date")

        dev.after(lambda: repo.write({f"{APP}/BUILD": "notation_app(name="}), r"\[build\].*BUILD")
        repo.write({f"{APP}/BUILD": 'notation_app(name="app")'})

        health = """
            import { lambda } from "@notation/aws/lambda" with { type: "infra" };
            const { handle } = lambda({ id: "health" });
            export const check = handle.apiRequest(() => "fine");"""
        route = """
            import { router } from "@notation/aws/api-gateway";
            import { check } from "../runtime/health" with { type: "runtime" };
            import { shop } from "./api";
            router(shop).get("/health", check);"""
        files = {"runtime/health.ts": health, "infra/health.ts": route}
        dev.after(lambda: repo.write(files, under=APP), r"^\[dev\] Reloaded health")
        assert request("GET", f"{dev.url('API shop')}/health").body == b"fine"
        assert "../runtime/health" in repo.read(f"{APP}/notation-env.d.ts")

        [served] = [p for p in repo.daemon().children() if "dev" in p.cmdline()]
        commands = [" ".join(process.cmdline()) for process in dev.watch(served)]
        assert any("worker.mjs" in command for command in commands)
        dev.interrupt()
        assert dev.survivors() == []
        assert "Traceback" not in dev.output
    assert list(repo.root.glob(".notation/dev-*")) == []
    assert not (repo.root / ".notation/state.db").exists()

    # The daemon is free again, and no longer builds after each edit.
    repo.edit(HANDLERS, '"gladly"', '"later"')
    repo.run("package", f"{APP}:app")
    assert '"later"' in repo.read(f"dist/{APP}/functions/checkout/index.mjs")
    assert list(repo.root.glob(".notation/dev-*")) == []


def test_dev_follows_edits_with_no_daemon_and_no_watcher(pants_repo):
    repo = pants_repo
    repo.copy(APP)
    flags = ("--no-pantsd", "--no-watch-filesystem")
    command = repo.command(*flags, "run", f"{APP}:app", "--", "dev", "--port", "0")
    with DevSession(command, patience=600, cwd=repo.root) as dev:
        orders = f"{dev.url('API shop')}/orders"
        for old, new in (("accepted: true", "accepted: 1"), ("accepted: 1", "accepted: 2")):
            dev.after(partial(repo.edit, HANDLERS, old, new), r"^\[dev\] Reloaded checkout")
        assert request("POST", orders, "a scone").json == {"accepted": 2}


def test_dev_starts_on_a_broken_app_and_shows_errors_at_the_users_line(pants_repo):
    repo = pants_repo
    repo.copy(APP)
    good = repo.read(HANDLERS)
    start = "handle.apiRequest(async (request) => {"
    line = good[: good.index(start)].count("\n") + 1
    repo.write({HANDLERS: good + "const = ;"})
    command = repo.command("run", f"{APP}:app", "--", "dev", "--port", "0")
    with DevSession(command, patience=600, cwd=repo.root) as dev:
        dev.expect(rf"^\[build\] {HANDLERS}:\d+:\d+: error")
        repo.write({HANDLERS: good.replace(start, f"{start} JSON.parse(request.body);")})
        assert request("POST", f"{dev.url('API shop')}/orders", "no JSON").status == 500
        dev.expect(rf"^\[checkout\] +at .*{repo.root.resolve()}/{HANDLERS}:{line}:")
