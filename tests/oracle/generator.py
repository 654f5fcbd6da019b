"""Makes an app from a seed."""

import random
import re

from oracle import forms
from oracle.model import GeneratedApp, Module, Statement

HOLE = re.compile(r"<(n|r|new|change|body)>")
MAX_DEPTH = 3


def generate(seed):
    return _Generator(seed).app()


class _Scope:
    """What a module's next statement may use."""

    def __init__(self):
        self.numbers, self.records, self.changes, self.handles = [], [], [], []

    def include(self, other):
        for name, found in vars(other).items():
            getattr(self, name).extend(found)


class _Generator:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.count = 0
        self.exported = {}
        self.uses_package = self.random.random() < 0.4

    def app(self):
        modules = []
        for at in range(self.random.randint(1, 3)):
            extension = "cjs" if self.random.random() < 0.2 else "ts"
            modules.append(self.module(f"lib/m{at}.{extension}", modules))
        for at in range(self.random.randint(1, 3)):
            modules.append(self.module(f"runtime/r{at}.ts", modules))
        legacy_decorators, is_tested = self.random.random() < 0.5, self.random.random() < 0.25
        return GeneratedApp(tuple(modules), legacy_decorators, is_tested)

    def module(self, path, earlier):
        self.path, self.scope = path, _Scope()
        self.exported[path] = _Scope()
        imports = {}
        for other in self.random.sample(earlier, len(earlier)):
            chance = 0.3 if other.path.startswith("runtime/") else 0.75
            if (other.is_commonjs or not path.endswith(".cjs")) and self.random.random() < chance:
                style = self.random.choice(
                    ["named", "named", "namespace", "barrel", "star", "bare"]
                )
                imports[other.path] = style
                if style != "bare":
                    self.scope.include(self.exported[other.path])
        statements = self.statements(self.random.randint(3, 8))
        for _ in range(self.random.randint(1, 2) if path.startswith("runtime/") else 0):
            statements += self.function()
            statements += self.statements(self.random.randint(0, 3))
        return Module(path, tuple(statements), imports)

    def pick(self, options):
        """Favours what was declared last, so that statements meet on the same state."""
        usable = [each for each in options if self.uses_package or "kit." not in str(each)]
        if options in (self.scope.numbers, self.scope.records) and self.random.random() < 0.4:
            usable = usable[-3:]
        return self.random.choice(usable)

    def unique(self):
        self.count += 1
        return self.count

    def statements(self, count):
        found = []
        for _ in range(count):
            roll = self.random.random()
            can_wait = self.path.startswith("runtime/") or (
                roll > 0.985 and self.path.endswith(".ts")
            )
            if roll < 0.45 or not self.scope.records:
                found.append(self.thing())
            elif roll > 0.95 and can_wait:
                found.append(Statement(self.filled(self.pick(forms.WAITING))))
            else:
                found.append(Statement(self.filled(self.pick(forms.STATEMENTS))))
        return found

    def thing(self):
        is_javascript = self.path.endswith(".cjs")
        thing = self.pick(
            [each for each in forms.THINGS if not (is_javascript and each.is_typescript)]
        )
        name = f"x{self.unique()}"
        text = self.filled(thing.declaration.replace("@", name)).replace("<at>", "@")
        for scope in (self.scope, self.exported[self.path]):
            for kind in ("numbers", "records", "changes"):
                getattr(scope, kind).extend(
                    each.replace("@", name) for each in getattr(thing, kind)
                )
        self.scope.changes += [each.replace("@", name) for each in thing.own_changes]
        return Statement(text, (name,))

    def function(self):
        """A handler, of a new function or of one that an earlier statement has declared."""
        found = []
        if not self.scope.handles or self.random.random() < 0.75:
            name = f"x{self.unique()}"
            form = self.pick(forms.FUNCTIONS).replace("@", name).replace("<id>", f"f{self.count}")
            for scope in (self.scope, self.exported[self.path]):
                scope.handles.append((name, f"f{self.count}"))
            found = [
                Statement(self.filled(form), (name,)),
                *self.statements(self.random.randint(0, 2)),
            ]
            handle, function = self.scope.handles[-1]
        else:
            handle, function = self.random.choice(self.scope.handles)
        export = f"h{self.unique():03}"
        form = self.pick(forms.HANDLERS).replace("<name>", export).replace("<handle>", handle)
        return [*found, Statement(self.filled(form), handler=(function, export))]

    def filled(self, form, depth=0):
        form = form.replace("<tag>", f"t{self.unique()}")
        return HOLE.sub(lambda hole: self.filling(hole[1], depth + 1), form)

    def filling(self, kind, depth):
        scope, roll, is_shallow = self.scope, self.random.random(), depth < MAX_DEPTH
        if kind == "body":
            return self.filled(self.pick(forms.BODIES))
        if kind == "change":
            is_own = scope.changes and roll < 0.6 and depth < 2 * MAX_DEPTH
            options = scope.changes if is_own else forms.CHANGES[: None if is_shallow else 4]
            return f"({self.filled(self.pick(options), depth)})"
        if kind == "r" and scope.records and depth < 3 * MAX_DEPTH:
            options = forms.ALIASES if is_shallow and roll < 0.3 else scope.records
            return self.filled(self.pick(options), depth)
        if kind in ("new", "r"):
            return self.filled("({ a: <n>, b: <n> })", depth + MAX_DEPTH)
        if scope.numbers and roll < 0.45 and depth < 2 * MAX_DEPTH:
            return self.filled(self.pick(scope.numbers), depth)
        if is_shallow and roll < 0.85:
            return self.filled(self.pick(forms.NUMBERS), depth)
        return str(self.random.randint(1, 9))
