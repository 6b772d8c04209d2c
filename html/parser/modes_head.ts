/**
 * The insertion modes up to the body (HTML standard, §13.2.6.4.1 to 6), and the "text" mode (§13.2.6.4.8).
 *
 * In each mode, a case that returns has dealt with its token. What follows the `switch` is the "anything else" entry.
 */
import { nameSet, skipSpace } from "../ascii.ts";
import { appendChild, createElement, setQuirksMode } from "../edit.ts";
import { DocumentType } from "../nodes.ts";
import type { TreeBuilder } from "./builder.ts";
import { asksForQuirksMode } from "./doctype.ts";
import { inBody } from "./mode_body.ts";
import { closeTemplate, openTemplate } from "./mode_template.ts";
import { inFrameset } from "./modes_end.ts";
import { characters, type CharactersToken, startTag, type TagToken, type Token } from "./tokens.ts";

/** The start tags that later modes hand back to the "in head" mode. */
export const HEAD_CONTENT = nameSet("base basefont bgsound link meta noframes script style template title");
const NOSCRIPT_CONTENT = nameSet("basefont bgsound link meta noframes style");
/** Before the body, other end tags are ignored. */
const END_TAGS_THAT_BEGIN_THE_BODY = nameSet("body html br");

/** Ignores the white space that a token begins with, and returns the rest. */
function ignoreLeadingSpace(token: CharactersToken): CharactersToken {
  return characters(token.data.slice(skipSpace(token.data, 0)));
}

/** Inserts the white space that a token begins with, and returns the rest. */
export function insertLeadingSpace(builder: TreeBuilder, token: CharactersToken): CharactersToken {
  const end = skipSpace(token.data, 0);
  builder.insertCharacters(token.data.slice(0, end));
  return characters(token.data.slice(end));
}

/** §13.2.6.4.1. */
export function initial(builder: TreeBuilder, token: Token): void {
  const { document } = builder;
  switch (token.type) {
    case "characters":
      token = ignoreLeadingSpace(token);
      if (token.data === "") return;
      break;
    case "comment":
      return builder.insertComment(token, document);
    case "doctype":
      appendChild(document, new DocumentType(token.name ?? "", token.publicId ?? "", token.systemId ?? ""));
      if (asksForQuirksMode(token)) setQuirksMode(document);
      builder.mode = beforeHtml;
      return;
  }
  setQuirksMode(document);
  builder.reprocessIn(beforeHtml, token);
}

/** §13.2.6.4.2. */
function beforeHtml(builder: TreeBuilder, token: Token): void {
  switch (token.type) {
    case "doctype":
      return;
    case "comment":
      return builder.insertComment(token, builder.document);
    case "characters":
      token = ignoreLeadingSpace(token);
      if (token.data === "") return;
      break;
    case "startTag":
      if (token.name !== "html") break;
      insertRoot(builder, token);
      builder.mode = beforeHead;
      return;
    case "endTag":
      if (token.name !== "head" && !END_TAGS_THAT_BEGIN_THE_BODY.has(token.name)) return;
  }
  insertRoot(builder, startTag("html"));
  builder.reprocessIn(beforeHead, token);
}

function insertRoot(builder: TreeBuilder, tag: TagToken): void {
  const root = createElement(builder.document, tag.name, tag.attributes);
  appendChild(builder.document, root);
  builder.open.push(root);
}

/** §13.2.6.4.3. */
function beforeHead(builder: TreeBuilder, token: Token): void {
  switch (token.type) {
    case "characters":
      token = ignoreLeadingSpace(token);
      if (token.data === "") return;
      break;
    case "comment":
      return builder.insertComment(token);
    case "doctype":
      return;
    case "startTag":
      if (token.name === "html") return inBody(builder, token);
      if (token.name !== "head") break;
      builder.head = builder.insertElement(token);
      builder.mode = inHead;
      return;
    case "endTag":
      if (token.name !== "head" && !END_TAGS_THAT_BEGIN_THE_BODY.has(token.name)) return;
  }
  builder.head = builder.insertElement(startTag("head"));
  builder.reprocessIn(inHead, token);
}

