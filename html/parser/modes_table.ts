/**
 * The insertion modes of tables (HTML standard, §13.2.6.4.9 to 15).
 *
 * In each mode, a case that returns has dealt with its token. What comes last is the "anything else" entry.
 */
import { isAllSpace, nameSet } from "../ascii.ts";
import type { TreeBuilder } from "./builder.ts";
import { CELL, TABLE_SCOPE, TABLE_SECTION, TABLE_STRUCTURE } from "./categories.ts";
import { inBody, isHiddenInput } from "./mode_body.ts";
import { resetInsertionMode } from "./mode_template.ts";
import { onlySpace } from "./modes_end.ts";
import { inHead, insertLeadingSpace } from "./modes_head.ts";
import { startTag, type Token } from "./tokens.ts";

const TABLE_PARTS = nameSet("caption col colgroup tbody td tfoot th thead tr");
const SECTIONS = nameSet("tbody tfoot thead");
const CELLS = nameSet("td th");

/** Each mode lists the end tags that it ignores. They are these, less the ones that it has an entry for. */
function isStrayEndTag(token: Token): boolean {
  return token.type === "endTag" && (TABLE_PARTS.has(token.name) || token.name === "body" || token.name === "html");
}

function clearStackBackToTableContext({ open }: TreeBuilder): void {
  while (!open.currentIsIn(TABLE_SCOPE)) open.pop();
}

function clearStackBackToTableBodyContext({ open }: TreeBuilder): void {
  while (!open.currentIsIn(TABLE_SECTION | TABLE_SCOPE)) open.pop();
}

function clearStackBackToTableRowContext({ open }: TreeBuilder): void {
  while (!open.currentIs("tr") && !open.currentIsIn(TABLE_SCOPE)) open.pop();
}

/** §13.2.6.4.9. */
export function inTable(builder: TreeBuilder, token: Token): void {
  const { open } = builder;
  switch (token.type) {
    case "characters":
      if (open.currentIsIn(TABLE_STRUCTURE) || open.currentIs("template")) return inTableText(builder, token.data);
      break;
    case "comment":
      return builder.insertComment(token);
    case "doctype":
      return;
    case "startTag":
      switch (token.name) {
        case "caption":
          clearStackBackToTableContext(builder);
          builder.formatting.insertMarker();
          builder.insertElement(token);
          builder.mode = inCaption;
          return;
        case "colgroup":
          clearStackBackToTableContext(builder);
          builder.insertElement(token);
          builder.mode = inColumnGroup;
          return;
        case "col":
          clearStackBackToTableContext(builder);
          builder.insertElement(startTag("colgroup"));
          return builder.reprocessIn(inColumnGroup, token);
        case "tbody":
        case "tfoot":
        case "thead":
          clearStackBackToTableContext(builder);
          builder.insertElement(token);
          builder.mode = inTableBody;
          return;
        case "td":
        case "th":
        case "tr":
          clearStackBackToTableContext(builder);
          builder.insertElement(startTag("tbody"));
          return builder.reprocessIn(inTableBody, token);
        case "table":
          if (!open.hasInScope("table", TABLE_SCOPE)) return;
          closeTable(builder);
          return builder.mode(builder, token);
        case "style":
        case "script":
        case "template":
          return inHead(builder, token);
        case "input":
          if (!isHiddenInput(token)) break;
          builder.insertVoidElement(token);
          return;
        case "form":
          if (!builder.inTemplate && !builder.form) builder.form = builder.insertVoidElement(token);
          return;
      }
      break;
    case "endTag":
      if (token.name === "table") return closeTable(builder);
      if (isStrayEndTag(token)) return;
      if (token.name === "template") return inHead(builder, token);
      break;
    case "endOfFile":
      return inBody(builder, token);
  }
  fosterParent(builder, token);
}

function closeTable(builder: TreeBuilder): void {
  const closed = builder.open.closeInScope("table", TABLE_SCOPE);
  if (closed) resetInsertionMode(builder);
}

/** What has no place in a table goes in front of it. */
function fosterParent(builder: TreeBuilder, token: Token): void {
  builder.fosterParenting = true;
  inBody(builder, token);
  builder.fosterParenting = false;
}

/** §13.2.6.4.10. That mode gathers the characters up to the next other token, which the tokenizer has done already. */
function inTableText(builder: TreeBuilder, data: string): void {
  const text = builder.tokenizer.hasNull ? data.replaceAll("\0", "") : data;
  if (isAllSpace(text)) builder.insertCharacters(text);
  else fosterParent(builder, { type: "characters", data: text });
}

/** §13.2.6.4.11. */
export function inCaption(builder: TreeBuilder, token: Token): void {
  if (token.type === "endTag" && token.name === "caption") return closeCaption(builder);
  const beginsPart = token.type === "startTag" && TABLE_PARTS.has(token.name);
  if (beginsPart || (token.type === "endTag" && token.name === "table")) {
    if (!builder.open.hasInScope("caption", TABLE_SCOPE)) return;
    closeCaption(builder);
    return inTable(builder, token);
  }
  if (isStrayEndTag(token)) return;
  inBody(builder, token);
}

