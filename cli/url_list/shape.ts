/** Tells from a list's first lines whether it has one URL a line or is a table, and which column has the URLs. */
import { UsageError } from "../args.ts";
import { type CsvRow, CsvRows } from "./csv_rows.ts";
import { PLAIN_URL, problemOf, stripLine } from "./url_line.ts";

/** One URL on each line. */
export interface PlainShape {
  kind: "plain";
  /** The number of a line that only heads the column. */
  headerLine?: number;
  /** For the user, where the list could have been read in another way. */
  note?: string;
}

export interface TableShape {
  kind: "table";
  delimiter: string;
  /** Whether the first line is Excel's `sep=;`, which is no row. */
  hasSepLine: boolean;
  /** The number of the header's row, or 0 if there is none. */
  headerRow: number;
  /** The header's cells. */
  headings: string[];
  /** From 0. */
  urlColumn: number;
  note?: string;
}

/** The first lines, as they are with one delimiter. */
interface Reading {
  delimiter: string;
  header?: CsvRow;
  /** The rows below the header that hold an address. */
  body: CsvRow[];
}

/** A tab is the least likely to be a part of a cell, so it wins a tie. */
const DELIMITER_NAMES = new Map([["\t", "tabs"], [";", "semicolons"], [",", "commas"]]);
const SEP_LINE = /^"?sep=(.)"?[\t;,\s]*$/i;
const URL_CELL = /^https?:\/\/\S+$/i;
const SCHEMELESS_CELL = /^[\w-]+(\.[\w-]+)*\.[a-z]{2,}(:\d+)?(\/\S*)?$/i;
const URL_HEADING = /^(\w+[ _-])?(url|uri|link|href|address|website|site|page|homepage|domain)s?$/i;
/** Without a header, so many of the lines must be impossible as URLs. A few are only a plain list's bad lines. */
const TELLING_SHARE = 0.2;

const isUrl = (cell: string): boolean => URL_CELL.test(cell);
const isAddress = (cell: string): boolean => isUrl(cell) || SCHEMELESS_CELL.test(cell);
const filledCount = ({ cells }: CsvRow): number => cells.filter(Boolean).length;
const isSameName = (first: string, second: string): boolean => first.toLowerCase() === second.toLowerCase();

/** A row that begins with `#`. A cell with nothing but that sign heads a column of numbers. */
export function isComment({ cells }: CsvRow): boolean {
  return cells[0].startsWith("#") && (cells[0] !== "#" || cells.length === 1);
}

/** The name of a column that has no heading. */
function unnamedColumn(index: number): string {
  return `column_${index + 1}`;
}

/** A name of its own for each column. A heading that comes again gets a number: `price`, `price_2`. */
export function columnNames(headings: string[], count: number): string[] {
  const names = new Set<string>();
  for (let i = 0; i < count; i++) {
    const heading = headings[i] || unnamedColumn(i);
    let name = heading;
    for (let repeat = 2; names.has(name); repeat++) name = `${heading}_${repeat}`;
    names.add(name);
  }
  return [...names];
}

function namesUrlColumn({ cells }: CsvRow, wanted: string | undefined): boolean {
  return cells.some((cell) => URL_HEADING.test(cell) || wanted !== undefined && isSameName(cell, wanted));
}

/** A title fills fewer cells than the header below it, and a row whose URL is missing names no URL column. */
function findHeader(rows: CsvRow[], holdsAddress: (row: CsvRow) => boolean, wanted?: string): CsvRow | undefined {
  const [first, second] = rows.filter(holdsAddress);
  const above = (limit?: CsvRow) =>
    rows.filter((row) => row.number < (limit?.number ?? Infinity) && !holdsAddress(row));
  const fullest = (choices: CsvRow[]) => choices.toSorted((one, other) => filledCount(other) - filledCount(one)).at(0);
  const named = (choices: CsvRow[]) => choices.filter((row) => namesUrlColumn(row, wanted));
  const candidates = above(first);
  // A title may itself hold a URL, such as where the table came from.
  const belowTitle = second ? named(above(second)).filter((row) => filledCount(row) > 1) : [];
  return fullest(belowTitle) ?? fullest(named(candidates).filter((row) => row.cells.length > 1)) ?? fullest(candidates);
}

