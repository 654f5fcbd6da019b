"""Builds an app with the compiler, esbuild and Node, as the rules do, but with no Pants."""

import json
import os
import shutil
import subprocess
import tempfile
import textwrap
from functools import cached_property
from pathlib import Path

import notation_core
from notation_core.builder.compiler import batch, esbuild
from notation_core.builder.compiler.app import bundle_inputs, compile_app, compile_unit, unit_roots
from notation_core.builder.compiler.emit.bundle import roots_of
from notation_core.builder.compiler.emit.copies import STAND_IN
from notation_core.builder.compiler.emit.package_uses import names_in_strings
from notation_core.builder.compiler.environment import (
    lost_variables,
    undeclared_variables,
    variables_not_given,
)
from notation_core.builder.compiler.evaluated import compile_errors, declared_functions, manifest
from notation_core.builder.compiler.link.program import Layout
from notation_core.builder.compiler.link.unit import make_unit, summarise_infra
from notation_core.builder.loader.table import Compilation
from notation_core.builder.packages.uses import merged_uses
from notation_core.builder.packing.forwarders import evaluation_forwarders, function_forwarders
from notation_core.builder.packing.function import Wanted
from notation_core.builder.packing.groups import PackOptions
from notation_core.builder.resolution import Resolver
from notation_core.builder.resolution.files import DiskFiles
from notation_core.cli.without_pants.app import sdk_files
from notation_core.cli.without_pants.metadata import DiskMetadata
from notation_core.cli.without_pants.program import load_program
from notation_core.shared.diagnostics import AppError, Diagnostic, has_errors, render
from support.packed import Packing
from support.zips import LAMBDA_FLAGS

CORE = Path(notation_core.__file__).parent
ESBUILD = str(next((CORE / "tools/node_modules/@esbuild").glob("*/bin/esbuild")))
TSC = str(next((CORE / "tools/node_modules/@typescript").glob("*/lib/tsc")))
NOT_CACHEABLE = 75

IMPORTS = (
    'import { lambda } from "@notation/aws/lambda" with { type: "infra" }; '
    'import { orders, audit, large, tier } from "../infra/base" with { type: "infra" };\n'
)
DEFAULTS = {
    "infra/base.ts": """
        import { queue } from "@notation/aws/sqs";
        export const orders = queue({ id: "orders" });
        export const audit = queue({ id: "audit" });
        export const large: boolean = true;
        export const tier: string = "gold";
        """,
    "infra/main.ts": 'import "../runtime/a" with { type: "runtime" };',
}
OUTPUTS = {
    f"infra/base#{queue}.{name}": f"{queue}.{name}"
    for queue in ("orders", "audit")
    for name in ("url", "arn", "id")
}


