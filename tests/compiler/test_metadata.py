"""`emitDecoratorMetadata` gives what tsc's own output gives under Node."""

import json
import subprocess

import pytest

from support.compiled_app import TSC, node

OPTIONS = {"experimentalDecorators": True, "emitDecoratorMetadata": True, "target": "es2022"}
MODULE = """
import { work } from "../lib/work";
const { handle } = lambda({ id: "a", environment: { SEEN: JSON.stringify(work()) } });
export const run = handle.apiRequest(async () => work());
"""
LIBRARY = {
    "lib/record.ts": """
        export const log: string[] = [];
        const show = (type: any): string => (Array.isArray(type) ? `[${type.map(show)}]` : type?.name);
        (Reflect as any).metadata = (key: string, type: any) => (target: any, name?: string) => {
          log.push(`${target.name ?? target.constructor.name}.${name} ${key} ${show(type)}`);
        };
        export const d = (_: any, name?: any, at?: any): any => {
          log.push(`decorated ${name} ${typeof at === "number" ? at : ""}`);
        };
        export const using = (..._: any[]) => d;
        """,
    "lib/kinds.ts": """
        export class Repository<T = unknown> { item?: T }
        export abstract class Base {}
        export interface Shape { size: number }
        export interface Callable { (): void }
        export type Id = string;
        export type Ids = Id[];
        export type Alias = Repository;
        export type Member = Shape["size"];
        export const roles = ["a", "b"] as const;
        export type Role = (typeof roles)[number];
        export namespace Space { export class Inner {} }
        export default class Fallback {}
        """,
    "lib/enums.ts": """
        import { log } from "./record";
        log.push("enums loaded");
        export enum Level { Low, High }
        export enum Colour { Red = "red" }
        export enum Mixed { A = 1, B = "b" }
        """,
    "lib/only.ts": "export class OnlyInMetadata {}",
    "lib/index.ts": 'export * from "./kinds"; export { OnlyInMetadata as Renamed } from "./only";',
    "lib/user.ts": """
        import { d, using } from "./record";
        import { Post } from "./post";
        @d export class User { @using(() => Post) latest!: Post; @d posts!: Post[]; @d boss!: User }
        """,
    "lib/post.ts": """
        import { d } from "./record";
        import { User } from "./user";
        export class Post { @d author!: User }
        """,
    "types/global.d.ts": "type GlobalId = number;",
    "lib/work.ts": """\ufeff
        import { d, log, using } from "./record";\r
        import Fallback, { Alias, Base, Callable, Id, Ids, Member, Repository, Role, Shape, Space } from "./kinds";
        import { Renamed } from "~/index";
        import * as kinds from "./kinds";
        import type { Base as OnlyType } from "./kinds";
        import { Colour, Level, Mixed } from "./enums";
        import "./user";
        const token = "é🛒";
        @d
        export class Service<T> {
          static self = Service;
          @d a!: Id; @d b!: Ids; @d c!: Alias; @d e!: Member; @d f!: Role; @d g!: Shape;
          @d h!: Callable; @d i!: Level; @d j!: Colour; @d k!: Mixed; @d l!: GlobalId;
          @d m!: string | null; @d n?: Repository | undefined; @d o!: number | string; @d p = 1;
          @d q!: Date; @d r!: Promise<Id>; @d s!: kinds.Base; @d t!: Space.Inner; @d u!: OnlyType;
          @d v!: T; @d w!: bigint; @d x!: [1, 2]; @d y!: Fallback; @d z!: Service<T>;
          @d static é: boolean;
          @d ["computed"]!: "a" | "b";
          constructor(@using(token) token: Renamed, private repository: Repository<Shape>, base?: Base) {}
          @d @using() async find(@d id: Id, @d level: Level, ...rest: Base[]) {}
          plain(first: Id, @d second: Shape): void {}
          @d get size(): number { return 1 }
          @d *items(): Iterable<Id> {}
        }
        export class Bare { constructor(@d base: Base) {} }
        function make() { class Local {} @d class Made { constructor(local: Local) {} } return Made; }
        make();
        export const work = () => log;
        """,
}


def with_tsconfig(files, **options):
    config = {"compilerOptions": {**OPTIONS, "paths": {"~/*": ["./lib/*"]}, **options}}
    return {**files, "tsconfig.json": "// Ours.\n" + json.dumps(config)}


