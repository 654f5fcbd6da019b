"""The forms that generated code takes.

All state comes down to numbers and records, which are `{ a, b }`. In a form, `@` is the name that
it declares, `<n>` any number, `<r>` any record, `<new>` a fresh record and `<tag>` a unique word.
"""

from typing import NamedTuple


class Thing(NamedTuple):
    declaration: str
    numbers: tuple = ()
    records: tuple = ()
    # Expressions that change something.
    changes: tuple = ()
    # Those that only the declaring module may make.
    own_changes: tuple = ()
    is_typescript: bool = False


THINGS = [
    Thing("const @ = <n>", ("@",)),
    Thing("let @ = <n>", ("@",), own_changes=("@ += <n>", "@++", "[@] = [<n>]", "({ a: @ } = <r>)", "(() => { @ = <n>; })()")),
    Thing("let @ = <r>", records=("@",), own_changes=("@ = <r>", "@ = <new>", "@ &&= <r>")),
    Thing("const @ = <new>", records=("@",)),
    Thing("const @ = <new>", records=("@",)),
    Thing("const @ = <r>", records=("@",)),
    Thing("const @ = { ...<r> }", records=("@",)),
    Thing("const { b: @ } = <r>", ("@",)),
    Thing("const { c: _<tag> = 1, ...@ } = <r>", records=("@",)),
    Thing("const @ = structuredClone({ a: <n>, b: <n> })", records=("@",)),
    Thing("const @ = JSON.parse('{ \"inner\": { \"a\": 1, \"b\": 2 } }')", records=("@.inner",), changes=("@.inner = <r>",)),
    Thing("const @ = Object.create(<r>)", ("@.a", "@.b"), changes=("@.a = <n>", "delete @.a")),
    Thing("const @ = { inner: <r>, other: <new>, n: <n> }", ("@.n", "Object.keys(@).length"), ("@.inner", "@.other"), ("@.inner = <r>", "@.extra = 1", "Object.assign(@, { other: <r> })")),
    Thing("const @ = { n: <n>, noisy: (console.log('soft <tag>'), 1) }", ("@.n", "@.noisy")),
    Thing("const @ = [<n>]", ("@.length", "@.at(-1)", "@[0]", "Math.max(...@)", "@.reduce((x, y) => x + y, 0)", "@.join('').length"), changes=("@.push(<n>)", "@.unshift(<n>)", "@[0] = <n>", "@.reverse()", "@.sort((x, y) => x - y)", "Array.prototype.push.call(@, <n>)", "@.push.bind(@)(<n>)", "@['pu' + 'sh'](<n>)")),
    Thing("const @ = [<r>, <new>]", ("@.length",), ("@[0]", "@.at(-1)", "@.slice()[1]", "[...@][0]", "@.find((each) => each)"), ("@.push(<r>)", "@.forEach((each) => { each.a += 1; })", "@.map((each) => each.b++)", "@.reverse()", "@.splice(0, 1, <r>)")),
    Thing("const @ = new Map([['k', <r>]])", ("@.size",), ("@.get('k')", "[...@.values()][0]", "[...@][0][1]"), ("@.set('k', <r>)", "@.set('<tag>', <new>)", "@.forEach((each) => each.a++)")),
    Thing("const @ = new Set()", ("@.size",), changes=("@.add(<n>)", "@.add(<r>).add(1)", "@.clear()")),
    Thing("const @ = new URL('https://a.test/')", ("@.href.length",), changes=("@.searchParams.append('k', <n>)", "@.pathname += 'p'")),
    Thing("const @ = new Uint8Array(2)", ("@[0]",), changes=("@[0] = <n>", "@.fill(<n>)")),
    Thing("function @(x) { return x + <n>; }", ("@(<n>)",)),
    Thing("function @(x) { return x; }", records=("@(<r>)",)),
    Thing("function @() { <change>; }", changes=("@()", "[1].forEach(@)", "@.call(null)", "new @()")),
    Thing("function @() { console.log('hard <tag>'); <change>; }", changes=("@()",)),
    Thing("const @ = (target, n) => { target.a = n; }", changes=("@(<r>, <n>)", "@.apply(null, [<r>, <n>])", "@.bind(null, <r>)(<n>)", "[<r>].forEach(@)", "Reflect.apply(@, null, [<r>, <n>])")),
    Thing("function @({ target }, ...rest) { target.b = rest[0]; }", changes=("@({ target: <r> }, <n>)",)),
    Thing("function @() { arguments[0].b += 1; }", changes=("@(<r>)",)),
    Thing("function @(n) { this.a = n; }", changes=("@.call(<r>, <n>)",)),
    Thing("function @(target, depth) { if (depth) @(target, depth - 1); else target.a++; }", changes=("@(<r>, 2)",)),
    Thing("const @ = (() => { let n = <n>; return { read: () => n, bump() { n += 1; } }; })()", ("@.read()",), changes=("@.bump()", "(0, @.bump)()")),
    Thing("const @ = (() => { let made; return () => (made ??= { a: 1, b: 2 }); })()", records=("@()",)),
    Thing("const @ = { held: <r>, get a() { return this.held.a; }, set a(n) { this.held.a = n; } }", ("@.a", "({ ...@ }).a", "JSON.stringify({ x: @.a }).length"), ("@.held",), ("@.a = <n>", "Object.assign(@, { a: <n> })")),
    Thing("const @ = { get now() { <change>; return 1; } }", changes=("@.now", "({ ...@ })", "JSON.stringify(@)", "Object.values(@)")),
    Thing("const @ = { n: 0, valueOf() { return this.n; }, toString() { return String(++this.n); } }", ("(@ + 0)",), changes=("`${@}`", "String(@)")),
    Thing("const @ = { n: <n>, bump() { this.n++; return this; }, read() { return this.n; } }", ("@.n", "@.read()"), changes=("@.bump()", "@.bump().bump()", "@['bump']()")),
    Thing("const @ = { target: <r>, *[Symbol.iterator]() { yield this.target; } }", records=("[...@][0]", "Array.from(@)[0]")),
    Thing("const @ = (function* () { for (;;) { <change>; yield 1; } })()", changes=("@.next()",)),
    Thing("const @ = { hooks: [], on(hook) { this.hooks.push(hook); }, fire() { for (const hook of this.hooks.splice(0)) hook(); } }", ("@.hooks.length",), changes=("@.on(() => { <change>; })", "@.fire()")),
    Thing("const @ = { all: {}, add(name, value) { this.all[name] = value; return value; } }", ("Object.keys(@.all).length",), changes=("@.add('<tag>', <r>)", "Object.values(@.all).forEach((each) => each.a++)")),
    Thing("class @ { static n = <n>; static held = <r>; static bump() { this.n++; } static { <change>; } }", ("@.n", "@.name.length"), ("@.held",), ("@.bump()", "@.n = <n>")),
    Thing("class @ { static #one; static get() { return (@.#one ??= new @()); } a = 1; b = 2; }", records=("@.get()",)),
    Thing("class @ { static count = 0; constructor(target) { target.a++; new.target.count++; } }", ("@.count",), changes=("new @(<r>)", "new (class extends @ {})(<r>)", "Reflect.construct(@, [<r>])")),
    Thing("const @ = new (class { #held = <r>; get held() { return this.#held; } with(n) { this.#held.b = n; return this; } })()", records=("@.held",), changes=("@.with(<n>)", "@.with(1).with(<n>)")),
    Thing("const @ = new (class extends (class { n = 1; bump() { this.n++; } }) { bump() { super.bump(); <change>; } })()", ("@.n",), changes=("@.bump()",)),
    Thing("const @ = new (class extends Map { put(n) { this.set(n, n); } })()", ("@.size",), changes=("@.put(<n>)", "@.set('k', 1)")),
    Thing("const @ = new Proxy(<r>, { set(target, key, value) { target[key] = value + 1; return true; } })", ("@.a",), changes=("@.a = <n>",)),
    Thing("const @ = new Proxy({ held: <r> }, { get: (target, key) => target.held[key] })", ("@.a", "@.b")),
    Thing("const @ = Object.defineProperty({}, 'n', { get: () => <r>.a })", ("@.n",)),
    Thing("const @ = (() => { console.log('soft <tag>'); return <n>; })()", ("@",)),
    Thing("const @ = (<change>, <n>)", ("@",)),
    Thing("const @ = ((target) => { target.a += 1; return target; })(<r>)", records=("@",)),
    Thing("const @ = 'g<tag>'", ("(globalThis[@] ?? 0)",), changes=("globalThis[@] = <n>",)),
    Thing("const @ = 0", ("(globalThis.shared ?? @)", "Number(process.env.SHARED ?? @)"), changes=("globalThis.shared = <n>", "process.env.SHARED = String(<n>)", "process.env.SHARED ??= '4'")),
    Thing("const @ = kit.store()", ("@.read()",), changes=("@.write(<n>)",)),
    Thing("const @ = kit.box(<r>)", records=("@.open()",), changes=("@.bump()",)),
    Thing("const @ = kit.register(<n>)", ("@", "kit.total()"), changes=("kit.register(<n>)",)),
    Thing("enum @ { A = <n>, B = A + 1 }", ("@.B",), is_typescript=True),
    Thing("namespace @ { export let n = <n>; export const held = <r>; export function bump() { n++; } }", ("@.n",), ("@.held",), ("@.bump()", "@.n = <n>"), is_typescript=True),
    Thing("const @ = new (class { constructor(public held: any) {} })(<r>)", records=("@.held",), is_typescript=True),
    Thing("const d<tag> = (_: any, _more?: any) => { <change>; }; <at>d<tag> class @ { static n = <n>; }", ("@.n",), is_typescript=True),
    Thing("const d<tag> = () => (..._: any[]) => { <change>; }; class @ { <at>d<tag>() method() { return 1; } }", ("new @().method()",), is_typescript=True),
    Thing("const d<tag> = (target: any, _?: any): any => class extends target { static n = <n>; }; <at>d<tag> class @ { static n = 0; }", ("@.n",), is_typescript=True),
]  # fmt: skip

