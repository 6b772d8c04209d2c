/** Start URLs, from the command line and from a list as people keep it. */
import { Buffer } from "node:buffer";
import { givenUrl, LONGEST_URL } from "../crawl/discovery/url_key.ts";
import { type Args, asUsage, UsageError } from "./args.ts";
import { withFileErrors } from "./files.ts";
import { say } from "./terminal.ts";

const MOST_REPORTED = 20;

const PLAIN_NAME = /(?:[a-z][a-z\d]{0,40}(?:-[a-z\d]{1,20})?\.){0,4}[a-z]{1,20}/.source;
const PLAIN_IPV4 = /(?:\b(?:1\d\d|2[0-4]\d|[1-9]?\d)\.?){4}(?<!\.)/.source;
const PLAIN_PORT = /:[1-5]?\d{1,4}/.source;
/**
 * A line that matches this is surely a good URL. Most lines do, and need not be parsed, which saves much time on a
 * list of millions. A line that doesn't match may still be good.
 */
const PLAIN_URL = new RegExp(`^https?://(?:${PLAIN_NAME}|${PLAIN_IPV4})(?:${PLAIN_PORT})?/[!-~]{0,2000}$`);

/** Such as `example.com` or `example.com:8080/path`. */
const HOST_WITHOUT_SCHEME = /^[\w.-]+\.\w+(:\d+)?(\/|$)/i;

/** Checks a URL that the user gave, and gives it in its normal form. */
export function urlArgument(text: string): string {
  if (HOST_WITHOUT_SCHEME.test(text)) {
    throw new UsageError(`"${text}" is not an http or https URL. Did you mean https://${text}?`);
  }
  return asUsage(() => givenUrl(text.trim())).href;
}

/** A line without its `#` comment, its outer spaces, and the quotes that a spreadsheet puts round a cell. */
function stripLine(line: string): string {
  const uncommented = line.replace(/(^|\s)#.*/s, "").trim();
  return uncommented.replace(/^"(.*)"$/, "$1");
}

/** Why a stripped line is no start URL, if it isn't one. */
function problemOf(line: string): string | undefined {
  // The URL parser would accept such a line, and take the rest of it for part of the path.
  const hasSpaceOrSecondUrl = /\s|[,;]https?:/i.test(line);
  if (hasSpaceOrSecondUrl && /^https?:/i.test(line)) return "it holds more than a URL; write a space in a URL as %20";
  try {
    const url = urlArgument(line);
    return url.length > LONGEST_URL ? `it is longer than ${LONGEST_URL} characters` : undefined;
  } catch (error) {
    return (error as Error).message.slice(0, 200);
  }
}

/** The text of a stream, in pieces of whole lines. A piece doesn't include the line end that follows it. */
async function* wholeLines(source: ReadableStream<BufferSource>): AsyncGenerator<string> {
  let unfinished = "";
  for await (const chunk of source.pipeThrough(new TextDecoderStream())) {
    const lastNewline = chunk.lastIndexOf("\n");
    if (lastNewline < 0) {
      unfinished += chunk;
      continue;
    }
    const lines = unfinished + chunk.slice(0, lastNewline);
    unfinished = chunk.slice(lastNewline + 1);
    yield lines.replace(/\r$/, "");
  }
  yield unfinished;
}

/** Picks the URLs out of one list, and reports its bad lines by their numbers. */
class ListReader {
  #lineNumber = 0;
  #badLines = 0;

  /** `name` is what messages call the list. */
  constructor(readonly name: string) {}

  /** Gives the URLs in batches. A batch is UTF-8 with one URL a line, which takes far less memory than strings. */
  async read(source: ReadableStream<BufferSource>): Promise<Buffer[]> {
    const batches: Buffer[] = [];
    for await (const text of wholeLines(source)) {
      const urls = this.#urlsIn(text);
      if (urls.length > 0) batches.push(Buffer.from(urls.join("\n")));
    }
    const unreported = this.#badLines - MOST_REPORTED;
    if (unreported > 0) say(`${unreported} more lines of ${this.name} are left out.`);
    if (batches.length === 0) throw new Error(`${this.name} holds no URL`);
    return batches;
  }

  #urlsIn(text: string): string[] {
    if (text.includes("\0")) {
      throw new Error(`${this.name} is not UTF-8 text. If it is UTF-16 or a spreadsheet, save it as UTF-8`);
    }
    const urls: string[] = [];
    for (const line of text.split(/\r\n?|\n/)) {
      this.#lineNumber++;
      const url = this.#urlOn(line);
      if (url) urls.push(url);
    }
    return urls;
  }

  #urlOn(line: string): string | undefined {
    if (PLAIN_URL.test(line)) return line;
    const stripped = stripLine(line);
    if (!stripped) return undefined;
    const problem = problemOf(stripped);
    if (!problem) return stripped;
    this.#badLines++;
    if (this.#badLines <= MOST_REPORTED) say(`${this.name}, line ${this.#lineNumber}, is left out: ${problem}`);
    return undefined;
  }
}

async function readList(path: string): Promise<Buffer[]> {
  if (path === "-") return await new ListReader("standard input").read(Deno.stdin.readable);
  const file = await withFileErrors(path, Deno.open(path));
  // A folder can be opened, and fails only when it is read.
  return await withFileErrors(path, new ListReader(path).read(file.readable));
}

/**
 * The URLs of the words given, and of `--urls`; `undefined` if there are neither. Blank lines and `#` comments are
 * passed over. A bad line is reported by its number, and the rest goes on. The result can be iterated many times.
 */
export async function startUrls(args: Args, words: string[] = args.words): Promise<Iterable<string> | undefined> {
  let batches: Buffer[] = words.map((word) => Buffer.from(urlArgument(word)));
  for (const path of args.list("urls") ?? []) batches = batches.concat(await readList(path));
  if (batches.length === 0) return undefined;
  return { [Symbol.iterator]: () => batches.values().flatMap((batch) => batch.toString().split("\n")) };
}
