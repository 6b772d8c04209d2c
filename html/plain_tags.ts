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

const SPACE = "[\\t\\n\\f\\r ]";

/** Attributes in lower case, with a value in double quotes or with none. None has one of these names. */
function attributesOtherThan(...names: string[]): string {
  const exclusions = names.map((name) => `(?!${name})`).join("");
  return `(?:${SPACE}+${exclusions}[a-z][a-z0-9-]*(?:="[^"]*")?){0,${MOST_ATTRIBUTES}}`;
}

function nameOtherThan(names: readonly string[]): string {
  return `(?!(?:${names.join("|")})[^a-z0-9-])[a-z][a-z0-9-]*`;
}

const TEXT = "[^<]*";
const CLOSE = `(?:>|${SPACE}*/?>)`;
const START_TAG = `${nameOtherThan([...WANTED_TAGS, ...RAW_TEXT_TAGS])}${attributesOtherThan()}${CLOSE}`;
const END_TAG = `/${nameOtherThan(WANTED_END_TAGS)}>`;
/** An `<a>` that is only a place to link to. */
const ANCHOR = `a${attributesOtherThan("href")}>`;
/** A `<link>` to a style sheet, an icon or the like. */
const RESOURCE = `link rel="(?!next|canonical)[a-z-]+"${attributesOtherThan()}${CLOSE}`;
/** A script that is in another file. */
const SCRIPT = `script(?: type="text/javascript")?${attributesOtherThan("type")}></script>`;
/** A doctype or an XML declaration. Each ends at the first `>`, even one in quotes. */
const DECLARATION = "(?:!DOCTYPE|\\?xml)[^>]*>";
const UNWANTED = `<(?:${[END_TAG, START_TAG, ANCHOR, RESOURCE, SCRIPT, DECLARATION].join("|")})`;

/** Printable ASCII, but for `"`, `#` and `&`. It needs no decoding. */
const PLAIN_URL = "[!$%'-~]*";
const HREF = `${SPACE}+href="(${PLAIN_URL})(?:#[^"]*)?"`;
const LINK = `<a${attributesOtherThan("href", "rel")}${HREF}${attributesOtherThan("rel")}${CLOSE}`;

/**
 * It may match nothing. If it ends with a link that has no `rel`, its one group is that link's `href`, without the
 * fragment.
 */
export const PLAIN_TAGS: RegExp = new RegExp(`${TEXT}(?:${UNWANTED}${TEXT}){0,${MOST_TAGS}}(?:${LINK})?`, "y");