function readWith(delimiter: string, lines: string[], wanted: string | undefined): Reading {
  const parser = new CsvRows(delimiter);
  const all = lines.flatMap((line) => parser.add(line) ?? []);
  const hasUrls = all.some(({ cells }) => cells.some(isUrl));
  const holdsAddress = ({ cells }: CsvRow) => cells.some(hasUrls ? isUrl : isAddress);
  const rows = all.filter((row) => filledCount(row) > 0 && (!isComment(row) || row.cells.slice(1).some(isUrl)));
  const header = findHeader(rows, holdsAddress, wanted);
  const body = rows.filter((row) => row.number > (header?.number ?? 0) && holdsAddress(row));
  return { delimiter, header, body };
}

function splitRowCount({ body }: Reading): number {
  return body.filter(({ cells }) => cells.length > 1).length;
}

/** Whether the header has several cells, and is more than a plain list's title with a comma in it. */
function hasTableHeader(reading: Reading, wanted: string | undefined): boolean {
  const { header, body } = reading;
  if (!header || header.cells.length < 2) return false;
  if (splitRowCount(reading) > body.length / 2) return true;
  // Most rows have only a URL. "Shop links, May" is then a title, but "url,note" heads a ragged table.
  return header.cells.some((cell) => isSameName(cell, wanted ?? "url") || isSameName(cell, "link"));
}

/** How well a delimiter explains the lines. A header counts most, since cells and URLs may hold any delimiter. */
function score(reading: Reading, wanted: string | undefined): number {
  const { header, body } = reading;
  const splitRows = splitRowCount(reading);
  if (!hasTableHeader(reading, wanted)) return splitRows;
  const fittingRows = body.filter(({ cells }) => cells.length === header!.cells.length).length;
  const headerWeight = namesUrlColumn(header!, wanted) ? 4 : 1;
  return splitRows + fittingRows + headerWeight * (body.length + 1);
}

function cannotBeUrl(line: string): boolean {
  const text = stripLine(line);
  if (!text || PLAIN_URL.test(line)) return false;
  // The URL parser allows a quote anywhere, and a comma in a host name.
  return problemOf(text) !== undefined || /"[,;]|[,;]"|^https?:\/\/[^/?]*[,;]/i.test(text);
}

/** Whether lines without a header are a table beyond doubt. */
function isPlainlyTable(reading: Reading, lines: string[]): boolean {
  const telling = lines.filter((line) => line.includes(reading.delimiter) && cannotBeUrl(line));
  return telling.length >= TELLING_SHARE * reading.body.length;
}

/** The columns in which at least half of the filled cells are addresses, or else those that have any. */
function urlColumns({ body }: Reading, width: number): number[] {
  const columns = Array.from({ length: width }, (_, index) => {
    return { index, cells: body.map(({ cells }) => cells[index]).filter(Boolean) };
  });
  const withUrls = columns.filter(({ cells }) => cells.some(isUrl));
  const choices = withUrls.length > 0 ? withUrls : columns.filter(({ cells }) => cells.some(isAddress));
  const mostly = choices.filter(({ cells }) => cells.filter(isAddress).length >= cells.length / 2);
  return (mostly.length > 0 ? mostly : choices).map(({ index }) => index);
}

function quotedList(names: string[]): string {
  return names.map((name) => `"${name}"`).join(", ");
}

