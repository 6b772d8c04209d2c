/**
 * The quick scan's short cut. Most of a page is tags that the scan has no use for, and links, all written in the
 * plainest way. One regular expression steps over those many times faster than the tokenizer can read them. At
 * anything else it stops, and leaves that to the tokenizer.
 */

/** The elements whose content is text, whatever tags it seems to hold. */
export const RAW_TEXT_TAGS: readonly string[] = [
  "script",
  "style",
  "title",
  "textarea",
  "xmp",
  "iframe",
  "noembed",
  "noframes",
  "plaintext",
];

/** The others that the scan must see. */
const WANTED_TAGS = ["a", "area", "frame", "base", "link", "meta", "svg", "template"];
const WANTED_END_TAGS = ["svg", "template"];

// The engine keeps a record of each repeat, so that it can go back. These bound how many it keeps.
const MOST_ATTRIBUTES = 16;
const MOST_TAGS = 500;

/** Attributes in lower case and double quotes, with one space before each, and none with one of these names. */
function attributesOtherThan(...names: string[]): string {
  const exclusions = names.map((name) => `(?!${name}=)`).join("");
  return `(?: ${exclusions}[a-z-]+="[^"]*"){0,${MOST_ATTRIBUTES}}`;
}

const NAME = "[a-z][a-z0-9]*";
const START_TAG = `(?!(?:${[...WANTED_TAGS, ...RAW_TEXT_TAGS].join("|")})[ >])${NAME}${attributesOtherThan()}`;
const END_TAG = `/(?!(?:${WANTED_END_TAGS.join("|")})>)${NAME}`;
const TAG_AND_TEXT = `<(?:${END_TAG}|${START_TAG})>[^<]*`;
/** Printable ASCII, but for `"`, `#` and `&`. It needs no decoding. */
const PLAIN_URL = "[!$%'-~]*";
const LINK = `<a${attributesOtherThan("href", "rel")} href="(${PLAIN_URL})(?:#[^"]*)?"${attributesOtherThan("rel")}>`;

/**
 * Matches from a `<`, and may match nothing. If it ends with a link that has no `rel`, its one group is that link's
 * `href`, without the fragment.
 */
export const PLAIN_TAGS: RegExp = new RegExp(`(?:${TAG_AND_TEXT}){0,${MOST_TAGS}}(?:${LINK})?`, "y");
