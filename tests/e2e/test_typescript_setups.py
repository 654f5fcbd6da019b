"""A library's tsconfig, metadata, text and conditions, as inputs of every goal."""

import json

from support.outputs import changed_functions, output_of
from support.registry import TOKEN, serve_registry, write_lock


def function(name, imports, value):
    return f"""
        import {{ lambda }} from "@notation/aws/lambda" with {{ type: "infra" }};
        {imports}
        const {{ handle }} = lambda({{ id: "{name}" }});
        export const run = handle.apiRequest(async () => ({{ statusCode: 200, body: {value} }}));
        """


def tsconfig(**options):
    return json.dumps({"compilerOptions": {"module": "preserve", "types": ["node"], **options}})


APP = {
    "tsconfig.json": tsconfig(paths={"~/*": ["./lib/*"]}, customConditions=["ours"]),
    "infra/main.ts": "".join(
        f'import "../runtime/{name}" with {{ type: "runtime" }};' for name in ("rows", "query")
    ),
    "runtime/rows.ts": function("rows", 'import { types } from "../model/row";', "types.join()"),
    "runtime/query.ts": function("query", 'import { query } from "~/id";', "query"),
    "lib/id.ts": 'export { default as query } from "./all.sql" with { type: "text" };',
    "lib/all.sql": "select 1",
    "model/tsconfig.json": tsconfig(
        experimentalDecorators=True, emitDecoratorMetadata=True, paths={"~/*": ["./one/*"]}
    ),
    "model/one/id.ts": 'export type { Id } from "./deep";',
    "model/one/deep.ts": "export type Id = string;",
    "model/two/id.ts": "export type Id = boolean;",
    "model/row.ts": """
        import { Id } from "~/id";
        import { Client, Options } from "client";
        export const types: string[] = [];
        (Reflect as any).metadata = (_: string, type: any) => () => void types.push(type.name);
        const column = (_: object, key: string) => {};
        class Row { @column id!: Id; @column client!: Client; @column options!: Options }
        """,
    "lib/all.test.ts": """
        import assert from "node:assert/strict";
        import { query } from "~/id";
        import { types } from "../model/row";
        assert.deepEqual([query, ...types], ["select 1", "String", "Ours", "Object"]);
        """,
}
CLIENT = {
    "index.d.ts": "export class Client {} export interface Options { size: number }",
    "index.js": "exports.Client = class Plain {};",
    "ours.js": "exports.Client = class Ours {};",
}


def test_each_steering_file_rebuilds_what_uses_it(pants_repo):
    with serve_registry() as registry:
        exports = {"types": "./index.d.ts", "ours": "./ours.js", "default": "./index.js"}
        registry.publish("client", "1.0.0", CLIENT, exports=exports)
        project = {
            ".npmrc": registry.npmrc.replace("${REGISTRY_TOKEN}", TOKEN),
            "package.json": json.dumps({"dependencies": {"client": "1"}}),
        }
        pants_repo.write_app("shop", {**APP, **project})
        write_lock(pants_repo.root / "shop")
        pants_repo.run("check", "test", "package", "::")

        def rebuilt(path, old, new):
            before = output_of(pants_repo, "shop")
            pants_repo.edit(f"shop/{path}", old, new)
            result = pants_repo.run("package", "::")
            changed = changed_functions(before, output_of(pants_repo, "shop"))
            assert result.ran("Evaluate ") == []
            assert len(result.ran("Bundle ")) == len(changed)
            return changed

        def bundle(name):
            return pants_repo.read(f"dist/shop/functions/{name}/index.mjs")

        assert rebuilt("lib/all.sql", "1", "2") == ["query"]
        assert "select 2" in bundle("query")
        assert rebuilt("model/one/deep.ts", "string", "number") == ["rows"]
        assert '"design:type", Number' in bundle("rows")
        assert rebuilt("model/tsconfig.json", "./one/", "./two/") == ["rows"]
        assert '"design:type", Boolean' in bundle("rows")
        assert rebuilt("model/tsconfig.json", '"module"', '"noUnusedLocals": true, "module"') == []
        assert "shop/model/row.ts:6:7" in pants_repo.fail("check", "::").output

        listed = pants_repo.run("dependencies", "--transitive", "shop:app#query").output
        assert "shop/lib/all.sql" in listed and "shop/model/tsconfig.json" not in listed
        assert "shop/model/two/id.ts" in pants_repo.run("dependencies", "shop/model/row.ts").output