function chooseColumn(reading: Reading, headings: string[], listName: string, wanted: string | undefined): number {
  const width = Math.max(headings.length, ...reading.body.map(({ cells }) => cells.length));
  const names = columnNames(headings, width);
  if (wanted === undefined) {
    const found = urlColumns(reading, width);
    if (found.length === 1) return found[0];
    if (found.length === 0) {
      throw new UsageError(`${listName} has no URL in its first rows. Name the column of URLs with --column NAME`);
    }
    const choices = quotedList(found.map((index) => names[index]));
    throw new UsageError(`${listName} has URLs in the columns ${choices}. Choose one with --column NAME`);
  }
  if (names.includes(wanted)) return names.indexOf(wanted);
  const index = names.findIndex((name) => isSameName(name, wanted));
  if (index >= 0) return index;
  if (/^[1-9]\d*$/.test(wanted) && Number(wanted) <= width) return Number(wanted) - 1;
  throw new UsageError(`${listName} has no column "${wanted}" for --column. Its columns are ${quotedList(names)}`);
}

function tableShape(reading: Reading, listName: string, wanted: string | undefined): Omit<TableShape, "hasSepLine"> {
  const { delimiter, header, body } = reading;
  // A lone cell above rows of several is their title.
  const isTitle = header && filledCount(header) === 1 && splitRowCount(reading) > 0 && !namesUrlColumn(header, wanted);
  const headings = header && !isTitle ? header.cells : [];
  const urlColumn = chooseColumn(reading, headings, listName, wanted);
  const shape = { kind: "table" as const, delimiter, headerRow: header?.number ?? 0, headings, urlColumn };
  if (headings.length > 0) {
    const isSure = namesUrlColumn(header!, wanted) || body.length === 0;
    if (isSure) return shape;
    const advice = "If it is data, add a header above it.";
    return { ...shape, note: `${listName}, row ${header!.number}, is read as the header. ${advice}` };
  }
  if (wanted !== undefined) return shape;
  const how = `as a table with ${DELIMITER_NAMES.get(delimiter) ?? delimiter}, with its URLs in column ${
    urlColumn + 1
  }`;
  const advice = "Add a header to name the columns. If each line is one URL, put each in double quotes.";
  return { ...shape, note: `${listName} has no header. It is read ${how}. ${advice}` };
}

/** A single column is read as a plain list, since a spreadsheet that writes semicolons doesn't quote a URL's commas. */
function singleColumnHeader(lines: string[], wanted: string | undefined): number | undefined {
  const texts = lines.map(stripLine);
  const firstUrl = texts.findIndex(isUrl);
  const above = texts.slice(0, Math.max(firstUrl, 0));
  const index = above.findLastIndex((text) => wanted ? isSameName(text, wanted) : /^[\p{L}][\p{L}\d _-]*$/u.test(text));
  return index < 0 ? undefined : index + 1;
}

/** `lines` are the list's first lines, and `wanted` is the value of `--column`. */
export function shapeOf(lines: string[], listName: string, wanted: string | undefined): PlainShape | TableShape {
  const declared = SEP_LINE.exec(lines[0] ?? "")?.[1];
  if (declared) {
    return { ...tableShape(readWith(declared, lines.slice(1), wanted), listName, wanted), hasSepLine: true };
  }

  const readings = [...DELIMITER_NAMES.keys()].map((delimiter) => readWith(delimiter, lines, wanted));
  const [best] = readings.sort((first, second) => score(second, wanted) - score(first, wanted));
  const asTable = () => ({ ...tableShape(best, listName, wanted), hasSepLine: false });
  if (hasTableHeader(best, wanted)) return asTable();

  const headerLine = singleColumnHeader(lines, wanted);
  const mostRowsSplit = splitRowCount(best) > best.body.length / 2;
  if (wanted !== undefined) {
    const isOnlyColumn = headerLine !== undefined || wanted === "1" && !mostRowsSplit;
    return isOnlyColumn ? { kind: "plain", headerLine } : asTable();
  }
  if (!mostRowsSplit) return { kind: "plain", headerLine };
  if (isPlainlyTable(best, lines)) return asTable();
  const delimiters = DELIMITER_NAMES.get(best.delimiter);
  // Only a comment can have followed a tab.
  if (best.delimiter === "\t") return { kind: "plain", headerLine };
  const advice = `If the ${delimiters} separate columns, add a header, or give --column 1.`;
  return {
    kind: "plain",
    headerLine,
    note: `${listName} is read as one URL a line, ${delimiters} included. ${advice}`,
  };
}
