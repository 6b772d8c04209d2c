/** A notice is what a site serves, with status 200, in the place of a page: "Back soon", "Not found", a login form. */
import type { CrawledPage } from "../extract/crawled_page.ts";
import type { Look } from "./look.ts";
import { damageOf, isEmptyDigest, type ItemDigest, parseFields } from "./digests.ts";

/** What a page reads like. It is a notice only if it has become so: `/login` has always been a login form. */
export type Sign = "not-found" | "words" | "login" | "blank";

const LONGEST_NOTICE = 600;
const NOTICE_WORDS = [
  "back (?:soon|shortly|online)",
  "be right back",
  "(?:under|for|scheduled) maintenance",
  "maintenance mode",
  "(?:temporarily|service) unavailable",
  "try again later",
  "something went wrong",
  "internal server error",
  "database (?:connection|error)",
  "wartungsarbeiten",
  "en maintenance",
  "en mantenimiento",
];
const NOT_FOUND_WORDS = [
  "not (?:be )?found",
  "(?:doesn.{1,6}t|does not|no longer) exists?",
  "error 404",
  "^404\\b",
  "nicht gefunden",
  "introuvable",
  "no encontrada",
];
const NOTICE = new RegExp(NOTICE_WORDS.join("|"), "i");
const NOT_FOUND = new RegExp(NOT_FOUND_WORDS.join("|"), "i");
const PASSWORD_FIELD = "input[type=password i]";
/** A listing may have a login box too, but it has more links than this. */
const MOST_LINKS_ON_LOGIN = 5;
/** A page has shrunk if it has under a quarter of its text left, and has lost this many characters. */
const LEAST_LOSS = 100;

function isLoginForm(page: CrawledPage): boolean {
  if (page.scan.links.length > MOST_LINKS_ON_LOGIN || !/password/i.test(page.text())) return false;
  return page.querySelector(PASSWORD_FIELD) !== null;
}

/** `text` and `heading` are from a quick reading of the page, without its tree. */
export function signOf(page: CrawledPage, { text, heading }: { text: string; heading: string }): Sign | undefined {
  if (text === "" && page.scan.links.length === 0) return "blank";
  const isShort = text.length <= LONGEST_NOTICE;
  // Among menus, only the heading counts. An article about "404 Not Found" has a longer main text than a notice.
  const hasShortMainText = (): boolean => isShort || page.mainText.length <= LONGEST_NOTICE;
  const headline = heading || page.title || (isShort ? text : "");
  if (NOT_FOUND.test(headline) && hasShortMainText()) return "not-found";
  if (NOTICE.test(isShort ? text : headline) && hasShortMainText()) return "words";
  return isShort && isLoginForm(page) ? "login" : undefined;
}

/** Whether a page reads like a notice, and didn't before. `before` is absent if an earlier release stored the page. */
export function hasGainedSign(before: Look | undefined, now: Look): boolean {
  if (!now.sign) return false;
  if (!before) return now.sign !== "login";
  // Under its old heading, "Temporarily unavailable" is a line about the product.
  const hasOldHeading = now.heading !== undefined && now.heading === before.heading;
  return before.sign === undefined && now.text !== before.text && !hasOldHeading;
}

export function hasShrunk(before: Look | undefined, { size = 0 }: Look): boolean {
  const sizeBefore = before?.size ?? 0;
  return size < sizeBefore / 4 && sizeBefore - size >= LEAST_LOSS;
}

/** A script that dies half way still sends a whole answer. Its last price may then read 12 for 1297. */
export function hasBrokenOff(before: Look | undefined, now: Look): boolean {
  return before?.ending === "closed" && now.ending === "open";
}

/** Whether an item has lost none of its values, and has kept at least one as it was. */
function isIntact(before: Map<string, string>, now: Map<string, string>): boolean {
  if (before.entries().some(([name, digest]) => damageOf(digest, now.get(name)) === "empty")) return false;
  return before.entries().some(([name, digest]) => !isEmptyDigest(digest) && now.get(name) === digest);
}

/** Whether a page still gives one of the items that it gave before. Such a page is no notice, whatever it says. */
export function givesOwnItem(believed: Partial<ItemDigest>[], digests: ItemDigest[]): boolean {
  const fieldsByKey = new Map(believed.map(({ key, fields }) => [key, fields]));
  return digests.some(({ key, fields }) => {
    if (!fieldsByKey.has(key)) return false;
    // A notice has the page's address too, so a key that is made from the address shows nothing.
    const isAddress = key.includes("://");
    return !isAddress || isIntact(parseFields(fieldsByKey.get(key)), parseFields(fields));
  });
}
