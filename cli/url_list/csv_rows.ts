/** Splits lines into the rows and cells of a CSV file (RFC 4180), with any delimiter. */

export interface CsvRow {
  /** As a spreadsheet counts: from 1, with blank rows, and with a cell's line breaks inside one row. */
  number: number;
  /** Without their quotes and outer spaces. */
  cells: string[];
  /** Whether a quote that was never meant as one has joined several lines into this row. */
  hasStrayQuote?: boolean;
}

/** Takes a file line by line. */
export class CsvRows {
  #row: CsvRow = { number: 1, cells: [] };
  /** The text so far of a quoted cell that is still open. */
  #quoted?: string;

  constructor(readonly delimiter: string) {}

  /** The number of the row whose quoted cell has not been closed, if there is one. */
  get unclosedRow(): number | undefined {
    return this.#quoted === undefined ? undefined : this.#row.number;
  }

  /** Returns the row that this line ends, or `undefined` if the line ends inside quotes. */
  add(line: string): CsvRow | undefined {
    let position = 0;
    while (position <= line.length) {
      if (this.#quoted === undefined) position = this.#openCell(line, position);
      let quoted = "";
      if (this.#quoted !== undefined) {
        position = this.#readQuoted(line, position);
        if (position < 0) return undefined;
        quoted = this.#quoted;
        this.#quoted = undefined;
      }
      const delimiterAt = line.indexOf(this.delimiter, position);
      const end = delimiterAt < 0 ? line.length : delimiterAt;
      const unquoted = line.slice(position, end);
      if (unquoted.trim() && quoted.includes("\n")) this.#row.hasStrayQuote = true;
      this.#row.cells.push((quoted + unquoted).trim());
      position = end + 1;
    }
    const row = this.#row;
    this.#row = { number: row.number + 1, cells: [] };
    return row;
  }

  /** Returns where the cell's text begins. People type a space after a comma, even before a quote. */
  #openCell(line: string, start: number): number {
    let position = start;
    while (line[position] === " ") position++;
    if (line[position] !== '"') return position;
    this.#quoted = "";
    return position + 1;
  }

  /** Returns the position after the closing quote, or -1 if this line has none. */
  #readQuoted(line: string, start: number): number {
    let quote = line.indexOf('"', start);
    while (quote >= 0 && line[quote + 1] === '"') quote = line.indexOf('"', quote + 2);
    const text = quote < 0 ? line.slice(start) + "\n" : line.slice(start, quote);
    this.#quoted += text.replaceAll('""', '"');
    return quote < 0 ? -1 : quote + 1;
  }
}
