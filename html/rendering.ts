/**
 * How a browser shows an element, as far as its name and attributes tell. The defaults are from the Rendering section
 * of the HTML standard. Style sheets are not read.
 */
import { asciiLowerCase, nameSet, splitOnSpace } from "./ascii.ts";
import { type Attribute, type Element, ELEMENT_NODE, HTML_NAMESPACE, type Node } from "./nodes.ts";

/** `inline-block` stays on its line, but is a box of its own, so its words don't join those around it. */
export type Display = "none" | "inline" | "inline-block" | "block" | "table-cell";

/** What becomes of white space: `normal` collapses it, `pre-line` keeps line breaks, and `pre` keeps all of it. */
export type WhiteSpace = "normal" | "pre-line" | "pre";

function displays(display: Display, names: string): [string, Display][] {
  return splitOnSpace(names).map((name) => [name, display]);
}

const HTML_DISPLAYS = new Map([
  ...displays("none", "area base datalist head link meta noembed noframes param rp script style template title"),
  // What these hold is only for a browser that can't show them.
  ...displays("none", "audio canvas iframe meter progress video"),
  ...displays("block", "address article aside blockquote body center dialog div figcaption figure footer header html"),
  ...displays("block", "details fieldset form hr legend listing main nav p plaintext pre search section summary xmp"),
  ...displays("block", "h1 h2 h3 h4 h5 h6 hgroup dd dir dl dt li menu ol ul optgroup option"),
  ...displays("block", "caption table tbody tfoot thead tr"),
  ...displays("table-cell", "td th"),
  ...displays("inline-block", "button input marquee select textarea"),
]);

/** For SVG and MathML. */
const FOREIGN_DISPLAYS = new Map([
  ...displays("none", "defs desc metadata script style symbol title annotation annotation-xml mphantom"),
  ...displays("inline-block", "foreignObject text mtd mtr"),
]);

/** The values of CSS's `display`. Any other leaves the element as it is by default. */
const CSS_DISPLAYS = new Map([
  ...displays("none", "none"),
  ...displays("inline", "inline"),
  ...displays("inline-block", "inline-block inline-flex inline-grid"),
  ...displays("block", "block flex flow-root grid list-item table table-row"),
]);

const CSS_WHITE_SPACES = new Map<string, WhiteSpace>([
  ["normal", "normal"],
  ["pre-line", "pre-line"],
  ["pre", "pre"],
  ["pre-wrap", "pre"],
  ["break-spaces", "pre"],
]);

/** Scripts and styles are here for when their text is asked for: the spaces in a JSON string are data. */
const PREFORMATTED = nameSet("listing plaintext pre script style textarea xmp");

/** How an element takes part in the flow of text. Unknown elements are inline. */
export function displayOf(element: Element): Display {
  const name = element.localName;
  const defaults = element.namespaceURI === HTML_NAMESPACE ? HTML_DISPLAYS : FOREIGN_DISPLAYS;
  const usual = defaults.get(name) ?? "inline";
  if (usual === "none") return "none";
  // A page that hides all of itself does so only until its script has run.
  if (name === "html" || name === "body") return usual;
  if (name === "dialog" && !element.hasAttribute("open")) return "none";

  // This runs for every element of a page, so the attributes are read in one pass.
  let style = "";
  for (const attribute of element.attributes) {
    if (attribute.name === "style") style = attribute.value;
    else if (hides(attribute, element)) return "none";
  }
  if (style === "") return usual;
  const visibility = styleValue(style, "visibility");
  if (visibility === "hidden" || visibility === "collapse") return "none";
  const styled = CSS_DISPLAYS.get(styleValue(style, "display"));
  if (usual === "table-cell" && styled !== "none") return usual;
  return styled ?? usual;
}

function hides({ name, value }: Attribute, element: Element): boolean {
  if (name !== "hidden") return name === "popover";
  // `until-found` marks a folded section. Like a closed <details>, it is part of the page's text.
  return asciiLowerCase(value) !== "until-found" && !isStreamedPart(element);
}

/** React sends the late parts of a page as `<div hidden id="S:1">`, and shows each as soon as it has arrived. */
function isStreamedPart(element: Element): boolean {
  return /^S:[\da-f]{1,8}$/.test(element.getAttribute("id") ?? "");
}

/** How an element treats white space, or undefined if it does as its parent does. */
export function ownWhiteSpace(element: Element): WhiteSpace | undefined {
  if (PREFORMATTED.has(element.localName)) return "pre";
  const style = element.getAttribute("style");
  return style ? CSS_WHITE_SPACES.get(styleValue(style, "white-space")) : undefined;
}

/** How white space is treated in a node, which may inherit that from the elements around it. */
export function whiteSpaceOf(node: Node): WhiteSpace {
  const innermost = node.nodeType === ELEMENT_NODE ? node : node.parentElement;
  for (let outer = innermost; outer; outer = outer.parentElement) {
    const whiteSpace = ownWhiteSpace(outer);
    if (whiteSpace) return whiteSpace;
  }
  return "normal";
}

/** A property's value in a `style` attribute, in lower case, or an empty string. */
function styleValue(style: string, property: string): string {
  const declarations = style.toLowerCase();
  if (!declarations.includes(property)) return "";
  let found = "";
  for (const declaration of declarations.split(";")) {
    const [name, rest = ""] = declaration.split(":", 2);
    if (name.trim() !== property) continue;
    const [value, priority] = rest.split("!", 2);
    found = value.trim();
    if (priority?.trim() === "important") break;
  }
  return found;
}

/** Turns each run of white space into one space, and drops soft hyphens, which show only at the end of a line. */
export function collapseSpace(text: string): string {
  const unhyphenated = text.includes("\u00ad") ? text.replaceAll("\u00ad", "") : text;
  return unhyphenated.replace(/[\t\n\f\r \u2028\u2029]{2,}|[\t\n\f\r\u2028\u2029]/g, " ");
}
