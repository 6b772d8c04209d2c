/**
 * How an element looks, as far as its own name and attributes tell. The defaults are from the Rendering section of the
 * HTML standard. Style sheets are not read. Whether a reader gets to see the element is decided in `visibility/`.
 */
import { asciiLowerCase, isAllSpace, nameSet, namesIn, splitOnSpace } from "./ascii.ts";
import { type Attribute, type ChildNode, type Element, HTML_NAMESPACE, isXmlElement, TEXT_NODE } from "./nodes.ts";
import { oncePerTag } from "./once_per_tag.ts";

/** `inline-block` stays on its line, but is a box of its own, so its words don't join those around it. */
export type Display = "none" | "inline" | "inline-block" | "block" | "table-cell";

/** What becomes of white space: `normal` collapses it, `pre-line` keeps line breaks, and `pre` keeps all of it. */
export type WhiteSpace = "normal" | "pre-line" | "pre";

/** What matters to the reading of an element's text. */
export interface Style {
  /** How it flows when it is shown. `none` is for what never is, such as a script. */
  display: Display;
  /** Undefined if it treats white space as its parent does. */
  whiteSpace: WhiteSpace | undefined;
  position: "baseline" | "raised" | "lowered";
  isStruck: boolean;
  /** Whether the page hides it when it loads. A click or a script may show it. */
  startsHidden: boolean;
  /** Whether screen readers are told to pass over it. */
  isAriaHidden: boolean;
  /** Whether it is dressed as the number of a line of code: by its class, or by being kept out of what is copied. */
  isGutter: boolean;
  /** Whether it may be a tab. Tabs that work without a script are the labels of radio buttons. */
  mayBeTab: boolean;
}

const INLINE: Readonly<Style> = {
  display: "inline",
  whiteSpace: undefined,
  position: "baseline",
  isStruck: false,
  startsHidden: false,
  isAriaHidden: false,
  isGutter: false,
  mayBeTab: false,
};

const BLOCK: Readonly<Style> = { ...INLINE, display: "block" };

function styles(differences: Partial<Style>, names: string): [string, Readonly<Style>][] {
  const style = { ...INLINE, ...differences };
  return namesIn(names).map((name) => [name, style]);
}

const HTML_STYLES = new Map([
  ...styles({ display: "none" }, "area base datalist head link meta noembed noframes param rp template title"),
  // What these hold is only for a browser that can't show them.
  ...styles({ display: "none" }, "audio canvas iframe meter progress video"),
  // Their text may still be asked for, and the spaces in a JSON string are data.
  ...styles({ display: "none", whiteSpace: "pre" }, "script style"),
  ...styles(BLOCK, "address article aside blockquote body center div figcaption figure footer header html"),
  ...styles(BLOCK, "details fieldset form hr legend main nav p search section summary"),
  ...styles(BLOCK, "h1 h2 h3 h4 h5 h6 hgroup dd dir dl dt li menu ol ul optgroup option"),
  ...styles(BLOCK, "caption table tbody tfoot thead tr dialog"),
  ...styles({ display: "block", whiteSpace: "pre" }, "listing plaintext pre xmp"),
  ...styles({ display: "table-cell" }, "td th"),
  ...styles({ display: "inline-block" }, "button input marquee select"),
  ...styles({ display: "inline-block", whiteSpace: "pre" }, "textarea"),
  ...styles({ position: "raised" }, "sup"),
  ...styles({ position: "lowered" }, "sub"),
  ...styles({ isStruck: true }, "del s strike"),
]);

/** For SVG and MathML. */
const FOREIGN_STYLES = new Map([
  ...styles({ display: "none" }, "defs desc metadata symbol title annotation annotation-xml mphantom"),
  ...styles({ display: "none", whiteSpace: "pre" }, "script style"),
  ...styles({ display: "inline-block" }, "foreignObject text mtd mtr"),
]);

/** The roles of WAI-ARIA that change how an element is read. */
const ROLES = new Map<string, Partial<Style>>([
  ["superscript", { position: "raised" }],
  ["subscript", { position: "lowered" }],
  ["deletion", { isStruck: true }],
  ["tab", { mayBeTab: true }],
]);

/** The values of CSS's `display`. Any other leaves the element as it is by default. */
const CSS_DISPLAYS = new Map<string, Display>([
  ["inline", "inline"],
  ...splitOnSpace("inline-block inline-flex inline-grid").map((value) => [value, "inline-block"] as const),
  ...splitOnSpace("block flex flow-root grid list-item table table-row").map((value) => [value, "block"] as const),
]);

const CSS_WHITE_SPACES = new Map<string, WhiteSpace>([
  ["normal", "normal"],
  ["pre-line", "pre-line"],
  ["pre", "pre"],
  ["pre-wrap", "pre"],
  ["break-spaces", "pre"],
]);

/** A class that is named after the style that it gives. One such as `hover:line-through` gives it only at times. */
const STRUCK_CLASS = /(?:^|\s)(?:strike|(?:[\w-]{0,40}[-_])?(?:line-through|strike-?through))(?:\s|$)/;

/** The classes of Pygments, Chroma, Rouge, Torchlight, react-syntax-highlighter and others. */
const GUTTER_CLASS = /(?:^|[\s_-])(?:ln|lnt|line-?(?:nos?|num|number)|gutter)(?:\s|$)/i;

/** Few classes and `style` attributes have these words, and these tests are much quicker than reading them in full. */
const MAYBE_RELEVANT_CLASS = /strike|ln|line|gutter/;
const MAYBE_RELEVANT_STYLE = /user-select|display|visibility|white-space|line-through|vertical-align|relative/i;

