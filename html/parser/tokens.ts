/** What the tokenizer hands to tree construction (HTML standard, §13.2.5). */
import type { Attribute, Tag } from "../nodes.ts";

/** A start tag or an end tag. One token may stand for all the tags of a page that are written the same. */
export interface TagToken {
  readonly type: "startTag" | "endTag";
  /** In lower case. */
  readonly name: string;
  readonly attributes: readonly Attribute[];
  readonly selfClosing: boolean;
  /** What the HTML elements that are made for it share, once there is one. */
  htmlTag: Tag | undefined;
}

/** The standard has a token for each character. This one stands for all of them up to the next other token. */
export interface CharactersToken {
  readonly type: "characters";
  readonly data: string;
}

export interface CommentToken {
  readonly type: "comment";
  readonly data: string;
}

/** A part that is missing is undefined, which differs from empty. */
export interface DoctypeToken {
  readonly type: "doctype";
  name: string | undefined;
  publicId: string | undefined;
  systemId: string | undefined;
  forceQuirks: boolean;
}

export interface EndOfFileToken {
  readonly type: "endOfFile";
}

export type Token = TagToken | CharactersToken | CommentToken | DoctypeToken | EndOfFileToken;

export const NO_ATTRIBUTES: readonly Attribute[] = [];
export const END_OF_FILE: EndOfFileToken = { type: "endOfFile" };

/** A start tag that the page leaves out, such as `<tbody>`. */
export function startTag(name: string, attributes: readonly Attribute[] = NO_ATTRIBUTES): TagToken {
  return { type: "startTag", name, attributes, selfClosing: false, htmlTag: undefined };
}

/** An end tag that the page leaves out. */
export function endTag(name: string): TagToken {
  return { type: "endTag", name, attributes: NO_ATTRIBUTES, selfClosing: false, htmlTag: undefined };
}

export function characters(data: string): CharactersToken {
  return { type: "characters", data };
}

/** The value of a tag's attribute. */
export function attributeOf(tag: TagToken, name: string): string | undefined {
  return tag.attributes.find((attribute) => attribute.name === name)?.value;
}
