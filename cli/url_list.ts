/** Start URLs, from the command line and from a list as people keep it. Its parts are in the folder `url_list/`. */
import { Buffer, isUtf8 } from "node:buffer";
import type { StartRequest } from "../crawl/extract/follow.ts";
import { routeIn } from "../crawl/url_key.ts";
import { type Args, UsageError } from "./args.ts";
import { withFileErrors } from "./files.ts";
import { say } from "./terminal.ts";
import { type ListReader, type Piece, PlainReader, TableReader } from "./url_list/readers.ts";
import { shapeOf } from "./url_list/shape.ts";
import { urlArgument } from "./url_list/url_line.ts";

export { urlArgument };

/** A list's shape is judged by so many lines. */
const SAMPLE_LINES = 1000;
const NEWLINE = 0x0a;

const decoder = new TextDecoder();

function pieceOf(bytes: Buffer, listName: string): Piece {
  if (bytes.includes(0)) {
    throw new Error(`${listName} is not UTF-8 text. If it is UTF-16 or a workbook, save it as "CSV UTF-8"`);
  }
  const lines = decoder.decode(bytes).replace(/\r$/, "").split(/\r\n?|\n/);
  return { lines, isUtf8: isUtf8(bytes) };
}

async function* wholeLines(source: ReadableStream<Uint8Array>, listName: string): AsyncGenerator<Piece> {
  let unfinished: Uint8Array[] = [];
  for await (const chunk of source) {
    const lastNewline = chunk.lastIndexOf(NEWLINE);
    if (lastNewline < 0) {
      unfinished.push(chunk);
      continue;
    }
    yield pieceOf(Buffer.concat([...unfinished, chunk.subarray(0, lastNewline)]), listName);
    unfinished = [chunk.subarray(lastNewline + 1)];
  }
  yield pieceOf(Buffer.concat(unfinished), listName);
}

/** Takes pieces until they have enough lines to judge by. */
async function takeSample(pieces: AsyncGenerator<Piece>): Promise<Piece[]> {
  const sample: Piece[] = [];
  let lineCount = 0;
  while (lineCount < SAMPLE_LINES) {
    const next = await pieces.next();
    if (next.done) break;
    sample.push(next.value);
    lineCount += next.value.lines.length;
  }
  return sample;
}

function readerFor(sample: Piece[], listName: string, column: string | undefined): ListReader {
  const lines = sample.flatMap((piece) => piece.lines).slice(0, SAMPLE_LINES);
  const shape = shapeOf(lines, listName, column);
  if (shape.note) say(shape.note);
  return shape.kind === "table" ? new TableReader(listName, shape) : new PlainReader(listName, shape);
}

/** Gives the starts in batches. A batch is UTF-8 with one start a line, which takes far less memory than strings. */
async function readStream(source: ReadableStream<Uint8Array>, listName: string, column?: string): Promise<Buffer[]> {
  const pieces = wholeLines(source, listName);
  const sample = await takeSample(pieces);
  const reader = readerFor(sample, listName, column);
  const batches: Buffer[] = [];
  function read(piece: Piece): void {
    const starts = reader.startsIn(piece);
    if (starts.length > 0) batches.push(Buffer.from(starts.join("\n")));
  }
  for (const piece of sample) read(piece);
  for await (const piece of pieces) read(piece);
  reader.end();
  if (batches.length === 0) throw new Error(`${listName} holds no URL`);
  return batches;
}

async function readList(path: string, column: string | undefined): Promise<Buffer[]> {
  if (path === "-") return await readStream(Deno.stdin.readable, "standard input", column);
  const file = await withFileErrors(path, Deno.open(path));
  // A folder can be opened, and fails only when it is read.
  return await withFileErrors(path, readStream(file.readable, path, column));
}

function startsIn(batch: Buffer): (string | StartRequest)[] {
  return batch.toString().split("\n").map((line) => line.startsWith("{") ? JSON.parse(line) : line);
}

/**
 * The URLs of the words given, and of `--urls`; `undefined` if there are neither. A table's other columns are its URLs'
 * data. A bad line is reported by its number, and the rest goes on. The result can be iterated many times.
 */
export async function startUrls(
  args: Args,
  words: string[] = args.words,
): Promise<Iterable<string | StartRequest> | undefined> {
  const column = args.text("column")?.trim();
  if (column !== undefined && !args.has("urls")) throw new UsageError("--column goes with --urls");
  let batches: Buffer[] = words.map((word) => Buffer.from(urlArgument(word) + routeIn(word)));
  for (const path of args.list("urls") ?? []) batches = batches.concat(await readList(path, column));
  if (batches.length === 0) return undefined;
  return { [Symbol.iterator]: () => batches.values().flatMap(startsIn) };
}
