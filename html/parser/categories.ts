/**
 * The groups of elements that tree construction asks about (HTML standard, §13.2.4.2). Each is a bit, because the
 * stack of open elements is searched for them at nearly every tag.
 */
import { asciiLowerCase, namesIn } from "../ascii.ts";
import { type Element, HTML_NAMESPACE, SVG_NAMESPACE } from "../nodes.ts";

/** Any element in the HTML namespace. */
export const HTML = 1 << 0;
export const SPECIAL = 1 << 1;
/** Ends the search for an element "in scope". */
export const SCOPE = 1 << 2;
export const LIST_ITEM_SCOPE = 1 << 3;
export const BUTTON_SCOPE = 1 << 4;
export const TABLE_SCOPE = 1 << 5;
/** Ends the search for an earlier `<li>`, `<dd>` or `<dt>` to close: all special elements but address, div and p. */
export const ITEM_BOUNDARY = 1 << 6;
export const IMPLIED_END_TAG = 1 << 7;
export const HEADING = 1 << 8;
export const CELL = 1 << 9;
export const TABLE_SECTION = 1 << 10;
/** Holds only other parts of a table. Anything else is put in front of the table. */
export const TABLE_STRUCTURE = 1 << 11;
export const DEFINITION_ITEM = 1 << 12;
/** Decides the insertion mode when that is reset. */
export const SETS_MODE = 1 << 13;
export const MATHML_TEXT_INTEGRATION_POINT = 1 << 14;
export const HTML_INTEGRATION_POINT = 1 << 15;

const GENERAL_SCOPES = SCOPE | LIST_ITEM_SCOPE | BUTTON_SCOPE;
const FOREIGN_BOUNDARY = SPECIAL | ITEM_BOUNDARY | GENERAL_SCOPES;

const HTML_CATEGORIES = new Map<string, number>();

function define(categories: number, names: string): void {
  for (const name of namesIn(names)) HTML_CATEGORIES.set(name, (HTML_CATEGORIES.get(name) ?? HTML) | categories);
}

define(SPECIAL, "address div p");
define(
  SPECIAL | ITEM_BOUNDARY,
  `applet area article aside base basefont bgsound blockquote body br button caption center col colgroup dd details dir
  dl dt embed fieldset figcaption figure footer form frame frameset h1 h2 h3 h4 h5 h6 head header hgroup hr html iframe
  img input keygen li link listing main marquee menu meta nav noembed noframes noscript object ol param plaintext pre
  script search section select source style summary table tbody td template textarea tfoot th thead title tr track ul
  wbr xmp`,
);
define(GENERAL_SCOPES, "applet caption html table td th marquee object select template");
define(LIST_ITEM_SCOPE, "ol ul");
define(BUTTON_SCOPE, "button");
define(TABLE_SCOPE, "html table template");
define(IMPLIED_END_TAG, "dd dt li optgroup option p rb rp rt rtc");
define(HEADING, "h1 h2 h3 h4 h5 h6");
define(CELL, "td th");
define(TABLE_SECTION, "tbody tfoot thead");
define(TABLE_STRUCTURE, "table tbody tfoot thead tr");
define(DEFINITION_ITEM, "dd dt");
define(SETS_MODE, "td th tr tbody thead tfoot caption colgroup table template head body frameset html");

function mathmlCategories(element: Element): number {
  switch (element.localName) {
    case "mi":
    case "mo":
    case "mn":
    case "ms":
    case "mtext":
      return FOREIGN_BOUNDARY | MATHML_TEXT_INTEGRATION_POINT;
    case "annotation-xml": {
      const encoding = asciiLowerCase(element.getAttribute("encoding") ?? "");
      const holdsHtml = encoding === "text/html" || encoding === "application/xhtml+xml";
      return holdsHtml ? FOREIGN_BOUNDARY | HTML_INTEGRATION_POINT : FOREIGN_BOUNDARY;
    }
    default:
      return 0;
  }
}

/** The bits of all the groups that an element is in. */
export function categoriesOf(element: Element): number {
  const name = element.localName;
  if (element.namespaceURI === HTML_NAMESPACE) return HTML_CATEGORIES.get(name) ?? HTML;
  if (element.namespaceURI !== SVG_NAMESPACE) return mathmlCategories(element);
  const holdsHtml = name === "foreignObject" || name === "desc" || name === "title";
  return holdsHtml ? FOREIGN_BOUNDARY | HTML_INTEGRATION_POINT : 0;
}
