/** Start URLs, from the command line and from a list as people keep it. */
import { Buffer } from "node:buffer";
import { givenUrl, LONGEST_URL } from "../crawl/discovery/url_key.ts";
import { type Args, asUsage, UsageError } from "./flags.ts";
import { reading } from "./setup.ts";
import { say } from "./terminal.ts";

const MOST_REPORTED = 20;
/** A line like this is a good URL, which spares a long list the parser. */
const PLAIN_URL =
  /^https?:\/\/(?:(?:[a-z][a-z\d]{0,40}(?:-[a-z\d]{1,20})?\.){0,4}[a-z]{1,20}|(?:\b(?:1\d\d|2[0-4]\d|[1-9]?\d)\.?){4}(?<!\.))(?::[1-5]?\d{1,4})?\/[!-~]{0,2000}$/;

export function urlArgument(text: string): string {
  const hint = /^[\w.-]+\.\w+(:\d+)?(\/|$)/i.test(text) ? `. Did you mean https://${text}?` : "";
  if (hint) throw new UsageError(`"${text}" is not an http or https URL${hint}`);
  return asUsage(() => givenUrl(text.trim())).href;
}

function problemOf(line: string): string | undefined {
  if (/\s|[,;]https?:/i.test(line) && /^https?:/i.test(line)) {
    return "it holds more than a URL; write a space in a URL as %20";
  }
  try {
    return urlArgument(line).length > LONGEST_URL ? `it is longer than ${LONGEST_URL} characters` : undefined;
  } catch (error) {
    return (error as Error).message.slice(0, 200);
  }
}

/** Reads a list in pieces that end with a line. The good URLs of each piece come as lines of bytes, to save memory. */
async function* readList(source: ReadableStream<BufferSource>, name: string): AsyncGenerator<Buffer> {
  let [rest, number, bad] = ["", 0, 0];
  function good(text: string): Buffer {
    if (text.includes("\0")) {
      throw new Error(`${name} is not UTF-8 text. If it is UTF-16 or a spreadsheet, save it as UTF-8`);
    }
    const urls = [];
    for (const raw of text.split(/\r\n?|\n/)) {
      number++;
      const usual = PLAIN_URL.test(raw);
      const line = usual ? raw : raw.replace(/(^|\s)#.*/s, "").trim().replace(/^"(.*)"$/, "$1");
      const problem = !usual && line && problemOf(line);
      if (problem && ++bad <= MOST_REPORTED) say(`${name}, line ${number}, is left out: ${problem}`);
      if (line && !problem) urls.push(line);
    }
    return Buffer.from(urls.join("\n"));
  }
  for await (const piece of source.pipeThrough(new TextDecoderStream())) {
    const end = piece.lastIndexOf("\n");
    if (end >= 0) yield good((rest + piece.slice(0, end)).replace(/\r$/, ""));
    rest = end < 0 ? rest + piece : piece.slice(end + 1);
  }
  yield good(rest);
  if (bad > MOST_REPORTED) say(`${bad - MOST_REPORTED} more lines of ${name} are left out.`);
}

/**
 * The URLs of the words given, and of `--urls`; `undefined` if there are neither. Blank lines and `#` comments are
 * passed over. A bad line is reported by its number, and the rest goes on.
 */
export async function startUrls(args: Args, words = args.words): Promise<Iterable<string> | undefined> {
  let pieces: Buffer[] = words.map((word) => Buffer.from(urlArgument(word)));
  for (const path of args.list("urls") ?? []) {
    const name = path === "-" ? "standard input" : path;
    const { readable } = path === "-" ? Deno.stdin : await reading(path, Deno.open(path));
    const listed = (await reading(path, Array.fromAsync(readList(readable, name)))).filter((piece) => piece.length);
    if (!listed.length) throw new Error(`${name} holds no URL`);
    pieces = pieces.concat(listed);
  }
  if (!pieces.length) return undefined;
  return { [Symbol.iterator]: () => pieces.values().flatMap((piece) => piece.toString().split("\n")) };
}
