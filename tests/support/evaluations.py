"""Apps as the SDK records them, built into an output folder with no Node or Pants."""

import json
import textwrap

from notation_core.cloud.assembly.assemble import assemble
from notation_core.cloud.assembly.format import load_assembly
from notation_core.cloud.deploy import Deployment
from notation_core.cloud.model.environment import Environment
from notation_core.cloud.state import open_store
from notation_core.shared.diagnostics import Diagnostic, render

_PRELUDE = "from notation_core.api import *; from support.fake_cloud import *\n"


def output(construct, name):
    return {"$output": {"construct": construct, "name": name}}


def declared(type, id, **settings):
    return {"type": type, "id": id, "settings": settings, "phase": "infra"}


def store(id, **settings):
    return declared("fake/store", id, **settings)


def link(id, parent, **settings):
    return declared("fake/link", id, parent=output(parent, "url"), **settings)


def output_shape(value):
    return {"kind": "output", "value": value}


def construct_shape(id, *names):
    members = {name: output_shape(output(id, name)) for name in names}
    return {"kind": "construct", "id": id, "members": {**members, "grant": {"kind": "function"}}}


class Project:
    """The nth construct is on line n of app.ts."""

    def __init__(self, root):
        self.root = root
        self.folder = root / "dist"
        self.state = root / ".notation" / "state.db"
        self.app_dir = "app"
        self.name = "app"
        self.events = []
        self.waits = []
        (self.folder / "extension").mkdir(parents=True)
        self.extend()

    def extend(self, arguments="", code=""):
        """Write ops.py. `code` starts on its second line."""
        text = textwrap.dedent(code).removeprefix("\n")
        extension = f"extension = Extension(providers=[provider], {arguments})\n"
        (self.folder / "extension/ops.py").write_text(f"{_PRELUDE}{text}\n{extension}")

    def assemble(self, *constructs, exports=None, reads=None, **evaluation):
        placed = [
            {"site": {"path": "app.ts", "line": line, "column": 1}, **construct}
            for line, construct in enumerate(constructs, 1)
        ]
        evaluation = {"complete": True, "handlers": [], "problems": [], **evaluation}
        request = {
            "stack": "shop",
            "app_dir": self.app_dir,
            "name": self.name,
            "extension": "ops",
            "reads": reads or {},
            "evaluation": {**evaluation, "constructs": placed, "exports": exports or {}},
        }
        return json.loads(json.dumps(assemble(request, self.folder)))

    def report(self, *constructs, **rest):
        result = self.assemble(*constructs, **rest)
        assert result["assembly"] is None
        return render(map(Diagnostic.from_json, result["diagnostics"]), {})

    def build(self, *constructs, **rest):
        result = self.assemble(*constructs, **rest)
        assert result["assembly"], result["diagnostics"]
        (self.folder / "assembly.json").write_text(json.dumps(result["assembly"]))
        return self

    def deployment(self, env="dev", **options):
        options = {"sleep": self.waits.append, "on_event": self.events.append, **options}
        return Deployment(
            load_assembly(self.folder), open_store(self.state), Environment(env), **options
        )

    def plan(self, **options):
        """The changes that are not noop, by ID."""
        changes = self.deployment(**options).plan().changes
        return {change.id: change for change in changes if change.action != "noop"}

    def actions(self, **options):
        return {id: change.action for id, change in self.plan(**options).items()}

    def deploy(self, allow_data_loss=False, **options):
        result = self.deployment(**options).deploy(allow_data_loss=allow_data_loss)
        assert result.ok, result.failed
        return self

    def values(self, id):
        return self.deployment().records()[id].values
