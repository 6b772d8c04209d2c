/** The "in body" insertion mode (HTML standard, §13.2.6.4.7). Its entries are in the standard's order. */
import { asciiLowerCase, isAllSpace, namesIn } from "../ascii.ts";
import { removeNode } from "../edit.ts";
import { MATHML_NAMESPACE, SVG_NAMESPACE } from "../nodes.ts";
import { runAdoptionAgency } from "./adoption_agency.ts";
import type { TreeBuilder } from "./builder.ts";
import {
  BUTTON_SCOPE,
  DEFINITION_ITEM,
  HEADING,
  ITEM_BOUNDARY,
  LIST_ITEM_SCOPE,
  SCOPE,
  SPECIAL,
} from "./categories.ts";
import { insertForeignElement } from "./foreign_content.ts";
import { inTemplate } from "./mode_template.ts";
import { afterBody, inFrameset } from "./modes_end.ts";
import { inHead, parseTextElement } from "./modes_head.ts";
import { inTable } from "./modes_table.ts";
import { attributeOf, startTag, type TagToken, type Token } from "./tokens.ts";

type TagRule = (builder: TreeBuilder, tag: TagToken) => void;

const START_TAG_RULES = new Map<string, TagRule>();
const END_TAG_RULES = new Map<string, TagRule>();

/** "A start tag whose tag name is one of". */
function onStartTag(names: string, rule: TagRule): void {
  for (const name of namesIn(names)) START_TAG_RULES.set(name, rule);
}

/** "An end tag whose tag name is one of". */
function onEndTag(names: string, rule: TagRule): void {
  for (const name of namesIn(names)) END_TAG_RULES.set(name, rule);
}

/** §13.2.6.4.7. */
export function inBody(builder: TreeBuilder, token: Token): void {
  switch (token.type) {
    case "characters":
      return anyCharacters(builder, token.data);
    case "comment":
      return builder.insertComment(token);
    case "doctype":
      return;
    case "startTag": {
      const rule = START_TAG_RULES.get(token.name) ?? anyOtherStartTag;
      return rule(builder, token);
    }
    case "endTag": {
      const rule = END_TAG_RULES.get(token.name) ?? anyOtherEndTag;
      return rule(builder, token);
    }
    case "endOfFile":
      if (builder.inTemplate) inTemplate(builder, token);
  }
}

function anyCharacters(builder: TreeBuilder, data: string): void {
  const text = builder.tokenizer.hasNull ? data.replaceAll("\0", "") : data;
  if (text === "") return;
  builder.reconstructFormattingElements();
  builder.insertCharacters(text);
  if (builder.framesetOk && !isAllSpace(text)) builder.framesetOk = false;
}

/** "If the stack of open elements has a p element in button scope, then close a p element." */
function closeParagraph(builder: TreeBuilder): void {
  builder.open.closeInScope("p", BUTTON_SCOPE);
}

function secondElementIsBody({ open }: TreeBuilder): boolean {
  return open.length > 1 && open.isNamed(1, "body");
}

/** Whether an `<input>` tag has `type=hidden`. */
export function isHiddenInput(tag: TagToken): boolean {
  return asciiLowerCase(attributeOf(tag, "type") ?? "") === "hidden";
}

// The document's own elements

onStartTag("html", (builder, tag) => {
  if (!builder.inTemplate) builder.addMissingAttributes(builder.open.at(0), tag);
});

onStartTag("base basefont bgsound link meta noframes script style template title", inHead);

onEndTag("template", inHead);

onStartTag("body", (builder, tag) => {
  if (!secondElementIsBody(builder) || builder.inTemplate) return;
  builder.framesetOk = false;
  builder.addMissingAttributes(builder.open.at(1), tag);
});

onStartTag("frameset", (builder, tag) => {
  if (!secondElementIsBody(builder) || !builder.framesetOk) return;
  removeNode(builder.open.at(1));
  builder.open.popThrough(1);
  builder.insertElement(tag);
  builder.mode = inFrameset;
});

onEndTag("body", (builder) => {
  if (builder.open.hasInScope("body")) builder.mode = afterBody;
});

onEndTag("html", (builder, tag) => {
  if (builder.open.hasInScope("body")) builder.reprocessIn(afterBody, tag);
});

