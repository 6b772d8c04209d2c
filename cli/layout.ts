/** Fitting text and tables into a width, with nothing left out. */
import { table } from "./terminal.ts";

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
