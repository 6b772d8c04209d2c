/** Turns the lines of a list into starts. A start is one line of text: a URL, or a URL with its data as JSON. */
import { Buffer } from "node:buffer";
import { MOST_BYTES } from "../../crawl/extract/follow.ts";
import { say } from "../terminal.ts";
import { type CsvRow, CsvRows } from "./csv_rows.ts";
import { columnNames, isComment, type PlainShape, type TableShape } from "./shape.ts";
import { PLAIN_URL, problemOf, stripLine } from "./url_line.ts";

const MOST_REPORTED = 20;
/** What a decoder puts in the place of bytes that aren't UTF-8. */
const REPLACEMENT = "\ufffd";

/** Some whole lines of a list. */
export interface Piece {
  lines: string[];
  isUtf8: boolean;
}

export interface ListReader {
  /** Reports bad lines or rows by their numbers, and gives the starts on the others. */
  startsIn(piece: Piece): string[];
  end(): void;
}

/** A long list with one mistake throughout must not flood the terminal. */
class Complaints {
  #count = 0;

  /** `rest` follows the number of those that are not shown. */
  constructor(readonly rest: string) {}

  add(message: string): void {
    this.#count++;
    if (this.#count <= MOST_REPORTED) say(message);
  }

  end(): void {
    if (this.#count > MOST_REPORTED) say(`${this.#count - MOST_REPORTED} more ${this.rest}`);
  }
}

export class PlainReader implements ListReader {
  readonly #leftOut: Complaints;
  #lineNumber = 0;

  /** `name` is what messages call the list. */
  constructor(readonly name: string, readonly shape: PlainShape) {
    this.#leftOut = new Complaints(`lines of ${name} are left out.`);
  }

  startsIn({ lines, isUtf8 }: Piece): string[] {
    const urls: string[] = [];
    for (const line of lines) {
      this.#lineNumber++;
      const url = PLAIN_URL.test(line) ? line : this.#urlOn(line, isUtf8);
      if (url) urls.push(url);
    }
    return urls;
  }

  end(): void {
    this.#leftOut.end();
  }

  #urlOn(line: string, isUtf8: boolean): string | undefined {
    const stripped = stripLine(line);
    if (!stripped) return undefined;
    if (this.#lineNumber === this.shape.headerLine) {
      say(`${this.name}, line ${this.#lineNumber}, is read as the header.`);
      return undefined;
    }
    const isGarbled = !isUtf8 && stripped.includes(REPLACEMENT);
    const problem = isGarbled ? "it is not UTF-8 text; save the list as UTF-8" : problemOf(stripped);
    if (!problem) return stripped;
    this.#leftOut.add(`${this.name}, line ${this.#lineNumber}, is left out: ${problem}`);
    return undefined;
  }
}

/** A delimiter has been dealt with, so a second URL in a cell is a part of the first, as in an archive's URLs. */
function problemOfCell(cell: string): string | undefined {
  if (!cell) return "its URL is empty";
  return PLAIN_URL.test(cell) ? undefined : problemOf(cell);
}

export class TableReader implements ListReader {
  readonly #rows: CsvRows;
  readonly #leftOut: Complaints;
  readonly #tooWide: Complaints;
  #names: string[];
  #isBeforeSepLine: boolean;

  constructor(readonly name: string, readonly shape: TableShape) {
    this.#rows = new CsvRows(shape.delimiter);
    this.#leftOut = new Complaints(`rows of ${name} are left out.`);
    this.#tooWide = new Complaints(`rows of ${name} have more cells than the header.`);
    this.#names = columnNames(shape.headings, shape.headings.length);
    this.#isBeforeSepLine = shape.hasSepLine;
  }

  startsIn({ lines, isUtf8 }: Piece): string[] {
    const starts: string[] = [];
    for (const line of this.#isBeforeSepLine ? lines.slice(1) : lines) {
      const row = this.#rows.add(line);
      if (!isUtf8 && line.includes(REPLACEMENT)) {
        const number = row?.number ?? this.#rows.unclosedRow;
        throw new Error(`${this.name}, row ${number}, is not UTF-8 text. Save the file as "CSV UTF-8"`);
      }
      const start = row && this.#startOf(row);
      if (start) starts.push(start);
    }
    this.#isBeforeSepLine = false;
    return starts;
  }

  end(): void {
    const { unclosedRow } = this.#rows;
    if (unclosedRow !== undefined) throw this.#strayQuoteError(unclosedRow);
    this.#leftOut.end();
    this.#tooWide.end();
  }

  /** The rows that such a quote has swallowed can't be told apart any more. */
  #strayQuoteError(number: number): Error {
    return new Error(`${this.name}, row ${number}, has a quote that is not closed. Write a quote in a cell as ""`);
  }

  #startOf(row: CsvRow): string | undefined {
    const { number, cells } = row;
    const { headerRow, headings, urlColumn } = this.shape;
    if (row.hasStrayQuote) throw this.#strayQuoteError(number);
    if (!cells.some(Boolean)) return undefined;
    const url = cells[urlColumn] ?? "";
    const problem = problemOfCell(url);
    if (number <= headerRow) return problem ? undefined : this.#leaveOut(row, "it stands above the header");
    if (problem) return isComment(row) ? undefined : this.#leaveOut(row, problem);

    if (headings.length > 0 && cells.slice(headings.length).some(Boolean)) {
      const advice = "If its URL holds the delimiter, put the URL in double quotes.";
      this.#tooWide.add(`${this.name}, row ${number}, has more cells than the header. ${advice}`);
    }
    const data = this.#dataOf(cells);
    if (data.size === 0) return url;
    const json = JSON.stringify(Object.fromEntries(data));
    if (Buffer.byteLength(json) > MOST_BYTES.data) {
      return this.#leaveOut(row, `its other cells take more than ${MOST_BYTES.data} bytes`);
    }
    return `{"url":${JSON.stringify(url)},"data":${json}}`;
  }

  #leaveOut({ number }: CsvRow, problem: string): undefined {
    this.#leftOut.add(`${this.name}, row ${number}, is left out: ${problem}`);
  }

  #dataOf(cells: string[]): Map<string, string> {
    const { headings, urlColumn } = this.shape;
    if (cells.length > this.#names.length) this.#names = columnNames(headings, cells.length);
    const data = new Map<string, string>();
    for (let i = 0; i < Math.max(cells.length, headings.length); i++) {
      // A spreadsheet also writes the empty columns beside its table.
      const isUnused = !headings[i] && !cells[i];
      if (i !== urlColumn && !isUnused) data.set(this.#names[i], cells[i] ?? "");
    }
    return data;
  }
}
