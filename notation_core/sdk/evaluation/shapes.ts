// Describes an infra module's exports, so that the assembler can tell where each read ends.
import type { Shape } from "../messages.d.ts";
import { isRecord, meaningOf } from "./values.ts";

type Members = Record<string, Shape>;

const PLAIN: Shape = { kind: "plain" };
const MAX_DEPTH = 64;

const known = new Map<unknown, Shape>();
const open = new Set<unknown>();

export function shapeOf(value: unknown): Shape {
  if (Object(value) !== value || open.has(value) || open.size >= MAX_DEPTH) return PLAIN;
  if (!known.has(value)) {
    open.add(value);
    known.set(value, describeObject(value as object));
    open.delete(value);
  }
  return known.get(value)!;
}

function describeObject(value: object): Shape {
  const meaning = meaningOf(value);
  if (meaning?.exported) return shapeOf(meaning.exported());
  if (meaning?.isOutput) {
    const encoded = meaning.encode(null);
    return encoded === undefined ? PLAIN : { kind: "output", value: encoded };
  }
  if (meaning?.constructId !== undefined) {
    return { kind: "construct", id: meaning.constructId, members: membersOf(value) };
  }
  if (typeof value === "function") return { kind: "function" };
  const isNamespace = Reflect.get(value, Symbol.toStringTag) === "Module";
  if (!isRecord(value) && !Array.isArray(value) && !isNamespace) return PLAIN;
  const members = membersOf(value);
  // Data with no output in it can never be read, however large it is.
  if (Object.values(members).every(({ kind }) => kind === "plain" || kind === "function")) {
    return PLAIN;
  }
  return { kind: "object", members, ...(Array.isArray(value) && { array: true }) };
}

function membersOf(holder: object): Members {
  return Object.fromEntries(Object.keys(holder).map((name) => [name, memberShape(holder, name)]));
}

function memberShape(holder: object, name: string): Shape {
  try {
    return shapeOf(Reflect.get(holder, name));
  } catch {
    // A getter that throws is no mistake until something reads it.
    return PLAIN;
  }
}
