// Mistakes found during evaluation.
import { inspect } from "node:util";
import type { DiagnosticJson as Problem, NoteJson as Note } from "../messages.d.ts";
import { type Site, siteOf, withoutSandbox } from "./sites.ts";

const found = new Map<string, Problem>();
const thrown = new Set<unknown>();

export const problems = (): Problem[] => [...found.values()];

export function report(message: string, site: Site | null, help = "", notes: Note[] = []): void {
  const problem: Problem = { message, site, help, notes, severity: "error" };
  found.set(JSON.stringify(problem), problem);
}

/** A misuse of the SDK after which the user's code cannot go on. */
export class Mistake extends Error {
  readonly help: string;
  /** Set if the place to show is not where it was thrown. */
  readonly site: Site | null;

  constructor(message: string, help: string, site: Site | null = null) {
    super(message);
    this.help = help;
    this.site = site;
  }
}

/** Reports `error` once, though every module that imports its thrower fails with it too. */
export function reportThrown(error: unknown, fallback: Site | null): void {
  if (thrown.has(error)) return;
  thrown.add(error);
  const site = siteOf(error) ?? fallback;
  if (error instanceof Mistake) report(error.message, error.site ?? site, error.help);
  else report(withoutSandbox(describeThrown(error)), site, helpFor(error));
}

export function describeThrown(error: unknown): string {
  if (!(error instanceof Error)) return `evaluation threw ${inspect(error)}`;
  const cause = error.cause instanceof Error ? ` (${error.cause.message})` : "";
  return `${error.name}: ${error.message}${cause}`;
}

function helpFor(error: unknown): string {
  if (!(error instanceof Error)) return "";
  if ("code" in error && error.code === "ENOENT") {
    return (
      "evaluation sees only declared files: add a `file` target for this one to the app's " +
      "`dependencies`. Relative paths start at the app's folder"
    );
  }
  if (error instanceof ReferenceError && error.message.includes("before initialization")) {
    return "if two modules import each other, move what both need into a third module";
  }
  return "";
}

/** A short account of a value that the user passed, for a message. */
export function describe(value: unknown): string {
  if (typeof value === "function") return "a plain function";
  if (typeof value !== "object" || value === null) return inspect(value, { maxStringLength: 40 });
  const tag = Object.prototype.toString.call(value).slice(8, -1);
  return tag === "Object" || tag === "Array" ? `an ${tag.toLowerCase()}` : `a ${tag}`;
}
