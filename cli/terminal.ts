/** Data to standard output, messages to standard error. A site's text can't steer the terminal. */
import { writeAll } from "../crawl/output/convert.ts";

const encoder = new TextEncoder();
/** Controls, and the marks that reorder text. */
const UNSAFE = /[\p{Cc}\u2028\u2029\u202a-\u202e\u2066-\u2069]/gu;
const escaped = (char: string): string => `\\u${char.charCodeAt(0).toString(16).padStart(4, "0")}`;
let statusLine = "";

/** One line of harmless text. */
export const plain = (text: string): string => text.replace(UNSAFE, escaped);

export function writeOut(data: string | Uint8Array): void {
  try {
    writeAll(Deno.stdout, typeof data === "string" ? encoder.encode(data) : data);
  } catch (error) {
    if (error instanceof Deno.errors.BrokenPipe) throw error;
    throw new Error(`Cannot write to standard output: ${(error as Error).message}`);
  }
}

export const print = (...lines: string[]): void => writeOut(lines.map((line) => plain(line) + "\n").join(""));

/** One line for each value. The escapes that are added leave it the same JSON. */
export function printJson(...values: unknown[]): void {
  if (statusLine && Deno.stdout.isTerminal()) showStatus("");
  print(...values.map((value) => JSON.stringify(value)));
}

function writeError(text: string): void {
  try {
    writeAll(Deno.stderr, encoder.encode(text));
  } catch { /* With nobody to tell, the work still goes on. */ }
}

/** A message, above the status line if there is one. */
export function say(...lines: string[]): void {
  writeError((statusLine && "\r\x1b[K") + lines.map((line) => plain(line) + "\n").join("") + statusLine);
}

/** Replaces the last line of a terminal. */
export function showStatus(line: string): void {
  if (!line && !statusLine) return;
  statusLine = plain(line).slice(0, (Deno.consoleSize().columns || 80) - 1);
  writeError(`\r\x1b[K${statusLine}`);
}

export function table(rows: (string | number)[][]): string[] {
  const cells = rows.map((row) => row.map((cell) => plain(String(cell))));
  const widths = cells[0].map((_, i) => cells.reduce((most, row) => Math.max(most, row[i].length), 0));
  return cells.map((row) => row.map((cell, i) => cell.padEnd(widths[i])).join("  ").trimEnd());
}

/** To the second, and never earlier than the time itself. */
export const when = (time: Date): string => new Date(Math.ceil(+time / 1000) * 1000).toISOString().replace(".000", "");
