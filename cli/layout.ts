/** Fitting text and tables into a width, with nothing left out. */
import { escapeUnsafe } from "./terminal.ts";

/** Breaks at spaces. A word that is too long, such as a URL, stays whole so that it can be copied. */
export function wrap(text: string, width: number, indent: string): string[] {
  const lines: string[] = [];
  let line = "";
  for (const word of text.split(" ")) {
    if (line && indent.length + line.length + 1 + word.length > width) {
      lines.push(indent + line);
      line = "";
    }
    line = line ? `${line} ${word}` : word;
  }
  return [...lines, indent + line];
}

/** The rows as lines, with each column as wide as its widest cell. */
export function table(rows: (string | number)[][]): string[] {
  // Escaping makes a cell longer, so it comes before measuring.
  const textRows = rows.map((row) => row.map((cell) => escapeUnsafe(String(cell))));
  const widths: number[] = [];
  for (const row of textRows) {
    for (let i = 0; i < row.length; i++) widths[i] = Math.max(widths[i] ?? 0, row[i].length);
  }
  return textRows.map((row) => row.map((cell, i) => cell.padEnd(widths[i])).join("  ").trimEnd());
}

function fits(lines: string[], width: number): boolean {
  return lines.every((line) => line.length <= width);
}

/** A table that is too wide becomes several, one under the other. Each repeats the first column. */
export function stackedTables(rows: string[][], width: number): string[] {
  const tableOf = (start: number, end: number) => table(rows.map((row) => [row[0], ...row.slice(start, end)]));
  const columnCount = rows[0].length;
  const lines: string[] = [];
  let start = 1;
  while (start < columnCount) {
    let end = start + 1;
    while (end < columnCount && fits(tableOf(start, end + 1), width)) end++;
    if (start > 1) lines.push("");
    for (const line of tableOf(start, end)) lines.push(line);
    start = end;
  }
  return lines;
}