def write(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        data = text if isinstance(text, bytes) else textwrap.dedent(text).lstrip("\n").encode()
        (root / name).write_bytes(data)


def runtime(text):
    """A runtime module, whose first line imports `lambda` and all of infra/base.ts."""
    return IMPORTS + textwrap.dedent(text).lstrip("\n")


def install(folder, packages, direct=None, dev=()):
    """Puts packages where all that is below `folder` finds them. Gives the app's own two files.

    A package is the text of its index.js, or its files with its package.json as a dictionary. Its
    name may be a place, as in `a/node_modules/b`. By default the app depends on all at the top.
    """
    locked = {}
    for place, files in packages.items():
        files = {"index.js": files} if isinstance(files, str) else files
        name = place.rpartition("node_modules/")[2]
        manifest = {"name": name, "version": "1.0.0", **files.get("package.json", {})}
        write(folder / "node_modules" / place, {**files, "package.json": json.dumps(manifest)})
        locked[f"node_modules/{place}"] = manifest
    if direct is None:
        direct = [name for name in packages if "node_modules" not in name and name not in dev]
    manifest = {
        "dependencies": dict.fromkeys(direct, "1.0.0"),
        "devDependencies": dict.fromkeys(dev, "1.0.0"),
    }
    lock = {"lockfileVersion": 3, "packages": {"": manifest, **locked}}
    return {"package.json": json.dumps(manifest), "package-lock.json": json.dumps(lock)}


def node(*arguments, cwd, **variables):
    environment = {**os.environ, **variables}
    done = subprocess.run(["node", *arguments], cwd=cwd, env=environment, capture_output=True)
    assert done.returncode in (0, NOT_CACHEABLE), done.stderr.decode()
    return done.stdout.decode()


def record_of(mistakes):
    return {"problems": [each.to_json() for each in mistakes], "constructs": [], "handlers": []}


class App:
    def __init__(self, root, files, env=None, bundling=None):
        self.env, self.bundling = env or {}, bundling or esbuild.BundleOptions()
        self.root, self.source = root, root / "source"
        write(self.source, {**DEFAULTS, **files})
        self.conditions = Resolver(DiskFiles(self.source), "").custom_conditions()

    def pack(self, imports, texts, is_production):
        above = (folder for folder in (self.root, *self.root.parents))
        installed = next((each for each in above if (each / "node_modules").is_dir()), self.root)
        strings, computes_names = names_in_strings(texts)
        externals, minify, _, unbundled = self.bundling
        options = PackOptions(externals if is_production else (), self.conditions, minify)
        wanted = Wanted(merged_uses(imports), options, unbundled, tuple(strings), computes_names)
        return Packing(self.source, installed, ESBUILD, wanted, is_production)

    def _matching(self, *globs):
        found = (path for glob in globs for path in self.source.glob(glob) if path.is_file())
        return [path.relative_to(self.source).as_posix() for path in found]

    def _sandbox(self, name, files):
        write(self.root / name, files)
        (self.root / name / esbuild.SDK_FOLDER).symlink_to(CORE / "sdk")
        return self.root / name

    @cached_property
    def program(self):
        tests = self._matching("**/*.test.ts")
        runtime = self._matching("runtime/**/*", "**/*.fn.ts")
        layout = Layout.of(
            "", self._matching("infra/**/*"), runtime, tests, self.bundling.externals, self.env
        )
        metadata = DiskMetadata(DiskFiles(self.source), "", sdk_files(), lambda: TSC)
        return load_program(self.source, layout, ESBUILD, tests, metadata.of)

    @cached_property
    def infra(self):
        return summarise_infra(self.program)

    def unit(self, *roots):
        return make_unit(roots, self.program.sources, self.infra)

    @cached_property
    def compiled(self):
        units = {path: compile_unit(self.unit(path), "") for path in unit_roots(self.program)}
        return compile_app(self.program, units)

    def copy_of(self, path):
        """What evaluation runs of a module that has only one copy."""
        files = self.compiled.evaluated.inputs.files
        [text] = [text for name, text in files if name.startswith(path) and STAND_IN not in name]
        return text.decode()

    @cached_property
    def record(self):
        inputs = self.compiled.evaluated.inputs
        packing = self.pack(inputs.imports, [text for _, text in inputs.files], False)
        if mistakes := packing.packed.mistakes(inputs.imports):
            return record_of(mistakes)
        forwarders = evaluation_forwarders(packing.packed.loaders)
        folder = self._sandbox("evaluation", {**inputs.for_esbuild(), **forwarders})
        arguments = esbuild.evaluation_arguments(inputs.entries)
        done = subprocess.run([ESBUILD, *arguments], cwd=folder, capture_output=True)
        if done.returncode:
            return record_of(compile_errors(inputs, done.stderr))
        folder /= esbuild.OUTPUT_FOLDER
        packing.write_to(folder / esbuild.PACKAGES_AT_PLAN)
        (folder / "manifest.json").write_bytes(manifest(inputs, "", self.env, {}, {}))
        self.printed_at_plan = node(
            esbuild.HARNESS, "manifest.json", "record.json", "offers.json", cwd=folder, **self.env
        )
        return json.loads((folder / "record.json").read_bytes())

    @cached_property
    def diagnostics(self):
        problems = self.record["problems"] if self.compiled.evaluated else []
        located = (self.compiled.at_users_lines(Diagnostic.from_json(each)) for each in problems)
        has_run = self.compiled.evaluated and "variables" in self.record
        lost = lost_variables(self.record, self.compiled) if has_run else ()
        return [*self.compiled.diagnostics, *located, *lost]

    def variable_messages(self, shell):
        """The mistakes with variables, if `shell` has those that are set where Pants runs."""
        found = list(undeclared_variables(self.record, self.compiled, shell))
        for name, function in self.functions.items():
            found += variables_not_given(self.record, name, function.inputs.variables)
        return render(found, {})

    @property
    def messages(self):
        return render(self.diagnostics, {})

    @cached_property
    def settings(self):
        assert not has_errors(self.diagnostics), self.messages
        constructs = self.record["constructs"]
        return {each["id"]: each["settings"] for each in constructs if each["type"] == "aws/lambda"}

    @cached_property
    def functions(self):
        assert not has_errors(self.diagnostics), self.messages
        return {each.id: Function(self, each) for each in declared_functions(self.record)}

    def bundle_together(self, functions):
        """Gives the folder in which esbuild ran."""
        ids = [each.id for each in functions]
        files = {name: text for each in functions for name, text in each.files.items()}
        folder = self._sandbox(f"bundle-{'+'.join(ids)}", {**esbuild.ROOT_FILES, **files})
        arguments = batch.bundle_arguments(ids, self.bundling)
        done = subprocess.run([ESBUILD, *arguments], cwd=folder, capture_output=True)
        assert done.returncode == 0, done.stderr.decode()
        return folder

    def under_test(self, entry, script):
        """Runs `script` under the loader hook, with outputs set and the namespace `module`."""
        compilation, folder = Compilation(self.program, [entry], sdk_files()), self.root / "test"
        write(folder, compilation.inputs())
        subprocess.run([ESBUILD, *compilation.arguments()], cwd=folder, check=True)
        made = folder / esbuild.OUTPUT_FOLDER
        outputs = {f.relative_to(made).as_posix(): f.read_bytes() for f in made.rglob("*.js*")}
        main = f"""
            const outputs = new Map(Object.entries({json.dumps(OUTPUTS)}));
            globalThis[Symbol.for("notation.testOutputs")] = outputs;
            const module = await import("./{entry}");
            {script}
            """
        write(folder, {"table.json": compilation.table(outputs, str(self.source))})
        arguments = ["--import", str(CORE / "sdk/loader/register.mjs"), "--input-type=module"]
        table = str(folder / "table.json")
        return node(*arguments, "-e", main, cwd=self.source, NOTATION_TEST_MODULES=table)


class Function:
    def __init__(self, app, function):
        self.app, self.id, self.declared = app, function.id, function
        self.handlers = [each.name for each in function.handlers]
        unit = app.unit(*roots_of(function.handlers))
        self.inputs = bundle_inputs(function.handlers, unit, "", app.bundling.externals)

    @cached_property
    def packing(self):
        texts = [each.text for each in self.inputs.printed.values()]
        return self.app.pack(self.inputs.imports, texts, True)

    @cached_property
    def files(self):
        if mistakes := self.packing.packed.mistakes(self.inputs.imports):
            raise AppError(*mistakes)
        forwarders = function_forwarders(self.packing.packed.loaders, "")
        files = {**self.inputs.files, **forwarders}
        return {f"{batch.folder_of(self.id)}/{name}": text for name, text in files.items()}

    @cached_property
    def sandbox(self):
        return self.app.bundle_together([self])

    @cached_property
    def folder(self):
        """What its zip would hold."""
        folder = self.sandbox / batch.output_folder_of(self.id)
        self.packing.write_to(folder)
        return folder

    @property
    def text(self):
        return (self.folder / "index.mjs").read_text()

    @property
    def reads(self):
        left = batch.inputs_left((self.sandbox / batch.METAFILE).read_bytes())
        own = batch.folder_of(self.id)
        reads = (read for read, file in self.inputs.reads.items() if f"{own}/{file}" in left)
        return sorted(".".join((read.key.partition("#")[2], *read.path)) for read in reads)

    def call(self, handler="run"):
        """The handler's result. What it printed is then in `printed`."""
        return self.call_each([handler])[0]

    def call_each(self, handlers):
        """In one process, one after the other."""
        matches = {name: {"routeKey": f"GET /{name}", "apiId": "api"} for name in handlers}
        dispatch = {name: {"export": name, "match": match} for name, match in matches.items()}
        events = json.dumps(list(matches.values()))
        script = f"""
            const {{ handler }} = await import("./index.mjs"), results = [];
            for (const event of {events}) results.push(await handler(event, {{}}));
            console.log(JSON.stringify(results));
            """
        variables = {"NOTATION_RUNTIME": json.dumps({"dispatch": dispatch, "outputs": OUTPUTS})}
        flags = () if self.packing.packed.ships_es_modules else LAMBDA_FLAGS
        # Elsewhere, so that it finds no package but its own.
        with tempfile.TemporaryDirectory() as name:
            folder = shutil.copytree(self.folder, Path(name, "code"))
            output = node(*flags, "--input-type=module", "-e", script, cwd=folder, **variables)
        *self.printed, results = output.removesuffix("\n").split("\n")
        return json.loads(results)