/** What is lifted by less than this is only being lined up with an icon. The units are those of CSS. */
const MIN_LIFTS = new Map([["ex", 0.5], ["em", 0.25], ["rem", 0.25], ["px", 4], ["pt", 3], ["%", 25]]);

/** Aligned to the top of a line, these are raised text. Other elements, such as images, are merely aligned. */
const TEXT_ELEMENTS = nameSet("span small font");

/** An element's own style. Most elements share theirs with all others of their name. */
export function styleOf(element: Element): Readonly<Style> {
  if (isXmlElement(element)) return isAmidText(element) ? INLINE : BLOCK;
  return styleByTag(element);
}

const styleByTag = oncePerTag((element): Readonly<Style> => {
  const defaults = element.namespaceURI === HTML_NAMESPACE ? HTML_STYLES : FOREIGN_STYLES;
  let style = defaults.get(element.localName) ?? INLINE;
  if (style.display === "none") return style;
  if (element.localName === "dialog" && !element.hasAttribute("open")) style = { ...style, startsHidden: true };
  for (const attribute of element.attributes) {
    const differences = differencesBy(attribute, element, style);
    if (differences) style = { ...style, ...differences };
  }
  return style;
});

/** XML doesn't say how its elements look. Those of a record get a line each, and those in a sentence stay in it. */
function isAmidText({ previousSibling, nextSibling }: Element): boolean {
  return isWords(previousSibling) || isWords(nextSibling);
}

function isWords(node: ChildNode | null): boolean {
  return node?.nodeType === TEXT_NODE && !isAllSpace(node.data);
}

function differencesBy({ name, value }: Attribute, element: Element, usual: Style): Partial<Style> | undefined {
  switch (name) {
    case "class":
      return MAYBE_RELEVANT_CLASS.test(value) ? classStyle(value, usual) : undefined;
    case "style":
      return MAYBE_RELEVANT_STYLE.test(value) ? declaredStyle(value, element, usual) : undefined;
    case "hidden":
      // `until-found` marks a folded section. Like a closed <details>, it is part of the page's text.
      return asciiLowerCase(value) === "until-found" ? undefined : { startsHidden: true };
    case "popover":
      return { startsHidden: true };
    case "aria-hidden":
      return value === "true" ? { isAriaHidden: true } : undefined;
    case "for":
      return element.localName === "label" ? { mayBeTab: true } : undefined;
    case "role":
      return ROLES.get(value);
    default:
      return undefined;
  }
}

function classStyle(classes: string, usual: Style): Partial<Style> {
  return {
    isStruck: usual.isStruck || STRUCK_CLASS.test(classes),
    isGutter: usual.isGutter || GUTTER_CLASS.test(classes),
  };
}

function declaredStyle(attribute: string, element: Element, usual: Style): Partial<Style> {
  const css = readDeclarations(attribute);
  const display = css.get("display") ?? "";
  const visibility = css.get("visibility");
  const decoration = css.get("text-decoration-line") ?? css.get("text-decoration") ?? "";
  const mayShift = usual.display === "inline" && TEXT_ELEMENTS.has(element.localName);
  return {
    display: usual.display === "table-cell" ? usual.display : CSS_DISPLAYS.get(display) ?? usual.display,
    whiteSpace: usual.whiteSpace ?? CSS_WHITE_SPACES.get(css.get("white-space") ?? ""),
    position: (mayShift ? declaredPosition(css) : undefined) ?? usual.position,
    isStruck: usual.isStruck || decoration.includes("line-through"),
    isGutter: usual.isGutter || (css.get("user-select") ?? css.get("-webkit-user-select")) === "none",
    startsHidden: usual.startsHidden || display === "none" || visibility === "hidden" || visibility === "collapse",
  };
}

function declaredPosition(css: Map<string, string>): Style["position"] | undefined {
  const alignment = css.get("vertical-align") ?? "";
  if (alignment === "sub") return "lowered";
  if (alignment === "super" || isLift(alignment)) return "raised";
  const isSmallAtTop = (alignment === "top" || alignment === "text-top") && isSmaller(css.get("font-size") ?? "");
  const isMovedUp = css.get("position") === "relative" && isLift(css.get("top")?.match(/^-(.*)/)?.[1] ?? "");
  return isSmallAtTop || isMovedUp ? "raised" : undefined;
}

function isLift(length: string): boolean {
  const [, amount, unit] = /^([\d.]+)([a-z%]+)$/.exec(length) ?? [];
  return Number(amount) >= (MIN_LIFTS.get(unit) ?? Infinity);
}

/** Whether a font size is below that of the text around it. One in pixels doesn't tell. */
function isSmaller(size: string): boolean {
  return /^(?:0?\.\d+r?em|\d\d%|(?:x+-)?small(?:er)?)$/.test(size);
}

/** The values in a `style` attribute, in lower case, by property. */
function readDeclarations(attribute: string): Map<string, string> {
  const values = new Map<string, string>();
  const important = new Set<string>();
  for (const declaration of attribute.toLowerCase().split(";")) {
    const [name, rest = ""] = declaration.split(":", 2);
    const property = name.trim();
    if (important.has(property)) continue;
    const [value, priority] = rest.split("!", 2);
    values.set(property, value.trim());
    if (priority?.trim() === "important") important.add(property);
  }
  return values;
}

/** An element's attributes, less whatever in them hides it. */
export function withoutHiding(attributes: readonly Attribute[]): Attribute[] {
  const kept = attributes.filter(({ name }) => name !== "hidden" && name !== "popover");
  return kept.map(({ name, value }) => {
    if (name !== "style") return { name, value };
    const declarations = value.split(";").filter((declaration) => !/^\s*(?:display|visibility)\s*:/i.test(declaration));
    return { name, value: declarations.join(";") };
  });
}
