/**
 * Data goes to standard output, and messages to standard error. Control characters are escaped on the way, so that a
 * site's text can't move the cursor, change colours or forge a line.
 */
import { writeAll } from "../crawl/output/convert.ts";
import { SECOND_MS } from "../common/time.ts";

/** Control characters, Unicode's line separators, and the marks that change the direction of text. */
const UNSAFE = /[\p{Cc}\u2028\u2029\u202a-\u202e\u2066-\u2069]/gu;
/** Moves the cursor to the start of its line, and erases that line. */
const ERASE_LINE = "\r\x1b[K";
export const DEFAULT_COLUMNS = 80;

const encoder = new TextEncoder();
/** The progress line that stands at the bottom of the terminal. It is empty when there is none. */
let statusLine = "";

/** Writes each unsafe character as `\uXXXX`, which also keeps the text on one line. */
export function escapeUnsafe(text: string): string {
  return text.replace(UNSAFE, (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, "0")}`);
}

function safeLines(lines: string[]): string {
  return lines.map((line) => escapeUnsafe(line) + "\n").join("");
}

/** The program that reads standard output has closed it, as `| head` does. Any other broken pipe is an error. */
export class StdoutClosed extends Deno.errors.BrokenPipe {}

/** Writes to standard output, with nothing escaped. */
export function writeOut(bytes: Uint8Array): void {
  try {
    writeAll(Deno.stdout, bytes);
  } catch (error) {
    if (error instanceof Deno.errors.BrokenPipe) throw new StdoutClosed(error.message);
    throw new Error(`Cannot write to standard output: ${(error as Error).message}`);
  }
}

/** Writes lines of data. */
export function print(...lines: string[]): void {
  writeOut(encoder.encode(safeLines(lines)));
}

/** Writes a site's text of any number of lines. Tabs are kept, since code and tables need them, and they steer nothing. */
export function printText(text: string): void {
  const lines = text.replace(/\r?\n$/, "").split(/\r?\n/);
  const safe = lines.map((line) => line.split("\t").map(escapeUnsafe).join("\t") + "\n");
  writeOut(encoder.encode(safe.join("")));
}

/** Writes one line for each value. `\uXXXX` is JSON's own escape, so a reader gets the same values back. */
export function printJson(...values: unknown[]): void {
  if (statusLine && Deno.stdout.isTerminal()) showStatus("");
  print(...values.map((value) => JSON.stringify(value)));
}

function writeError(text: string): void {
  try {
    writeAll(Deno.stderr, encoder.encode(text));
  } catch {
    // Standard error is closed, so there is nobody to tell. That is no reason to stop the work.
  }
}

/** Writes a message, above the status line if there is one. */
export function say(...lines: string[]): void {
  const message = safeLines(lines);
  writeError(statusLine ? ERASE_LINE + message + statusLine : message);
}

/** Replaces the status line of a terminal. An empty line removes it. */
export function showStatus(line: string): void {
  if (!line && !statusLine) return;
  const columns = Deno.consoleSize().columns || DEFAULT_COLUMNS;
  // A line that wrapped could not be erased whole.
  statusLine = escapeUnsafe(line).slice(0, columns - 1);
  writeError(ERASE_LINE + statusLine);
}

/** The width of the terminal that shows standard output. There is none for a pipe or a file. */
export function terminalWidth(): number | undefined {
  if (!Deno.stdout.isTerminal()) return undefined;
  return Deno.consoleSize().columns || DEFAULT_COLUMNS;
}

/** ISO 8601, to the second. It is rounded up, so that a user who comes back at this time is not too early. */
export function formatTime(time: Date): string {
  const roundedUp = new Date(Math.ceil(time.getTime() / SECOND_MS) * SECOND_MS);
  return roundedUp.toISOString().replace(".000", "");
}

/** A word of a command that the user may paste into a shell. */
export function quoteForShell(word: string): string {
  return /^[\w@%+=:,./-]+$/.test(word) ? word : inShellQuotes(word);
}

export function inShellQuotes(word: string): string {
  return `'${word.replaceAll("'", "'\\''")}'`;
}