// Blocks

const BLOCKS = `address article aside blockquote center details dialog dir div dl fieldset figcaption figure footer
  header hgroup main menu nav ol search section summary ul`;

onStartTag(`${BLOCKS} p`, (builder, tag) => {
  closeParagraph(builder);
  builder.insertElement(tag);
});

onStartTag("h1 h2 h3 h4 h5 h6", (builder, tag) => {
  closeParagraph(builder);
  if (builder.open.currentIsIn(HEADING)) builder.open.pop();
  builder.insertElement(tag);
});

onStartTag("pre listing", (builder, tag) => {
  closeParagraph(builder);
  builder.insertElement(tag);
  builder.ignoresLineFeed = true;
  builder.framesetOk = false;
});

onStartTag("form", (builder, tag) => {
  if (builder.form && !builder.inTemplate) return;
  closeParagraph(builder);
  const form = builder.insertElement(tag);
  if (!builder.inTemplate) builder.form = form;
});

onStartTag("li", (builder, tag) => {
  builder.framesetOk = false;
  builder.open.closeInScope("li", ITEM_BOUNDARY);
  closeParagraph(builder);
  builder.insertElement(tag);
});

onStartTag("dd dt", (builder, tag) => {
  builder.framesetOk = false;
  builder.open.closeAnyInScope(DEFINITION_ITEM, ITEM_BOUNDARY);
  closeParagraph(builder);
  builder.insertElement(tag);
});

onStartTag("plaintext", (builder, tag) => {
  closeParagraph(builder);
  builder.insertElement(tag);
  anyCharacters(builder, builder.tokenizer.readRawText(tag.name));
});

onStartTag("button", (builder, tag) => {
  builder.open.closeInScope("button");
  builder.reconstructFormattingElements();
  builder.insertElement(tag);
  builder.framesetOk = false;
});

onEndTag(`${BLOCKS} button listing pre select`, (builder, tag) => {
  builder.open.closeInScope(tag.name);
});

onEndTag("form", (builder) => {
  const { open, form } = builder;
  if (builder.inTemplate) {
    open.closeInScope("form");
    return;
  }
  builder.form = null;
  if (!form || !open.hasElementInScope(form)) return;
  open.generateImpliedEndTags();
  open.remove(form);
});

onEndTag("p", (builder) => {
  if (!builder.open.hasInScope("p", BUTTON_SCOPE)) builder.insertElement(startTag("p"));
  closeParagraph(builder);
});

onEndTag("li", (builder) => {
  builder.open.closeInScope("li", LIST_ITEM_SCOPE);
});

onEndTag("dd dt", (builder, tag) => {
  builder.open.closeInScope(tag.name);
});

onEndTag("h1 h2 h3 h4 h5 h6", (builder) => {
  builder.open.closeAnyInScope(HEADING, SCOPE);
});

// Formatting elements

function insertFormattingElement(builder: TreeBuilder, tag: TagToken): void {
  builder.reconstructFormattingElements();
  builder.formatting.push(builder.insertElement(tag));
}

onStartTag("a", (builder, tag) => {
  const unclosed = builder.formatting.find("a");
  if (unclosed) {
    runAdoptionAgency(builder, "a");
    builder.formatting.remove(unclosed);
    builder.open.remove(unclosed);
  }
  insertFormattingElement(builder, tag);
});

onStartTag("b big code em font i s small strike strong tt u", insertFormattingElement);

onStartTag("nobr", (builder, tag) => {
  builder.reconstructFormattingElements();
  if (builder.open.hasInScope("nobr")) runAdoptionAgency(builder, "nobr");
  insertFormattingElement(builder, tag);
});

onEndTag("a b big code em font i nobr s small strike strong tt u", (builder, tag) => {
  runAdoptionAgency(builder, tag.name);
});

// Embedded objects and tables

onStartTag("applet marquee object", (builder, tag) => {
  builder.reconstructFormattingElements();
  builder.insertElement(tag);
  builder.formatting.insertMarker();
  builder.framesetOk = false;
});

onEndTag("applet marquee object", (builder, tag) => {
  const closed = builder.open.closeInScope(tag.name);
  if (closed) builder.formatting.clearToLastMarker();
});

