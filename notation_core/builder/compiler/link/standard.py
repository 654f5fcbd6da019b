"""The names of JavaScript's and Node's own objects and methods, sorted by what they do."""

from __future__ import annotations

from notation_core.builder.compiler.link.heap import Kind


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


OBJECT_METHODS = _words(
    "hasOwnProperty isPrototypeOf propertyIsEnumerable toLocaleString toString valueOf"
)
FUNCTION_METHODS = OBJECT_METHODS | _words("apply bind call")
PROMISE_METHODS = _words("catch finally then")
STRING_METHODS = OBJECT_METHODS | _words(
    """at charAt charCodeAt codePointAt concat endsWith includes indexOf isWellFormed lastIndexOf
    localeCompare match matchAll normalize padEnd padStart repeat replace replaceAll search slice
    split startsWith substr substring toExponential toFixed toLocaleLowerCase toLocaleUpperCase
    toLowerCase toPrecision toUpperCase toWellFormed trim trimEnd trimStart"""
)

# The methods of arrays, sets, maps and iterators.
ADDING = _words("add fill push set splice unshift")
REMOVING = _words("clear delete pop shift splice")
REORDERING = _words("copyWithin reverse sort")
MUTATORS = ADDING | REMOVING | REORDERING
PICKING = _words("at find findLast get pop shift")
COPYING = _words(
    """concat difference drop filter intersection keys slice splice symmetricDifference take toArray
    toReversed toSorted toSpliced union values with"""
)
CALLING_BACK = _words(
    """every filter find findIndex findLast findLastIndex flatMap forEach map reduce reduceRight
    some sort toSorted"""
)
STEPPING = _words("next return throw")
ASKING = _words("has includes indexOf isDisjointFrom isSubsetOf isSupersetOf join lastIndexOf")
COLLECTION_METHODS = (
    (MUTATORS | PICKING | COPYING | CALLING_BACK | STEPPING | ASKING)
    | _words("@@asyncIterator @@iterator entries flat")
    | OBJECT_METHODS
)
DATA_METHODS = COLLECTION_METHODS | STRING_METHODS

# Methods that change neither their object nor their arguments, in any built-in class.
ONLY_READING = (
    (STRING_METHODS | ASKING | PROMISE_METHODS | _words("entries forEach format keys values"))
    | _words("decode encode equals filter find get getAll getTime map toISOString toJSON")
) - MUTATORS
CONNECTING = _words("close connect disconnect end listen open ping query send start")
LOGGING = _words("debug error fatal info log trace verbose warn")

ERRORS = _words(
    "AggregateError Error EvalError RangeError ReferenceError SyntaxError TypeError URIError"
)
# Whatever they are given becomes a string or a number, and so does their result.
CONVERTING = _words(
    """BigInt Boolean Math Number String Symbol atob btoa decodeURI decodeURIComponent encodeURI
    encodeURIComponent escape isFinite isNaN parseFloat parseInt unescape"""
)
TIMERS = _words("queueMicrotask setImmediate setInterval setTimeout")
NETWORK_GLOBALS = _words("EventSource WebSocket fetch")
CONSTANTS = _words("Infinity NaN __dirname __filename")
GLOBALS = (ERRORS | CONVERTING | TIMERS | NETWORK_GLOBALS) | _words(
    """AbortController AbortSignal Array ArrayBuffer Atomics BigInt64Array BigUint64Array Blob
    Buffer DOMException DataView Date Event EventTarget File FinalizationRegistry Float32Array
    Float64Array FormData Function Headers Int16Array Int32Array Int8Array Intl Iterator JSON Map
    Object Promise Proxy ReadableStream Reflect RegExp Request Response Set SharedArrayBuffer
    TextDecoder TextEncoder TransformStream URL URLSearchParams Uint16Array Uint32Array Uint8Array
    Uint8ClampedArray WeakMap WeakRef WeakSet WebAssembly WritableStream clearImmediate
    clearInterval clearTimeout console crypto eval performance process require structuredClone"""
)
REFLECT_READING = _words("get getOwnPropertyDescriptor getPrototypeOf has isExtensible ownKeys")
REFLECT_METHODS = REFLECT_READING | _words(
    "apply construct defineProperty deleteProperty preventExtensions set setPrototypeOf"
)

QUIET_MODULES = _words(
    """async_hooks buffer crypto events module os path perf_hooks querystring
    string_decoder url util zlib"""
)
OUTSIDE_MODULES = _words(
    "child_process cluster dgram dns fs http http2 https net sqlite tls worker_threads"
)
QUIET_PROCESS_METHODS = _words("bigint cwd hrtime memoryUsage uptime")
FILE_READING = (
    "access",
    "createRead",
    "exists",
    "glob",
    "lstat",
    "opendir",
    "read",
    "realpath",
    "stat",
)

_METHODS = {
    Kind.FUNCTION: FUNCTION_METHODS,
    Kind.CLASS: FUNCTION_METHODS,
    Kind.LIST: COLLECTION_METHODS,
    Kind.MAP: COLLECTION_METHODS,
    Kind.GENERATOR: COLLECTION_METHODS,
    Kind.DATA: DATA_METHODS,
    Kind.PROMISE: PROMISE_METHODS,
}


def methods_of(kind: Kind) -> frozenset[str]:
    return _METHODS.get(kind, OBJECT_METHODS)


def is_primitive_member(name: str) -> bool:
    return name in STRING_METHODS or name == "length" or name.isdigit()
