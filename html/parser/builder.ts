/** The parser's state (HTML standard, §13.2.4), and the steps that create and insert nodes (§13.2.6.1). */
import { appendChild, insertBefore, insertText, setAttributes } from "../edit.ts";
import {
  type Attribute,
  type ChildNode,
  Comment,
  type Document,
  Element,
  HTML_NAMESPACE,
  type ParentNode,
  Tag,
} from "../nodes.ts";
import { TABLE_SCOPE, TABLE_STRUCTURE } from "./categories.ts";
import { FormattingList } from "./formatting_list.ts";
import { OpenElements } from "./open_elements.ts";
import { Tokenizer } from "./tokenizer.ts";
import type { CommentToken, TagToken, Token } from "./tokens.ts";

/** The rules of one insertion mode. To "process a token using the rules for" a mode is to call it. */
export type InsertionMode = (builder: TreeBuilder, token: Token) => void;

/** A place in the tree: inside `parent`, in front of `next`, or at the end if that is null. */
interface Place {
  parent: ParentNode;
  next: ChildNode | null;
}

/** What the insertion modes share. */
export class TreeBuilder {
  readonly document: Document;
  readonly tokenizer: Tokenizer;
  readonly open: OpenElements = new OpenElements();
  readonly formatting: FormattingList;
  mode: InsertionMode;
  /** The mode to return to from the "text" mode. */
  originalMode: InsertionMode;
  readonly templateModes: InsertionMode[] = [];
  head: Element | null = null;
  form: Element | null = null;
  framesetOk = true;
  fosterParenting = false;
  /** Set by `<pre>`: a line feed at the start of the next token is dropped. */
  ignoresLineFeed = false;
  /** `<base>` and `<selectedcontent>` take effect once the tree is whole. */
  hasBase = false;
  readonly selectedContents: Element[] = [];
  /** For `<html>` and `<body>`, once a second such tag has come: their own list of attributes, and its names. */
  readonly #merged = new Map<Element, { attributes: Attribute[]; names: Set<string> }>();

  constructor(document: Document, source: string, mode: InsertionMode) {
    this.document = document;
    this.tokenizer = new Tokenizer(source);
    this.formatting = new FormattingList(source.length);
    this.mode = mode;
    this.originalMode = mode;
  }

  /** "There is a template element on the stack of open elements." */
  get inTemplate(): boolean {
    return this.templateModes.length > 0;
  }

  /** "Switch the insertion mode and reprocess the token." */
  reprocessIn(mode: InsertionMode, token: Token): void {
    this.mode = mode;
    mode(this, token);
  }

  /** "The appropriate place for inserting a node", if the open element at this index is the target. */
  #appropriatePlace(targetIndex: number): Place {
    const { open } = this;
    let target = open.at(targetIndex);
    if (this.fosterParenting && open.isIn(targetIndex, TABLE_STRUCTURE)) {
      // The last table or template. A table always has a parent, since no script can remove it.
      target = open.at(open.findIn(TABLE_SCOPE));
      if (target.localName === "table") return { parent: target.parentNode!, next: target };
    }
    return { parent: target.content ?? target, next: null };
  }

  /** Inserts a node at the appropriate place. The target is the current node, unless another's index is given. */
  insertNode(node: ChildNode, targetIndex: number = this.open.length - 1): void {
    const { parent, next } = this.#appropriatePlace(targetIndex);
    insertBefore(parent, node, next);
  }

  /** "Insert a foreign element." It becomes the current node. */
  insertForeignElement(tag: Tag): Element {
    const element = new Element(this.document, tag);
    this.insertNode(element);
    this.open.push(element);
    return element;
  }

  /** "Insert an HTML element." It becomes the current node. */
  insertElement(token: TagToken): Element {
    token.htmlTag ??= new Tag(token.name, token.attributes, HTML_NAMESPACE);
    return this.insertForeignElement(token.htmlTag);
  }

  /** "Insert an HTML element for the token. Immediately pop the current node off the stack of open elements." */
  insertVoidElement(token: TagToken): Element {
    const element = this.insertElement(token);
    this.open.pop();
    return element;
  }

  /** "Insert a character", for each of these. */
  insertCharacters(data: string): void {
    if (data === "") return;
    const { parent, next } = this.#appropriatePlace(this.open.length - 1);
    insertText(parent, data, next);
  }

  /** "Insert a comment": at the appropriate place, or as the last child of `parent`. */
  insertComment(token: CommentToken, parent?: ParentNode): void {
    const comment = new Comment(token.data);
    if (parent) appendChild(parent, comment);
    else this.insertNode(comment);
  }

  /** Gives an element those of a tag's attributes that it lacks. */
  addMissingAttributes(element: Element, tag: TagToken): void {
    let merged = this.#merged.get(element);
    if (!merged) {
      merged = { attributes: [...element.attributes], names: new Set(element.attributes.map(({ name }) => name)) };
      this.#merged.set(element, merged);
      setAttributes(element, merged.attributes);
    }
    for (const attribute of tag.attributes) {
      if (merged.names.has(attribute.name)) continue;
      merged.names.add(attribute.name);
      merged.attributes.push(attribute);
    }
  }

  /** §13.2.4.3: opens again the formatting elements that were closed without their end tags. */
  reconstructFormattingElements(): void {
    const { formatting, open } = this;
    const { entries } = formatting;
    let firstClosed = entries.length;
    while (firstClosed > 0 && open.indexOf(entries[firstClosed - 1]) < 0) firstClosed--;
    if (firstClosed === entries.length) return;
    for (const entry of entries.slice(firstClosed)) {
      if (!formatting.mayCopy) {
        formatting.remove(entry);
        continue;
      }
      const copy = formatting.copy(entry);
      this.insertNode(copy);
      open.push(copy);
      formatting.replace(entry, copy);
    }
  }
}