onStartTag("table", (builder, tag) => {
  if (builder.document.compatMode !== "BackCompat") closeParagraph(builder);
  builder.insertElement(tag);
  builder.framesetOk = false;
  builder.mode = inTable;
});

// Void elements

function insertVoidInlineElement(builder: TreeBuilder, tag: TagToken): void {
  builder.reconstructFormattingElements();
  builder.insertVoidElement(tag);
  builder.framesetOk = false;
}

onEndTag("br", (builder) => insertVoidInlineElement(builder, startTag("br")));

onStartTag("area br embed img keygen wbr", insertVoidInlineElement);

onStartTag("input", (builder, tag) => {
  builder.open.closeInScope("select");
  builder.reconstructFormattingElements();
  builder.insertVoidElement(tag);
  if (!isHiddenInput(tag)) builder.framesetOk = false;
});

onStartTag("param source track", (builder, tag) => {
  builder.insertVoidElement(tag);
});

onStartTag("hr", (builder, tag) => {
  closeParagraph(builder);
  if (builder.open.hasInScope("select")) builder.open.generateImpliedEndTags();
  builder.insertVoidElement(tag);
  builder.framesetOk = false;
});

onStartTag("image", (builder, tag) => insertVoidInlineElement(builder, startTag("img", tag.attributes)));

// Elements that hold only text. With scripting off, <noscript> is not one of them.

onStartTag("textarea", (builder, tag) => {
  const content = builder.tokenizer.readRcdata(tag.name);
  builder.framesetOk = false;
  parseTextElement(builder, tag, content.startsWith("\n") ? content.slice(1) : content);
});

onStartTag("xmp", (builder, tag) => {
  closeParagraph(builder);
  builder.reconstructFormattingElements();
  builder.framesetOk = false;
  parseTextElement(builder, tag, builder.tokenizer.readRawText(tag.name));
});

onStartTag("iframe", (builder, tag) => {
  builder.framesetOk = false;
  parseTextElement(builder, tag, builder.tokenizer.readRawText(tag.name));
});

onStartTag("noembed", (builder, tag) => {
  parseTextElement(builder, tag, builder.tokenizer.readRawText(tag.name));
});

// <select>. Since 2025 it has no insertion modes of its own, and may hold any markup.

onStartTag("select", (builder, tag) => {
  const closedAnother = builder.open.closeInScope("select");
  if (closedAnother) return;
  builder.reconstructFormattingElements();
  builder.insertElement(tag);
  builder.framesetOk = false;
});

onStartTag("option optgroup", (builder, tag) => {
  const { open } = builder;
  if (open.hasInScope("select")) open.generateImpliedEndTags(tag.name === "option" ? "optgroup" : undefined);
  else if (open.currentIs("option")) open.pop();
  builder.reconstructFormattingElements();
  builder.insertElement(tag);
});

// To the standard this is "any other start tag". It is noted here so that it can be filled in later.
onStartTag("selectedcontent", (builder, tag) => {
  anyOtherStartTag(builder, tag);
  builder.selectedContents.push(builder.open.current);
});

// Ruby, MathML, SVG and the rest

onStartTag("rb rtc", (builder, tag) => {
  if (builder.open.hasInScope("ruby")) builder.open.generateImpliedEndTags();
  builder.insertElement(tag);
});

onStartTag("rp rt", (builder, tag) => {
  if (builder.open.hasInScope("ruby")) builder.open.generateImpliedEndTags("rtc");
  builder.insertElement(tag);
});

onStartTag("math", (builder, tag) => {
  builder.reconstructFormattingElements();
  insertForeignElement(builder, tag, MATHML_NAMESPACE);
});

onStartTag("svg", (builder, tag) => {
  builder.reconstructFormattingElements();
  insertForeignElement(builder, tag, SVG_NAMESPACE);
});

onStartTag("caption col colgroup frame head tbody td tfoot th thead tr", () => {
  // Out of place here, so it is ignored.
});

function anyOtherStartTag(builder: TreeBuilder, tag: TagToken): void {
  builder.reconstructFormattingElements();
  builder.insertElement(tag);
}

function anyOtherEndTag(builder: TreeBuilder, tag: TagToken): void {
  builder.open.closeInScope(tag.name, SPECIAL);
}