NUMBERS = [
    "<r>.a", "<r>.b", "<r>.a", "<r>['b']", "((<n> + <n>) % 97)", "(<n> > 3 ? <n> : <n>)", "[<n>, <n>][1]",
    "(({ a }) => a)(<r>)", "<r>[['a', 'b'][<n> % 2]]", "JSON.stringify(<r>).length", "Object.values(<r>).length",
]  # fmt: skip

# Other ways to the same record.
ALIASES = [
    "(<n> % 2 ? <r> : <r>)", "(null ?? <r>)", "[<r>][0]", "({ k: <r> }).k", "((x) => x)(<r>)", "(() => <r>)()",
    "((x = <r>) => x)()", "((...all) => all[1])(0, <r>)", "(({ k }) => k)({ k: <r> })", "(([x]) => x)([<r>])",
    "Object.values({ k: <r> })[0]", "Object.entries({ k: <r> })[0][1]", "Object.fromEntries([['k', <r>]]).k",
    "Object.assign({}, { k: <r> }).k", "({ ...{ k: <r> } }).k", "Reflect.get({ k: <r> }, 'k')", "[[<r>]].flat()[0]",
    "[0].map(() => <r>)[0]", "[0].reduce((x) => x, <r>)", "[].concat(<r>)[0]", "[<r>].filter(Boolean).pop()",
    "new Set([<r>]).values().next().value", "(function* () { yield <r>; })().next().value", "((_, x) => x)`${<r>}`",
    "(function () { return this; }).call(<r>)", "({ get k() { return <r>; } }).k", "<r>.valueOf()",
    "(() => { try { throw <r>; } catch (caught) { return caught; } })()", "new Error('', { cause: <r> }).cause",
    "Object.getPrototypeOf(Object.create(<r>))", "kit.same(<r>)", "new WeakRef(<r>).deref()",
]  # fmt: skip

