/** Whether a word, a line or a cell is a start URL. */
import { givenUrl, LONGEST_URL } from "../../crawl/url_key.ts";
import { asUsage, UsageError } from "../args.ts";

const PLAIN_NAME = /(?:[a-z][a-z\d]{0,40}(?:-[a-z\d]{1,20})?\.){0,4}[a-z]{1,20}/.source;
const PLAIN_IPV4 = /(?:\b(?:1\d\d|2[0-4]\d|[1-9]?\d)\.?){4}(?<!\.)/.source;
const PLAIN_PORT = /:[1-5]?\d{1,4}/.source;
/**
 * A line that matches this is surely a good URL. Most lines do, and need not be parsed, which saves much time on a
 * list of millions. A line that doesn't match may still be good.
 */
export const PLAIN_URL = new RegExp(`^https?://(?:${PLAIN_NAME}|${PLAIN_IPV4})(?:${PLAIN_PORT})?/[!-~]{0,2000}$`);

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
export function stripLine(line: string): string {
  const uncommented = line.replace(/(^|\s)#.*/s, "").trim();
  return uncommented.replace(/^"(.*)"$/, "$1");
}

/** Why a line or a cell is no start URL, if it isn't one. */
export function problemOf(text: string): string | undefined {
  // The URL parser would accept such a line, and take the rest of it for part of the path.
  const hasSpaceOrSecondUrl = /\s|[,;]https?:/i.test(text);
  if (hasSpaceOrSecondUrl && /^https?:/i.test(text)) return "it holds more than a URL; write a space in a URL as %20";
  try {
    const url = urlArgument(text);
    return url.length > LONGEST_URL ? `it is longer than ${LONGEST_URL} characters` : undefined;
  } catch (error) {
    return (error as Error).message.slice(0, 200);
  }
}
