/** Writes blocks as lines of Markdown. */
import { longestBacktickRun } from "./escape.ts";
import type { Block, CodeBlock, List, Paragraph, Table } from "./model.ts";
import { cellText, headingText, paragraphLines } from "./write_inline.ts";

/**
 * Each line in a list or a quote is indented, so millions of short lines, deeply nested, would give gigabytes of
 * indentation. A page that needs more characters of it than this is written without its lists and quotes.
 */
const MAX_INDENTATION = 20_000_000;

/** CommonMark's limit on an item's number. */
export const MAX_ITEM_NUMBER = 999_999_999;

const TASK_BOXES = { done: "[x] ", open: "[ ] " };

/** The Markdown for some blocks. */
export function writeBlocks(blocks: Block[]): string {
  const writer = new BlockWriter();
  writer.writeAll(blocks, true);
  if (writer.indentation <= MAX_INDENTATION) return writer.lines.join("\n");
  return writeBlocks(withoutNesting(blocks));
}

function withoutNesting(blocks: Block[]): Block[] {
  return blocks.flatMap((block) => {
    if (block.kind === "quote") return withoutNesting(block.blocks);
    return block.kind === "list" ? withoutNesting(block.items.flat()) : [block];
  });
}

class BlockWriter {
  readonly lines: string[] = [];
  /** How many characters of prefixes the lines have needed. */
  indentation = 0;
  /** What the next line begins with. It has the markers of the items that this line opens. */
  #nextPrefix = "";
  /** What later lines begin with. */
  #prefix = "";

  /** Unless `loose`, blank lines are left out where they can be, as one would make the whole list loose. */
  writeAll(blocks: Block[], loose: boolean): void {
    let previous: Block | undefined;
    let otherMarker = false;
    for (const block of blocks) {
      if (previous && (loose || !canFollowDirectly(previous, block))) this.#line("");
      // Two lists in a row would be read as one, unless their markers differ.
      otherMarker = areListsOfOneKind(previous, block) && !otherMarker;
      this.#write(block, otherMarker);
      previous = block;
    }
  }

  #write(block: Block, otherMarker: boolean): void {
    switch (block.kind) {
      case "paragraph":
        return this.#writeParagraph(block);
      case "heading":
        return this.#line(`${"#".repeat(block.level)} ${headingText(block.content)}`.trimEnd());
      case "rule":
        // In a list, dashes would join the bullet, or underline the text above them.
        return this.#line(this.#prefix === "" ? "---" : "***");
      case "code":
        return this.#writeCode(block);
      case "quote":
        return this.#writeNested(block.blocks, "> ", "> ", true);
      case "list":
        return this.#writeList(block, otherMarker);
      case "table":
        return this.#writeTable(block);
    }
  }

  #line(text: string): void {
    this.indentation += this.#nextPrefix.length;
    if (this.indentation > MAX_INDENTATION) return;
    this.lines.push(text === "" ? this.#nextPrefix.trimEnd() : this.#nextPrefix + text);
    this.#nextPrefix = this.#prefix;
  }

  #writeParagraph({ content, task }: Paragraph): void {
    const lines = paragraphLines(content);
    if (task) lines[0] = TASK_BOXES[task] + lines[0];
    for (const line of lines) this.#line(line);
  }

  #writeNested(blocks: Block[], marker: string, indent: string, loose: boolean): void {
    const outer = this.#prefix;
    this.#nextPrefix += marker;
    this.#prefix += indent;
    if (blocks.length === 0) this.#line("");
    this.writeAll(blocks, loose);
    this.#prefix = outer;
    this.#nextPrefix = outer;
  }

  #writeList({ start, items, loose }: List, otherMarker: boolean): void {
    // Three bullets alone on a line would be read as a rule.
    const wouldBeRule = items[0].length === 0 && this.#nextPrefix.endsWith("- - ");
    const usualBullet = wouldBeRule ? "*" : "-";
    const bullet = otherMarker ? "+" : usualBullet;
    const punctuation = otherMarker ? ")" : ".";
    for (let i = 0; i < items.length; i++) {
      if (i > 0 && loose) this.#line("");
      const marker = start === undefined ? `${bullet} ` : `${Math.min(start + i, MAX_ITEM_NUMBER)}${punctuation} `;
      this.#writeNested(items[i], marker, " ".repeat(marker.length), loose);
    }
  }

  #writeCode({ code, language }: CodeBlock): void {
    const fence = "`".repeat(Math.max(3, longestBacktickRun(code) + 1));
    const lines = code.split(/\r\n?|\n/);
    if (lines.at(-1) === "") lines.pop();
    this.#line(fence + language);
    for (const line of lines) this.#line(line);
    this.#line(fence);
  }

  #writeTable({ header, rows }: Table): void {
    this.#writeRow(header.map(cellText));
    this.#writeRow(header.map(() => "---"));
    for (const row of rows) this.#writeRow(row.map(cellText));
  }

  #writeRow(cells: string[]): void {
    this.#line(`| ${cells.join(" | ")} |`);
  }
}

function areListsOfOneKind(first: Block | undefined, second: Block): boolean {
  if (first?.kind !== "list" || second.kind !== "list") return false;
  return (first.start === undefined) === (second.start === undefined);
}

/** Whether a block is still read as itself with no blank line above it. */
function canFollowDirectly(previous: Block, block: Block): boolean {
  if (previous.kind === "table" || block.kind === "table") return false;
  if (previous.kind === "code" || previous.kind === "heading" || previous.kind === "rule") return true;
  if (block.kind === "list") return (block.start ?? 1) === 1 && block.items[0].length > 0;
  if (block.kind === "quote") return previous.kind !== "quote";
  return block.kind !== "paragraph";
}