CHANGES = [
    "<r>.a = <n>", "<r>.b += 1", "<r>.a++", "<r>.b = <n>", "<r>[['a', 'b'][<n> % 2]] = <n>", "[<r>.a] = [<n>]",
    "Object.assign(<r>, { b: <n> })", "Reflect.set(<r>, 'a', <n>)", "Object.defineProperty(<r>, 'b', { value: <n> })",
    "kit.merge(<r>, { a: <n> })", "kit.each([<r>], (each) => { each.b += 2; })", "'s'.replace(/s/, () => (<change>, ''))",
]  # fmt: skip

STATEMENTS = [
    "<change>", "<change>", "<change>", "<change>", "<change>", "<change>",
    "if (<n> % 2) { <change>; } else { <change>; }",
    "if (<n> % 2) { <change>; console.log('hard <tag>', <n>); }",
    "for (let i = 0; i < 3; i++) { if (<n> % 3 === i) break; <change>; }",
    "for (const each of [<r>, <r>]) { if (each.a % 2) continue; each.b += 1; }",
    "for (const key in <r>) { <change>; }",
    "switch (<n> % 2) { case 0: <change>; break; default: <change>; }",
    "try { if (<n> % 2) JSON.parse('{'); <change>; } catch { <change>; }",
    "[1, 2].forEach((step) => { <r>.a += step; console.log('hard <tag>'); })",
    "{ const local = <r>; local.a += 1; }",
    "<n> % 2 && (<change>)",
    "const n<tag> = <n>; console.log('effect <tag>', n<tag>)",
    "const r<tag> = <r>; console.log('effect <tag>', r<tag>.a, JSON.stringify(r<tag>))",
    "console.log('hard <tag>', <n>)",
]  # fmt: skip

