/** Items as CSV, by RFC 4180. */
import type { Item } from "../extract/page.ts";
import type { Layout } from "./convert.ts";

const BYTE_ORDER_MARK = "\uFEFF";
/** Spreadsheets run text that begins like this as a formula. Some take the full-width signs too. */
const FORMULA_START = /^[\t\r]|^\s*[=+\-@＝＋－＠]/;
const NEGATIVE_NUMBER = /^-\d+(\.\d+)?$/;
/** Semicolons and tabs are among these because a spreadsheet may take either for the separator. */
const NEEDS_QUOTES = /[",;\t\r\n]/;
/** Control characters, but for tabs and line ends. They would steer the terminal of someone who prints the file. */
const CONTROL = /[^\P{Cc}\t\r\n]/gu;

/** As JSON writes it, so that a field that holds JSON keeps its value. */
function escapeControl(character: string): string {
  return `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;
}

/** A site's text must not run in the user's spreadsheet. An apostrophe in front keeps it text. */
function defuseFormula(text: string): string {
  const isFormula = FORMULA_START.test(text) && !NEGATIVE_NUMBER.test(text);
  return isFormula ? `'${text}` : text;
}

/** Lists and objects are written as JSON. */
function csvField(value: unknown): string {
  if (value === undefined || value === null) return "";
  const raw = typeof value === "string" ? defuseFormula(value) : JSON.stringify(value);
  const text = raw.replace(CONTROL, escapeControl);
  return NEEDS_QUOTES.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

function csvLine(values: unknown[]): string {
  return values.map(csvField).join(",") + "\r\n";
}

/** The name of every field of any item, in the order of first use. */
async function fieldsOf(lines: AsyncIterable<string>): Promise<string[]> {
  const names = new Set<string>();
  for await (const line of lines) {
    for (const name of Object.keys(JSON.parse(line))) names.add(name);
  }
  return [...names];
}

/** A `Renderer`. It reads the items twice, since even the last may add a column to the header. */
export async function* renderCsv(
  readLines: () => AsyncIterable<string>,
  { columnsFor, excel }: Layout,
): AsyncGenerator<string> {
  const columns = await columnsFor(await fieldsOf(readLines()));
  if (excel) yield BYTE_ORDER_MARK;
  if (columns.length) yield csvLine(columns);
  for await (const line of readLines()) {
    const item: Item = JSON.parse(line);
    // Without `hasOwn`, a column named "constructor" would find something in every item.
    yield csvLine(columns.map((name) => Object.hasOwn(item, name) ? item[name] : null));
  }
}
