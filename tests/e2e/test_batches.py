"""Functions share bundling processes, and nothing else."""

import uuid

from support.outputs import changed_functions, output_of

LAMBDA = 'import { lambda } from "@notation/aws/lambda" with { type: "infra" };\n'


def app_of(bodies):
    files = {
        f"runtime/{name}.ts": f"{LAMBDA}export const run = "
        f'lambda({{ id: "{name}" }}).handle.apiRequest(async () => {{\n{body}\n}});'
        for name, body in bodies.items()
    }
    wiring = (f'import "../runtime/{name}" with {{ type: "runtime" }};' for name in bodies)
    return {**files, "infra/main.ts": "\n".join(wiring)}


def test_an_edit_or_a_new_function_bundles_one_batch_and_changes_one_zip(pants_repo):
    word = uuid.uuid4().hex
    bodies = {f"fn{number}": f'return "{word}";' for number in range(40)}
    pants_repo.write_app("app", app_of(bodies))
    assert 3 <= len(pants_repo.run("package", "app::").ran("Bundle ")) <= 5

    for name in ("fn7", "added"):
        before = output_of(pants_repo, "app")
        bodies[name] = f'return "{word} again";'
        pants_repo.write_app("app", app_of(bodies))
        [process] = pants_repo.run("package", "app::").ran("Bundle ")
        assert f"#{name}," in f"{process},"
        assert changed_functions(before, output_of(pants_repo, "app")) == [name]


def test_a_mistake_hides_no_other_in_its_batch_and_spoils_no_function(pants_repo):
    sound = {"reads": "return 1;", "links": "return 2;", "sound": "return 3;"}
    pants_repo.write_app("app", app_of(sound))
    pants_repo.run("package", "app::")
    before = pants_repo.read("dist/app/functions/sound/index.mjs")

    # esbuild finds the first as it reads, and the second only as it links.
    broken = {"reads": "const n = 1; n = 2; return n;", "links": "return missing;"}
    files = app_of({**sound, **broken})
    files["runtime/links.ts"] += '\nimport { missing } from "../lib/data.json";'
    pants_repo.write_app("app", {**files, "lib/data.json": "{}"})
    pants_repo.write({"dist": None})

    shown = pants_repo.fail("package", "app::").output
    assert "app/runtime/reads.ts:3" in shown
    assert "app/runtime/links.ts:5" in shown
    pants_repo.run("package", "app:app#sound")
    assert pants_repo.read("dist/app/functions/sound/index.mjs") == before
