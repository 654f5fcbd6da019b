// Finds the user's own line in a stack trace, through the source maps beside compiled modules.
import { existsSync, readFileSync } from "node:fs";
import { SourceMap } from "node:module";
import path from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import type { SiteJson } from "../messages.d.ts";

export type Site = SiteJson;

// An ES module's frame has a URL, and that of CommonJS a path.
const FRAME = /^\s+at (?:async |.*? \()?((?:file:\/\/)?\/.+):(\d+):(\d+)\)?$/gm;
// Node puts a failed import's place above the message: the URL and line, the text, then carets.
const FAILED_IMPORT = /^(file:\/\/.+):(\d+)\n.*\n(\s*)\^/;

let root = process.cwd();
let userFiles: ReadonlySet<string> = new Set();
const maps = new Map<string, SourceMap | undefined>();

export function trackSites(sandbox: string, sources: readonly string[]): void {
  root = sandbox;
  userFiles = new Set(sources);
  Error.stackTraceLimit = 64;
}

export const callSite = (): Site | null => siteOf(new Error());

/** The innermost place in a user's file that `error` passed through. */
export function siteOf(error: unknown): Site | null {
  const stack = error instanceof Error ? String(error.stack) : "";
  const failed = FAILED_IMPORT.exec(stack);
  const imported = failed && original(failed[1]!, Number(failed[2]), failed[3]!.length + 1);
  if (imported) return imported;
  for (const [, url, line, column] of stack.matchAll(FRAME)) {
    const site = original(url!, Number(line), Number(column));
    if (site) return site;
  }
  return null;
}

/** Where the code that called the caller of this is, and whether that is the user's own code. */
export function callerSite(callee: Function): { site: Site | null; isOwn: boolean } {
  const trace = new Error();
  Error.captureStackTrace(trace, callee);
  const [first] = String(trace.stack).matchAll(FRAME);
  const isOwn = first !== undefined && original(first[1]!, Number(first[2]), Number(first[3]));
  return { site: siteOf(trace), isOwn: Boolean(isOwn) };
}

function original(url: string, line: number, column: number): Site | null {
  if (!url.startsWith("file:")) return null;
  const file = fileURLToPath(url);
  if (!maps.has(file)) maps.set(file, loadMap(`${file}.map`));
  const entry = maps.get(file)?.findEntry(line - 1, column - 1);
  if (!entry || !("originalSource" in entry)) return null;
  const source = fileURLToPath(new URL(entry.originalSource, url));
  // A leading "../" is left when esbuild wrote to a folder that is not part of the sandbox's paths.
  const fromRoot = path.relative(root, source).replace(/^(\.\.\/)+/, "");
  if (!userFiles.has(fromRoot)) return null;
  return { path: fromRoot, line: entry.originalLine + 1, column: entry.originalColumn + 1 };
}

function loadMap(file: string): SourceMap | undefined {
  return existsSync(file) ? new SourceMap(JSON.parse(readFileSync(file, "utf8"))) : undefined;
}

/** `text` with paths as the user knows them: from the repository's root, and not compiled. */
export function withoutSandbox(text: string): string {
  return text
    .replaceAll(`${pathToFileURL(root).href}/`, "")
    .replaceAll(`${root}/`, "")
    .replaceAll(root, ".")
    .replace(/(\.(?:[cm]?[jt]sx?|json))(\.[0-9a-f]{12})?\.mjs\b(\?run=\d+)?/g, "$1");
}
