"""What the analysis knows of a running program: its values, where they are kept, and who uses them.

Everything here only grows. A cell holds each value that it may ever have, in any order of events,
so what is absent from it is proven absent.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import Enum, IntEnum, auto
from itertools import chain
from typing import NamedTuple, Union

from notation_core.builder.compiler.link.known_packages import Traits
from notation_core.builder.compiler.parse.module import Module
from notation_core.builder.compiler.parse.scopes import Binding
from notation_core.builder.compiler.parse.syntax import Node


class Atom(Enum):
    PRIMITIVE = "a string, a number or the like; null and undefined are no value at all"
    LAMBDA = "lambda"
    HANDLE = "lambda(...).handle"
    MAKER = "handle.apiRequest, or another kind"


class Kind(Enum):
    PLAIN = auto()
    FUNCTION = auto()
    CLASS = auto()
    # These keep their content in `items`.
    LIST = auto()
    MAP = auto()
    PROMISE = auto()
    GENERATOR = auto()
    # JSON and the like: it stands for everything inside it too.
    DATA = auto()
    HANDLER = auto()
    # What `lambda()` gives, and what any other function of infra does.
    DECLARED = auto()
    FROM_INFRA = auto()


class Effect(Enum):
    # The world can tell that it ran, as with a log line, a timer or an unknown package.
    LOUD = auto()
    # It is known to use a file, a process or the network.
    OUTSIDE = auto()
    THROWS = auto()
    AWAITS = auto()
    # It calls `lambda()`, another function of infra, or `handle`.
    DECLARES = auto()
    CALLS_INFRA = auto()
    # It uses more of a declared function than its `handle`.
    PLAN_ONLY = auto()


class Certainty(IntEnum):
    # A package was given the object, and might change it.
    GUESSED = 0
    # The app's own code writes to one of several objects, or under a computed name.
    ALIASED = 1
    EXACT = 2


class Timing(Enum):
    """When a call's code runs."""

    NOW = auto()
    # Perhaps after its statement has ended.
    LATER = auto()
    # Only while settings are computed.
    AT_PLAN = auto()


class Place(NamedTuple):
    frame: Frame
    node: Node


@dataclass(eq=False)
class Task:
    """Runs again whenever a cell that it looked at gains a value."""

    run: Callable[[], None]
    is_queued: bool = False


class Cell:
    """One thing that code can read and write, such as a variable or a member."""

    __slots__ = ("home", "implies", "node", "readers", "values", "writes")

    def __init__(self, home: Frame | None, node: Node | None = None) -> None:
        # The frame that made it, and where. None for what the whole process shares.
        self.home = home
        self.node = node
        # Dictionaries serve as ordered sets, so that every run of the analysis is the same.
        self.values: dict[Value, None] = {}
        self.readers: dict[Task, None] = {}
        self.writes: dict[Place, Certainty] = {}
        # Whoever needs this cell needs these too.
        self.implies: dict[Cell, None] = {}


class Variable(Cell):
    """Unlike an object's member, it belongs to one run of its frame, and no other reaches it."""

    __slots__ = ()


class Frame:
    """The runs of a module or a function that the analysis does not tell apart."""

    def __init__(self, module: Module, function: Node | None, parent: Frame | None) -> None:
        self.module = module
        # The function whose code this is. None at the top level.
        self.function = function
        # Where its free variables are.
        self.parent = parent
        self.callee: Obj | None = None
        # The top-level call that it runs under, and that call's module. None if there are several.
        self.root: Node | None = None
        self.origin: Module | None = None
        # Whether it is the top level of a module, or stands for code that is not the app's.
        self.is_module = False
        self.is_synthetic = False
        # The region that it reads, or whose functions it calls, if that is what it stands for.
        self.region: Region | None = None
        # Whether it runs within the arguments of `handle.apiRequest` or the like.
        self.is_making = False

        self.variables: dict[Binding, Cell] = {}
        self.arguments: list[Cell] = []
        # Arguments whose position is unknown.
        self.rest = Cell(self)
        self.this = Cell(self)
        self.result = Cell(self)
        self.objects: dict[tuple[Node, str], Obj] = {}

        self.reads: dict[tuple[Node, Cell], None] = {}
        self.writes: dict[tuple[Node, Cell], None] = {}
        self.calls: dict[tuple[Node, Frame], Timing] = {}
        self.callers: list[Place] = []

    def variable(self, binding: Binding) -> Cell:
        home = self
        while home.parent and not home.declares(binding):
            home = home.parent
        if binding not in home.variables:
            home.variables[binding] = Variable(home, binding.declarations[0])
        return home.variables[binding]

    def declares(self, binding: Binding) -> bool:
        # The static part of a class has a frame too, for its own `this`, but no variables.
        return self.callee is not None and self.function is binding.owner

    def with_this(self) -> Frame:
        """The frame that says what `this` is."""
        frame = self
        while frame.parent and frame.callee and frame.callee.is_arrow:
            frame = frame.parent
        return frame


class Code(NamedTuple):
    """A function or a class, and the frame that its free variables are in."""

    node: Node
    frame: Frame


