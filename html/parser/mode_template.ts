/**
 * Templates (HTML standard, §13.2.6.4.4 and 16), and the step that finds the mode again after a template or a
 * table.
 */
import { Document } from "../nodes.ts";
import type { InsertionMode, TreeBuilder } from "./builder.ts";
import { SETS_MODE } from "./categories.ts";
import { inBody } from "./mode_body.ts";
import { inFrameset } from "./modes_end.ts";
import { afterHead, HEAD_CONTENT, inHead } from "./modes_head.ts";
import { inCaption, inCell, inColumnGroup, inRow, inTable, inTableBody } from "./modes_table.ts";
import type { TagToken, Token } from "./tokens.ts";

/** The "in head" mode's entry for `<template>`. A declarative shadow root stays a template, as in `DOMParser`. */
export function openTemplate(builder: TreeBuilder, tag: TagToken): void {
  Document.noteTemplate(builder.document);
  builder.insertElement(tag);
  builder.formatting.insertMarker();
  builder.framesetOk = false;
  builder.mode = inTemplate;
  builder.templateModes.push(inTemplate);
}

/** The "in head" mode's entry for `</template>`. */
export function closeTemplate(builder: TreeBuilder): void {
  if (!builder.inTemplate) return;
  builder.open.popThrough(builder.open.find("template"));
  builder.formatting.clearToLastMarker();
  builder.templateModes.pop();
  resetInsertionMode(builder);
}

/** §13.2.6.4.16. */
export function inTemplate(builder: TreeBuilder, token: Token): void {
  switch (token.type) {
    case "characters":
    case "comment":
    case "doctype":
      return inBody(builder, token);
    case "startTag": {
      if (HEAD_CONTENT.has(token.name)) return inHead(builder, token);
      const mode = modeForTemplateContent(token.name);
      builder.templateModes.pop();
      builder.templateModes.push(mode);
      return builder.reprocessIn(mode, token);
    }
    case "endTag":
      if (token.name === "template") inHead(builder, token);
      return;
    case "endOfFile":
      // The standard reprocesses the token after each template. That does nothing until the last one is closed.
      while (builder.inTemplate) closeTemplate(builder);
      return builder.mode(builder, token);
  }
}

function modeForTemplateContent(firstTagName: string): InsertionMode {
  switch (firstTagName) {
    case "caption":
    case "colgroup":
    case "tbody":
    case "tfoot":
    case "thead":
      return inTable;
    case "col":
      return inColumnGroup;
    case "tr":
      return inTableBody;
    case "td":
    case "th":
      return inRow;
    default:
      return inBody;
  }
}

/** §13.2.4.1, "reset the insertion mode appropriately". */
export function resetInsertionMode(builder: TreeBuilder): void {
  const { open } = builder;
  builder.mode = modeInside(builder, open.at(open.findIn(SETS_MODE)).localName);
}

function modeInside(builder: TreeBuilder, elementName: string): InsertionMode {
  switch (elementName) {
    case "td":
    case "th":
      return inCell;
    case "tr":
      return inRow;
    case "tbody":
    case "thead":
    case "tfoot":
      return inTableBody;
    case "caption":
      return inCaption;
    case "colgroup":
      return inColumnGroup;
    case "table":
      return inTable;
    case "template":
      return builder.templateModes.at(-1)!;
    case "head":
      return inHead;
    case "frameset":
      return inFrameset;
    case "html":
      return afterHead;
    default:
      return inBody;
  }
}