WAITING = [
    "await Promise.resolve(<r>).then((each) => { each.a += 1; })",
    "await (async () => { await 0; <change>; })()",
    "(await Promise.all([<r>]))[0].b += 1",
    "await new Promise((done) => setTimeout(() => { <change>; done(); }))",
    "Promise.resolve().then(() => { <change>; }); await new Promise((done) => setTimeout(done))",
    "await kit.later(async () => { <change>; })",
    "await new Promise((done) => setTimeout(done))",
]

# Each declares the function `<id>`, and binds its handle to `@`.
FUNCTIONS = [
    "const @ = lambda({ id: '<id>', timeout: <n>, memory: <n> }).handle",
    "const { handle: @ } = lambda({ id: '<id>', timeout: <n>, environment: { ...<r> } })",
    "const { handle: @ } = lambda({ id: '<id>', environment: <r>, grants: [orders.grant(['SendMessage'])] })",
    "const s<tag> = { id: '<id>', timeout: <n>, environment: <r> }; <change>; const @ = lambda(s<tag>).handle",
    "const make<tag> = (id, more) => lambda({ id, ...more }); const @ = make<tag>('<id>', { timeout: <n>, memory: <n> }).handle",
    "function make<tag>({ id, limit }) { let memory = 1; if (large) memory = limit.a; <change>; return lambda({ id, memory }); } const @ = make<tag>({ id: '<id>', limit: <r> }).handle",
    "class B<tag> { s = {}; with(n) { this.s.timeout = n; return this; } done() { return lambda({ id: '<id>', ...this.s }); } } const b<tag> = new B<tag>(); b<tag>.with(<n>); const @ = b<tag>.done().handle",
    "const @ = (<n> % 2 ? lambda({ id: '<id>', timeout: <n> }) : lambda({ id: '<id>', memory: <n> })).handle",
    "function pick<tag>() { if (<n> % 2) { <change>; return lambda({ id: '<id>', timeout: 1 }); } return lambda({ id: '<id>', timeout: <n> }); } const @ = pick<tag>().handle",
    "const app<tag> = { start(id) { this.fn = lambda({ id, timeout: <n> }); } }; app<tag>.start('<id>'); const @ = app<tag>.fn.handle",
    "const [@] = ['<id>'].map((id) => lambda({ id, timeout: <n> }).handle)",
]

# Each exports `<name>`, a handler made with `<handle>`.
HANDLERS = [
    "export const <name> = <handle>.apiRequest(<body>)",
    "export const <name> = <handle>.apiRequest(<body>)",
    "const body<tag> = <body>; export const <name> = <handle>.apiRequest(body<tag>)",
    "const wrap<tag> = (next) => <handle>.apiRequest(async () => next()); export const <name> = wrap<tag>(<body>)",
    "function route<tag>(on, next) { <change>; return on.apiRequest(next); } export const <name> = route<tag>(<handle>, <body>)",
    "export const <name> = <handle>.apiRequest(kit.wrap(<body>))",
    "const all<tag> = { run: <handle>.apiRequest(<body>) }; export const <name> = all<tag>.run",
]
BODIES = [
    "async () => (console.log('handler <tag>'), [<n>, <n>, <n>])",
    "async () => { console.log('handler <tag>'); <change>; return [<n>, JSON.stringify(<r>), orders.url]; }",
]

# A package that the compiler knows nothing about.
KIT = """
let total = 0;
exports.same = (value) => value;
exports.merge = (target, more) => Object.assign(target, more);
exports.each = (items, visit) => items.forEach(visit);
exports.later = async (action) => { await 0; await action(); };
exports.wrap = (body) => async () => body();
exports.register = (n) => (total = (total + n) % 97);
exports.total = () => total;
exports.store = () => { let n = 0; return { read: () => n, write(value) { n = value; } }; };
exports.box = (held) => ({ open: () => held, bump() { held.a += 1; } });
"""