function closeCaption(builder: TreeBuilder): void {
  const closed = builder.open.closeInScope("caption", TABLE_SCOPE);
  if (!closed) return;
  builder.formatting.clearToLastMarker();
  builder.mode = inTable;
}

/** §13.2.6.4.12. */
export function inColumnGroup(builder: TreeBuilder, token: Token): void {
  const { open } = builder;
  switch (token.type) {
    case "characters":
      // In a template there is no <colgroup> to end, so each of the other characters is ignored.
      if (!open.currentIs("colgroup")) return builder.insertCharacters(onlySpace(token.data));
      token = insertLeadingSpace(builder, token);
      if (token.data === "") return;
      break;
    case "comment":
      return builder.insertComment(token);
    case "doctype":
      return;
    case "startTag":
      if (token.name === "html") return inBody(builder, token);
      if (token.name === "template") return inHead(builder, token);
      if (token.name !== "col") break;
      builder.insertVoidElement(token);
      return;
    case "endTag":
      if (token.name === "col") return;
      if (token.name === "template") return inHead(builder, token);
      if (token.name !== "colgroup" || !open.currentIs("colgroup")) break;
      open.pop();
      builder.mode = inTable;
      return;
    case "endOfFile":
      return inBody(builder, token);
  }
  if (!open.currentIs("colgroup")) return;
  open.pop();
  builder.reprocessIn(inTable, token);
}

/** §13.2.6.4.13. */
export function inTableBody(builder: TreeBuilder, token: Token): void {
  switch (token.type) {
    case "startTag":
      if (token.name === "tr") {
        clearStackBackToTableBodyContext(builder);
        builder.insertElement(token);
        builder.mode = inRow;
        return;
      }
      if (CELLS.has(token.name)) {
        clearStackBackToTableBodyContext(builder);
        builder.insertElement(startTag("tr"));
        return builder.reprocessIn(inRow, token);
      }
      if (TABLE_PARTS.has(token.name)) return closeSectionAndReprocess(builder, token);
      break;
    case "endTag":
      if (SECTIONS.has(token.name)) {
        const closed = builder.open.closeInScope(token.name, TABLE_SCOPE);
        if (closed) builder.mode = inTable;
        return;
      }
      if (token.name === "table") return closeSectionAndReprocess(builder, token);
      if (isStrayEndTag(token)) return;
  }
  inTable(builder, token);
}

function closeSectionAndReprocess(builder: TreeBuilder, token: Token): void {
  const closed = builder.open.closeAnyInScope(TABLE_SECTION, TABLE_SCOPE);
  if (closed) builder.reprocessIn(inTable, token);
}

/** §13.2.6.4.14. */
export function inRow(builder: TreeBuilder, token: Token): void {
  switch (token.type) {
    case "startTag":
      if (CELLS.has(token.name)) {
        clearStackBackToTableRowContext(builder);
        builder.insertElement(token);
        builder.mode = inCell;
        builder.formatting.insertMarker();
        return;
      }
      if (TABLE_PARTS.has(token.name)) return closeRowAndReprocess(builder, token);
      break;
    case "endTag":
      if (token.name === "tr") {
        const closed = builder.open.closeInScope("tr", TABLE_SCOPE);
        if (closed) builder.mode = inTableBody;
        return;
      }
      if (token.name === "table") return closeRowAndReprocess(builder, token);
      if (SECTIONS.has(token.name)) {
        if (builder.open.hasInScope(token.name, TABLE_SCOPE)) closeRowAndReprocess(builder, token);
        return;
      }
      if (isStrayEndTag(token)) return;
  }
  inTable(builder, token);
}

function closeRowAndReprocess(builder: TreeBuilder, token: Token): void {
  const closed = builder.open.closeInScope("tr", TABLE_SCOPE);
  if (closed) builder.reprocessIn(inTableBody, token);
}

/** §13.2.6.4.15. */
export function inCell(builder: TreeBuilder, token: Token): void {
  const { open } = builder;
  switch (token.type) {
    case "startTag":
      if (!TABLE_PARTS.has(token.name)) break;
      closeCell(builder);
      return inRow(builder, token);
    case "endTag":
      if (CELLS.has(token.name)) {
        if (open.hasInScope(token.name, TABLE_SCOPE)) closeCell(builder);
        return;
      }
      if (token.name === "table" || token.name === "tr" || SECTIONS.has(token.name)) {
        if (!open.hasInScope(token.name, TABLE_SCOPE)) return;
        closeCell(builder);
        return inRow(builder, token);
      }
      if (isStrayEndTag(token)) return;
  }
  inBody(builder, token);
}

/** "Close the cell." */
function closeCell(builder: TreeBuilder): void {
  builder.open.closeAnyInScope(CELL, TABLE_SCOPE);
  builder.formatting.clearToLastMarker();
  builder.mode = inRow;
}