class Obj:
    """Every object that one expression makes in one frame."""

    def __init__(self, kind: Kind, home: Frame | None, node: Node | None = None) -> None:
        self.kind = kind
        self.home = home
        self.node = node
        self.slots: dict[str, Cell] = {}
        # The slots that have been written, and those of them that it has from the start.
        self.names: dict[str, None] = {}
        self.fixed: set[str] = set()
        # What was written under a computed name.
        self.computed = Cell(home, node)
        self.items = Cell(home, node)
        # All of the above, for code that may see any of them.
        self.whole = Cell(home)
        self.whole.implies = {self.computed: None, self.items: None}
        self.prototype = Cell(home)
        self.setters: list[tuple[str | None, Obj]] = []
        # It only tells when the object gains a setter, or turns out to be `lambda()`'s result.
        self.shape = Cell(home)
        self.code: Code | None = None
        # For a method, the object that `super` starts from.
        self.holder: Obj | None = None
        # For a class, its constructor and the initialisers of its fields.
        self.constructor: Obj | None = None
        self.fields: list[tuple[str | None, Obj]] = []

    def slot(self, name: str) -> Cell:
        if name not in self.slots:
            self.slots[name] = Cell(self.home, self.node)
            self.whole.implies[self.slots[name]] = None
        return self.slots[name]

    @property
    def is_arrow(self) -> bool:
        return self.code is not None and self.code.node.kind == "arrow_function"

    @property
    def is_async(self) -> bool:
        return self.code is not None and "async" in self.code.node.words


class Region:
    """State that the analysis cannot see into, with all that the app has handed to it."""

    def __init__(
        self, traits: Traits, home: Frame | None, looks: Frame, calls: Frame, node: Node
    ) -> None:
        self.traits = traits
        # Where it was first met.
        self.node = node
        self.state = Cell(home, node)
        self.held = Cell(home)
        # A write to this may be a write to anything held, and put `injected` there.
        self.reach = Cell(home, node)
        self.injected = Cell(home)
        # One frame reads all that is held, and one calls the functions among it.
        self.looks = looks
        self.calls = calls
        # It has a value once loading waits for something of this region.
        self.awaited = Cell(home)
        # For a Proxy, the object with its traps.
        self.traps = Cell(home)

    @property
    def holds_declared(self) -> bool:
        """Whether it may give back a handler, or the result of `lambda()`."""
        kinds = (Kind.DECLARED, Kind.HANDLER)
        return any(isinstance(each, Obj) and each.kind in kinds for each in self.held.values)


@dataclass(frozen=True)
class Foreign:
    """Anything of a region's own, or anything that it holds."""

    region: Region
    # For a package's export, the last name taken. None for what a call gave.
    export: str | None = None
    # The last member taken.
    member: str = ""
    # Whether it runs the app's code when a member is only read or written.
    is_proxy: bool = False


@dataclass(frozen=True)
class Builtin:
    """A standard global or a module of Node, as `owner`, or a member of one."""

    owner: str
    name: str = ""
    on_prototype: bool = False


@dataclass(frozen=True)
class Method:
    """A method of strings, arrays, functions or the like, which acts on its `this`."""

    name: str


@dataclass(frozen=True)
class Infra:
    """Anything that comes from infra. `member` is the last one taken."""

    member: str = ""
    # Whether it is the namespace that exports `lambda`.
    has_lambda: bool = False


@dataclass(frozen=True)
class Namespace:
    path: str


@dataclass(frozen=True)
class Accessor:
    function: Obj
    is_getter: bool


@dataclass(eq=False)
class Bound:
    """The result of `bind`."""

    target: Cell
    this: Cell
    arguments: list[Cell]
    rest: Cell


@dataclass(frozen=True)
class Settle:
    """The `resolve` of a promise."""

    promise: Obj


@dataclass(frozen=True)
class Wrapped:
    """A handler's body inside a package's middleware."""

    body: Obj


Value = Union[
    Atom, Obj, Foreign, Builtin, Method, Infra, Namespace, Accessor, Bound, Settle, Wrapped
]
Values = tuple[Value, ...]

NOTHING: Values = ()
PRIMITIVE: Values = (Atom.PRIMITIVE,)


def join(*several: Values) -> Values:
    if len(several) == 1:
        return several[0]
    return tuple(dict.fromkeys(chain.from_iterable(several)))


class Arguments(NamedTuple):
    listed: Sequence[Values] = ()
    # What comes at or after a spread.
    rest: Values = NOTHING
    # The expression of each listed one, if they are a call's own.
    nodes: Sequence[Node] = ()

    def at(self, position: int) -> Values:
        return self.listed[position] if position < len(self.listed) else self.rest

    def after(self, count: int) -> Arguments:
        return Arguments(self.listed[count:], self.rest)

    @property
    def all(self) -> Values:
        return join(*self.listed, self.rest)


@dataclass(frozen=True)
class Call:
    at: Place
    this: Values = NOTHING
    arguments: Arguments = Arguments()  # noqa: RUF009
    is_new: bool = False
    is_awaited: bool = False
    # Whether nothing takes its result.
    is_discarded: bool = False
    is_deferred: bool = False
