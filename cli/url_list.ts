/** Start URLs, from the command line and from a list as people keep it. */
import { LONGEST_URL } from "../crawl/frontier/queue.ts";
import { givenUrl } from "../crawl/url_key.ts";
import { type Args, asUsage, UsageError } from "./flags.ts";
import { reading } from "./setup.ts";
import { say } from "./terminal.ts";

const MOST_REPORTED = 20;
/** A line like this is a good URL, which spares a long list the parser. */
const PLAIN_URL =
  /^https?:\/\/(?:(?:[a-z][a-z\d]{0,40}(?:-[a-z\d]{1,20})?\.){0,4}[a-z]{1,20}|127\.0\.0\.1)(?::\d{1,4})?\/[!-~]{0,2000}$/;

export function urlArgument(text: string): string {
  const hint = /^[\w.-]+\.[a-z]+(:\d+)?(\/|$)/i.test(text) ? `. Did you mean https://${text}?` : "";
  if (hint) throw new UsageError(`"${text}" is not an http or https URL${hint}`);
  return asUsage(() => givenUrl(text.trim())).href;
}

function problemOf(line: string): string | undefined {
  if (PLAIN_URL.test(line)) return undefined;
  if (/\s|[,;]https?:/i.test(line) && /^https?:/i.test(line)) {
    return "it holds more than a URL; write a blank in a URL as %20";
  }
  try {
    return urlArgument(line).length > LONGEST_URL ? `it is longer than ${LONGEST_URL} characters` : undefined;
  } catch (error) {
    return (error as Error).message.slice(0, 200);
  }
}

/** Blank lines and `#` comments are passed over. A bad line is reported by its number, and the rest goes on. */
export function parseUrlList(text: string, onBadLine: (number: number, problem: string) => void): string[] {
  const lines = text.split(/\r\n?|\n/);
  let kept = 0;
  for (const [index, raw] of lines.entries()) {
    const line = (raw.includes("#") ? raw.replace(/(^|\s)#.*/s, "") : raw).trim().replace(/^"(.*)"$/, "$1");
    const problem = line && problemOf(line);
    if (problem) onBadLine(index + 1, problem);
    else if (line) lines[kept++] = line;
  }
  lines.length = kept;
  return lines;
}

/** The URLs of the words given, and of `--urls`. */
export async function startUrls(args: Args, words = args.words): Promise<string[]> {
  let urls = words.map(urlArgument);
  for (const path of args.list("urls") ?? []) {
    const name = path === "-" ? "standard input" : path;
    const text = path === "-"
      ? await new Response(Deno.stdin.readable).text()
      : await reading(path, Deno.readTextFile(path));
    if (text.includes("\0")) {
      throw new Error(`${name} is not UTF-8 text. If it is UTF-16 or a spreadsheet, save it as UTF-8`);
    }
    let bad = 0;
    const listed = parseUrlList(text, (number, problem) => {
      if (++bad <= MOST_REPORTED) say(`${name}, line ${number}, is left out: ${problem}`);
    });
    if (bad > MOST_REPORTED) say(`${bad - MOST_REPORTED} more lines of ${name} are left out.`);
    if (!listed.length) throw new Error(`${name} holds no URL`);
    urls = urls.length ? urls.concat(listed) : listed;
  }
  return urls;
}
