"""What a file imports and exports."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from notation_core.builder.compiler.parse.access import (
    MEMBERS,
    arguments_of,
    callee_of,
    initial_value,
    literal,
    member_name,
    property_name,
    root_of,
    unwrap,
    wrapped,
)
from notation_core.builder.compiler.parse.main_checks import MainCheck, main_checks
from notation_core.builder.compiler.parse.scopes import Binding, Names
from notation_core.builder.compiler.parse.syntax import Node, Syntax

Form = Literal["import", "export", "dynamic", "require"]

_OWN_FILE = ("__filename", "import.meta.filename", "import.meta.url")


@dataclass(eq=False)
class Request:
    """One place that names another module."""

    specifier: str
    form: Form
    # The specifier's string.
    node: Node
    # The statement, or the call.
    holder: Node
    # The value of its `type` attribute.
    attribute: str = ""
    # Whether it is there only for the other module's effects.
    is_bare: bool = False
    # Whether it lists names, and none but types. The tsconfig says whether it then runs the module.
    is_type_only: bool = False
    bindings: list[Binding] = field(default_factory=list)

    @property
    def is_static(self) -> bool:
        return self.form in ("import", "export")


class Imported(NamedTuple):
    request: Request
    # None for the whole namespace.
    name: str | None


class Export(NamedTuple):
    node: Node
    value: Binding | Imported


@dataclass
class Interface:
    requests: list[Request] = field(default_factory=list)
    imports: dict[Binding, Imported] = field(default_factory=dict)
    exports: dict[str, Export] = field(default_factory=dict)
    stars: list[Request] = field(default_factory=list)
    # The statements that only import or list exports, which are written anew in every output.
    statements: dict[Node, Request | None] = field(default_factory=dict)
    # `import()` calls with a computed, relative specifier.
    unfollowable: list[Node] = field(default_factory=list)
    main_checks: list[MainCheck] = field(default_factory=list)
    is_commonjs: bool = False


def read_interface(syntax: Syntax, names: Names, hidden: dict[int, str]) -> Interface:
    """`hidden` holds the attributes that were masked, by the offset of their specifier."""
    return _Reader(syntax, names, hidden).run()


class _Reader:
    def __init__(self, syntax: Syntax, names: Names, hidden: dict[int, str]) -> None:
        self.syntax, self.names, self.hidden = syntax, names, hidden
        self.found = Interface()

    def run(self) -> Interface:
        statements = self.syntax.root.children
        for statement in statements:
            if statement.kind == "import_statement":
                self._import(statement)
        for statement in statements:
            if statement.kind == "export_statement":
                self._export(statement)
        for calls in self.names.calls.values():
            for call in calls:
                self._call(call)
        self.found.main_checks = main_checks(self.syntax, self.names)
        self.found.requests.sort(key=lambda request: request.node.start)
        is_attributed = any(request.attribute for request in self.found.requests)
        if not is_attributed and all(each.kind != "export_statement" for each in statements):
            # An ES module may have `require.main === module` too.
            checks = {check.node for check in self.found.main_checks}
            used = (node for node in self.names.globals if wrapped(node).parent not in checks)
            globals_used = {self.syntax.of(node) for node in used}
            self.found.is_commonjs = bool(globals_used & {"exports", "module"})
        return self.found

    def _name(self, node: Node) -> str:
        text = literal(self.syntax, node)
        return self.syntax.of(node) if text is None else text

    def _attribute_in(self, options: Node) -> str:
        for entry in options.walk():
            if entry.kind == "pair" and property_name(self.syntax, entry) == "type":
                return literal(self.syntax, entry["value"]) or ""
        return ""

    def _request(self, form: Form, node: Node, holder: Node, options: Node | None) -> Request:
        attribute = self.hidden.get(node.start, "")
        if options and not attribute:
            attribute = self._attribute_in(options)
        request = Request(self._name(node), form, node, holder, attribute)
        self.found.requests.append(request)
        if request.is_static:
            self.found.statements[holder] = request
        return request

    def _import(self, statement: Node) -> None:
        clause, last = statement.children[0], statement.children[-1]
        if clause.kind == "import_require_clause":
            self._request("require", clause["source"], clause, None)
            return
        request = self._request("import", statement["source"], statement, last)
        request.is_bare = clause.kind != "import_clause"
        for node in clause.walk():
            if node.binding:
                is_listed = node.parent.kind == "import_specifier"
                name = self._name(node.parent["name"]) if is_listed else "default"
                is_namespace = node.parent.kind == "namespace_import"
                request.bindings.append(node.binding)
                self.found.imports[node.binding] = Imported(request, None if is_namespace else name)
        request.is_type_only = not request.is_bare and not request.bindings

    def _export(self, statement: Node) -> None:
        source, declaration = statement.get("source"), statement.get("declaration")
        request = self._request("export", source, statement, None) if source else None
        first = statement.children[0]
        if "=" in statement.words:
            self.found.is_commonjs = True
        elif first.kind == "export_clause":
            self.found.statements[statement] = request
            for entry in first.children:
                self._listed_export(entry, request)
            if request:
                request.is_type_only = all("type" in entry.words for entry in first.children)
        elif request and first.kind == "namespace_export":
            name = self._name(first.children[0]) if first.children else "default"
            self.found.exports[name] = Export(first, Imported(request, None))
        elif request:
            self.found.stars.append(request)
        elif declaration:
            for node in declaration.walk(stop_at=frozenset({"statement_block", "class_body"})):
                binding = node.binding
                if binding and binding.is_module_level and node in binding.declarations:
                    name = "default" if "default" in statement.words else binding.name
                    self.found.exports[name] = Export(node, binding)
        else:
            self._default_export(statement, statement["value"])

    def _listed_export(self, entry: Node, request: Request | None) -> None:
        if "type" in entry.words:
            return
        inner, outer = self._name(entry.children[0]), self._name(entry.children[-1])
        value = Imported(request, inner) if request else self.names.module.get(inner)
        if value:
            self.found.exports[outer] = Export(entry, value)
        else:
            self.syntax.type_names.add(outer)

    def _default_export(self, statement: Node, value: Node) -> None:
        is_name = value.kind == "identifier"
        if is_name and value.binding and value.binding.kind == "import":
            self.found.statements[statement] = None
            self.found.exports["default"] = Export(value, value.binding)
        elif is_name and not value.binding and self.syntax.of(value) in self.syntax.type_names:
            self.found.statements[statement] = None
            self.syntax.type_names.add("default")
        else:
            statement.binding = Binding("default", "local", None, True, [statement])
            self.found.exports["default"] = Export(statement, statement.binding)

    def _call(self, call: Node) -> None:
        callee, given = callee_of(call), arguments_of(call)
        if callee.binding:
            is_require = self._is_made_require(callee.binding)
        else:
            is_named = callee.kind == "identifier" and self.syntax.of(callee) == "require"
            is_require = is_named or self._makes_require(callee)
        if not given or not (is_require or callee.kind == "import"):
            return
        specifier = literal(self.syntax, given[0])
        if specifier is not None:
            self._request("require" if is_require else "dynamic", given[0], call, given[-1])
        elif self.syntax.of(given[0])[1:].startswith(("./", "../")):
            self.found.unfollowable.append(call)

    def _is_made_require(self, binding: Binding) -> bool:
        value = initial_value(binding) if binding.kind == "local" else None
        return value is not None and self._makes_require(value)

    def _makes_require(self, call: Node) -> bool:
        """Whether it is `createRequire(import.meta.url)`, which finds what an import here would."""
        if call.kind != "call_expression" or len(arguments_of(call)) != 1:
            return False
        callee = callee_of(call)
        binding = root_of(callee).binding
        imported = self.found.imports.get(binding) if binding else None
        if imported is None or imported.request.specifier not in ("module", "node:module"):
            return False
        name = member_name(self.syntax, callee) if callee.kind in MEMBERS else imported.name
        place = self.syntax.of(unwrap(arguments_of(call)[0]))
        return name == "createRequire" and place in _OWN_FILE