/** §13.2.6.4.4. */
export function inHead(builder: TreeBuilder, token: Token): void {
  switch (token.type) {
    case "characters":
      token = insertLeadingSpace(builder, token);
      if (token.data === "") return;
      break;
    case "comment":
      return builder.insertComment(token);
    case "doctype":
      return;
    case "startTag":
      switch (token.name) {
        case "html":
          return inBody(builder, token);
        case "base":
          builder.insertVoidElement(token);
          builder.hasBase = true;
          return;
        case "basefont":
        case "bgsound":
        case "link":
        case "meta":
          builder.insertVoidElement(token);
          return;
        case "title":
          return parseTextElement(builder, token, builder.tokenizer.readRcdata(token.name));
        case "noframes":
        case "style":
        case "script":
          return parseTextElement(builder, token, builder.tokenizer.readRawText(token.name));
        case "noscript":
          builder.insertElement(token);
          builder.mode = inHeadNoscript;
          return;
        case "template":
          return openTemplate(builder, token);
        case "head":
          return;
      }
      break;
    case "endTag":
      if (token.name === "head") {
        builder.open.pop();
        builder.mode = afterHead;
        return;
      }
      if (token.name === "template") return closeTemplate(builder);
      if (!END_TAGS_THAT_BEGIN_THE_BODY.has(token.name)) return;
  }
  builder.open.pop();
  builder.reprocessIn(afterHead, token);
}

/** §13.2.6.4.5. */
function inHeadNoscript(builder: TreeBuilder, token: Token): void {
  switch (token.type) {
    case "doctype":
      return;
    case "characters":
      token = insertLeadingSpace(builder, token);
      if (token.data === "") return;
      break;
    case "comment":
      return inHead(builder, token);
    case "startTag":
      if (token.name === "html") return inBody(builder, token);
      if (NOSCRIPT_CONTENT.has(token.name)) return inHead(builder, token);
      if (token.name === "head" || token.name === "noscript") return;
      break;
    case "endTag":
      if (token.name === "noscript") {
        builder.open.pop();
        builder.mode = inHead;
        return;
      }
      if (token.name !== "br") return;
  }
  builder.open.pop();
  builder.reprocessIn(inHead, token);
}

/** §13.2.6.4.6. */
export function afterHead(builder: TreeBuilder, token: Token): void {
  switch (token.type) {
    case "characters":
      token = insertLeadingSpace(builder, token);
      if (token.data === "") return;
      break;
    case "comment":
      return builder.insertComment(token);
    case "doctype":
      return;
    case "startTag":
      if (token.name === "html") return inBody(builder, token);
      if (token.name === "body") {
        builder.insertElement(token);
        builder.framesetOk = false;
        builder.mode = inBody;
        return;
      }
      if (token.name === "frameset") {
        builder.insertElement(token);
        builder.mode = inFrameset;
        return;
      }
      if (HEAD_CONTENT.has(token.name)) {
        builder.open.push(builder.head!);
        inHead(builder, token);
        builder.open.remove(builder.head!);
        return;
      }
      if (token.name === "head") return;
      break;
    case "endTag":
      if (!END_TAGS_THAT_BEGIN_THE_BODY.has(token.name)) return;
  }
  builder.insertElement(startTag("body"));
  builder.reprocessIn(inBody, token);
}

/** §13.2.6.2, the generic raw text and RCDATA element parsing algorithms. The tokenizer has read `content` whole. */
export function parseTextElement(builder: TreeBuilder, tag: TagToken, content: string): void {
  builder.insertElement(tag);
  builder.insertCharacters(content);
  builder.originalMode = builder.mode;
  builder.mode = text;
}

/** §13.2.6.4.8. The element's characters are in already, so the token is its end tag or the end of the file. */
function text(builder: TreeBuilder, token: Token): void {
  builder.open.pop();
  builder.mode = builder.originalMode;
  if (token.type === "endOfFile") builder.mode(builder, token);
}
