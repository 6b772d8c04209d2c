/**
 * Plain signs that a site has served something in the place of one page. They raise doubt only together with a loss,
 * so that one broken listing can't make a part of a shop look gone.
 */
import type { Page } from "../extract/page.ts";

const LARGEST_NOTICE_BYTES = 50_000;
const LONGEST_NOTICE = 600;
const NOTICE_WORDS = [
  "back (?:soon|shortly|online)",
  "be right back",
  "(?:under|for|scheduled) maintenance",
  "maintenance mode",
  "(?:temporarily|service) unavailable",
  "try again later",
  "wartungsarbeiten",
  "en maintenance",
  "en mantenimiento",
];
const NOTICE = new RegExp(NOTICE_WORDS.join("|"), "i");
const DETOUR_PATH = /\/(?:(?:wp-)?log-?[io]n|sign[-_]?[io]n|authorize|oauth2?|sso|maintenance)\b/i;
const PASSWORD_FIELD = "input[type=password i]";
/** A listing may have a login box too, but it has more links than this. */
const MOST_LINKS_ON_LOGIN = 5;

/** Whether the page is empty, or is a short notice such as "Back soon". */
export function isNotice(page: Page): boolean {
  if (page.body.length > LARGEST_NOTICE_BYTES) return false;
  const source = page.text();
  if (source.trim() === "") return true;
  // The source is searched first, since the visible text needs a tree.
  if (!NOTICE.test(source)) return false;
  const text = page.plainText;
  return text.length <= LONGEST_NOTICE && NOTICE.test(text);
}

/** Whether the page is a login form and little else. */
export function isLoginForm(page: Page): boolean {
  if (page.body.length > LARGEST_NOTICE_BYTES || !/password/i.test(page.text())) return false;
  if (page.links.length > MOST_LINKS_ON_LOGIN) return false;
  return page.querySelector(PASSWORD_FIELD) !== null && page.plainText.length <= LONGEST_NOTICE;
}

/** Whether a redirect to this URL leads to a login or a notice, and not to the page's new address. */
export function isDetour(url: string): boolean {
  return DETOUR_PATH.test(new URL(url).pathname);
}
