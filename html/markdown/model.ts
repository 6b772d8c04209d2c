/**
 * What Markdown can express. A page is read into these values, and they are then written out.
 *
 * Unlike a page's tree, they nest only to a bounded depth, so code may recurse over them.
 */

/** Where a link or an image points. */
export interface Target {
  url: string;
  title: string;
}

export type EmphasisKind = "emphasis" | "strong" | "strikethrough";

export interface Emphasis {
  kind: EmphasisKind;
  children: Inline[];
}

export interface Link {
  kind: "link";
  target: Target;
  children: Inline[];
}

/** Text that is not yet escaped. */
export interface Literal {
  kind: "text" | "code";
  text: string;
}

export interface Image {
  kind: "image";
  target: Target;
  alt: string;
}

export type Inline = Literal | Emphasis | Link | Image | { kind: "break" };

export interface List {
  kind: "list";
  /** The first item's number, or undefined for bullets. */
  start: number | undefined;
  /** Whether the items are paragraphs, with blank lines between them. */
  loose: boolean;
  items: Block[][];
}

export interface Table {
  kind: "table";
  /** As long as the longest row. */
  header: Inline[][];
  rows: Inline[][][];
}

export interface CodeBlock {
  kind: "code";
  language: string;
  code: string;
}

export interface Paragraph {
  kind: "paragraph";
  content: Inline[];
  /** Set if it begins an item of a task list. */
  task?: "done" | "open";
}

export type Block =
  | Paragraph
  | { kind: "heading"; level: number; content: Inline[] }
  | { kind: "quote"; blocks: Block[] }
  | { kind: "rule" }
  | CodeBlock
  | List
  | Table;
