/** The insertion modes after the body, and those of pages of frames (HTML standard, §13.2.6.4.17 to 21). */
import { isAllSpace } from "../ascii.ts";
import type { TreeBuilder } from "./builder.ts";
import { inBody } from "./mode_body.ts";
import { inHead } from "./modes_head.ts";
import { characters, type Token } from "./tokens.ts";

/** What is left of a text in a mode that ignores all characters but white space. */
export function onlySpace(text: string): string {
  return text.replace(/[^\t\n\f\r ]+/g, "");
}

/** §13.2.6.4.17. */
export function afterBody(builder: TreeBuilder, token: Token): void {
  switch (token.type) {
    case "characters":
      if (isAllSpace(token.data)) return inBody(builder, token);
      break;
    case "comment":
      return builder.insertComment(token, builder.open.at(0));
    case "doctype":
    case "endOfFile":
      return;
    case "startTag":
      if (token.name === "html") return inBody(builder, token);
      break;
    case "endTag":
      if (token.name !== "html") break;
      builder.mode = afterAfterBody;
      return;
  }
  builder.reprocessIn(inBody, token);
}

/** §13.2.6.4.18. */
export function inFrameset(builder: TreeBuilder, token: Token): void {
  switch (token.type) {
    case "characters":
      return builder.insertCharacters(onlySpace(token.data));
    case "comment":
      return builder.insertComment(token);
    case "startTag":
      if (token.name === "html") inBody(builder, token);
      else if (token.name === "frameset") builder.insertElement(token);
      else if (token.name === "frame") builder.insertVoidElement(token);
      else if (token.name === "noframes") inHead(builder, token);
      return;
    case "endTag":
      if (token.name !== "frameset") return;
      builder.open.pop();
      if (!builder.open.currentIs("frameset")) builder.mode = afterFrameset;
  }
}

/** §13.2.6.4.19. */
function afterFrameset(builder: TreeBuilder, token: Token): void {
  switch (token.type) {
    case "characters":
      return builder.insertCharacters(onlySpace(token.data));
    case "comment":
      return builder.insertComment(token);
    case "startTag":
      if (token.name === "html") inBody(builder, token);
      else if (token.name === "noframes") inHead(builder, token);
      return;
    case "endTag":
      if (token.name === "html") builder.mode = afterAfterFrameset;
  }
}

/** §13.2.6.4.20. */
function afterAfterBody(builder: TreeBuilder, token: Token): void {
  switch (token.type) {
    case "comment":
      return builder.insertComment(token, builder.document);
    case "doctype":
    case "endOfFile":
      return;
    case "characters":
      if (isAllSpace(token.data)) return inBody(builder, token);
      break;
    case "startTag":
      if (token.name === "html") return inBody(builder, token);
  }
  builder.reprocessIn(inBody, token);
}

/** §13.2.6.4.21. */
function afterAfterFrameset(builder: TreeBuilder, token: Token): void {
  switch (token.type) {
    case "comment":
      return builder.insertComment(token, builder.document);
    case "characters":
      return inBody(builder, characters(onlySpace(token.data)));
    case "startTag":
      if (token.name === "html") inBody(builder, token);
      else if (token.name === "noframes") inHead(builder, token);
  }
}
