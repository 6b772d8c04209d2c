/** SVG and MathML inside HTML (HTML standard, §13.2.6.5). */
import { isAllSpace, nameSet } from "../ascii.ts";
import { MATHML_NAMESPACE, SVG_NAMESPACE, Tag } from "../nodes.ts";
import type { TreeBuilder } from "./builder.ts";
import { HTML, HTML_INTEGRATION_POINT, MATHML_TEXT_INTEGRATION_POINT } from "./categories.ts";
import { MATHML_ATTRIBUTE_NAMES, SVG_ATTRIBUTE_NAMES, SVG_TAG_NAMES } from "./foreign_names.ts";
import type { TagToken, Token } from "./tokens.ts";

const HTML_ONLY_TAGS = nameSet(`
  b big blockquote body br center code dd div dl dt em embed h1 h2 h3 h4 h5 h6 head hr i img li listing menu meta nobr
  ol p pre ruby s small span strong strike sub sup table tt u ul var
`);
const HTML_FONT_ATTRIBUTES = nameSet("color face size");

/** §13.2.6, the tree construction dispatcher: whether the insertion mode's rules don't apply to this token. */
export function isForeignContent({ open }: TreeBuilder, token: Token): boolean {
  if (open.length === 0 || open.currentIsIn(HTML) || token.type === "endOfFile") return false;
  if (token.type === "characters") return !open.currentIsIn(MATHML_TEXT_INTEGRATION_POINT | HTML_INTEGRATION_POINT);
  if (token.type !== "startTag") return true;
  if (open.currentIsIn(MATHML_TEXT_INTEGRATION_POINT)) return token.name === "mglyph" || token.name === "malignmark";
  const { localName, namespaceURI } = open.current;
  if (token.name === "svg" && localName === "annotation-xml" && namespaceURI === MATHML_NAMESPACE) return false;
  return !open.currentIsIn(HTML_INTEGRATION_POINT);
}

/** §13.2.6.5. */
export function inForeignContent(builder: TreeBuilder, token: Token): void {
  switch (token.type) {
    case "characters":
      builder.insertCharacters(token.data.replaceAll("\0", "\ufffd"));
      if (builder.framesetOk && !isAllSpace(token.data.replaceAll("\0", ""))) builder.framesetOk = false;
      return;
    case "comment":
      return builder.insertComment(token);
    case "startTag":
      if (isHtmlOnly(token)) return leaveForeignContent(builder, token);
      return insertForeignElement(builder, token, builder.open.current.namespaceURI);
    case "endTag":
      if (token.name === "br" || token.name === "p") return leaveForeignContent(builder, token);
      return anyOtherEndTag(builder, token);
  }
}

function isHtmlOnly(tag: TagToken): boolean {
  if (tag.name === "font") return tag.attributes.some(({ name }) => HTML_FONT_ATTRIBUTES.has(name));
  return HTML_ONLY_TAGS.has(tag.name);
}

function leaveForeignContent(builder: TreeBuilder, tag: TagToken): void {
  const { open } = builder;
  while (!open.currentIsIn(HTML | HTML_INTEGRATION_POINT | MATHML_TEXT_INTEGRATION_POINT)) open.pop();
  builder.mode(builder, tag);
}

/**
 * Adjusts the case of a tag's names, and inserts its element. An attribute such as `xlink:href` keeps its whole
 * name.
 */
export function insertForeignElement(builder: TreeBuilder, tag: TagToken, namespace: string): void {
  const isSvg = namespace === SVG_NAMESPACE;
  const attributeNames = isSvg ? SVG_ATTRIBUTE_NAMES : MATHML_ATTRIBUTE_NAMES;
  const attributes = tag.attributes.map(({ name, value }) => ({ name: attributeNames.get(name) ?? name, value }));
  const name = isSvg ? SVG_TAG_NAMES.get(tag.name) ?? tag.name : tag.name;
  builder.insertForeignElement(new Tag(name, attributes, namespace));
  if (tag.selfClosing) builder.open.pop();
}

function anyOtherEndTag(builder: TreeBuilder, tag: TagToken): void {
  const { open } = builder;
  const svgName = SVG_TAG_NAMES.get(tag.name);
  for (let i = open.length - 1; !open.isIn(i, HTML); i--) {
    const { localName } = open.at(i);
    if (localName === tag.name || localName === svgName) return open.popThrough(i);
  }
  builder.mode(builder, tag);
}