def under_tsc(app):
    flags = ("--module", "commonjs", "--outDir", "../tsc", "--rootDir", ".", "--noCheck")
    subprocess.run([TSC, *flags], cwd=app.source, capture_output=True)
    (app.root / "tsc/node_modules").mkdir()
    (app.root / "tsc/node_modules/~").symlink_to("../lib")
    script = "console.log(JSON.stringify(require('./lib/work').work()))"
    return json.loads(node("-e", script, cwd=app.root / "tsc"))


@pytest.mark.parametrize("options", [{}, {"strict": False, "target": "es2017"}])
def test_every_kind_of_type(build, options):
    app = build(MODULE, with_tsconfig(LIBRARY, **options))
    expected = under_tsc(app)
    assert "Service.undefined design:paramtypes [OnlyInMetadata,Repository,Base]" in expected

    assert app.program.sources["lib/work.ts"].module.source_map is None
    assert app.functions["a"].call() == expected
    assert json.loads(app.settings["a"]["environment"]["SEEN"]) == expected
    tested = app.under_test("runtime/a.ts", "console.log(JSON.stringify(await module.run({})))")
    assert json.loads(tested) == expected


def decorated(code):
    return {**LIBRARY, "lib/work.ts": f'import {{ d, log }} from "./record";\n{code}\nexport const work = () => log;'}  # fmt: skip


@pytest.mark.parametrize(
    "code",
    [
        "interface Box<in out T> {}\n@d class A { constructor(@d box: Box<1>, a: Date) {} }",
        "@((_: any) => {}) class A { @([d][0]) a!: Date; @d! b!: string; constructor(a: A[]) {} }",
        "const e = <T>(_: string) => () => d; class A { @e<Array<1>>(')')() a!: Date }",
        "interface Box<in out T> {}\nclass A { static all = [A]; @d a!: A }",
    ],
)
def test_a_file_that_only_esbuild_can_parse(build, code):
    app = build(MODULE, with_tsconfig(decorated(code)))

    assert app.functions["a"].call() == under_tsc(app)


def test_the_option_may_be_in_a_referenced_tsconfig_and_the_class_in_any_kind_of_file(build):
    code = 'import { d } from "./record"; import { Base } from "./kinds"; export @d class A { constructor(a: Base) {} }'
    files = {
        **decorated('import "./one"; import "./two.mjs"; import "./three.cjs";'),
        **dict.fromkeys(("lib/one.tsx", "lib/two.mts", "lib/three.cts"), code),
        "tsconfig.json": '{"files": [], "references": [{"path": "./spec.json"}, {"path": "./app.json"}]}',
        "spec.json": '{"include": ["**/*.spec.ts"]}',
        "app.json": json.dumps({"compilerOptions": OPTIONS, "include": ["lib/**/*.ts"]}),
    }
    expected = ["A.undefined design:paramtypes [Base]", "decorated undefined "]

    assert build(MODULE, files).functions["a"].call() == expected * 3


def test_nothing_needs_to_define_reflect_metadata(build):
    code = (
        "const d = () => {}; @d class A { constructor(@d a: Date) {} } export const work = () => 1;"
    )

    assert build(MODULE, with_tsconfig({"lib/work.ts": code})).functions["a"].call() == 1


def test_a_mistake_after_a_decorator_keeps_its_column(build):
    code = "class A { @d a!: string; static b = (null as any).b }"
    plain = build(MODULE, with_tsconfig(decorated(code), emitDecoratorMetadata=False))

    assert "lib/work.ts:2:" in plain.messages
    assert build(MODULE, with_tsconfig(decorated(code))).messages == plain.messages


def test_a_type_that_cannot_be_found_is_not_guessed(build):
    messages = build(MODULE, with_tsconfig(decorated("class A { @d a!: Nowhere }"))).messages

    assert "lib/work.ts:2:13: error: TypeScript cannot find the type Nowhere" in messages


def test_tsc_does_not_run_without_the_option(build, monkeypatch):
    monkeypatch.setattr("support.compiled_app.TSC", "/nowhere/tsc")
    files = with_tsconfig(decorated("class A { @d a!: string }"), emitDecoratorMetadata=False)

    assert build(MODULE, files).functions["a"].call() == ["decorated a "]
