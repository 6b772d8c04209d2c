/** From JSON Lines to a JSON array or to CSV, in bounded memory. */
import { createReadStream } from "node:fs";
import type { Item } from "../extract/page.ts";

export function writeAll(file: Pick<Deno.FsFile, "writeSync">, bytes: Uint8Array): void {
  for (let at = 0; at < bytes.length;) at += file.writeSync(bytes.subarray(at));
}

/** Not `node:readline`, which also ends a line at U+2028. */
async function* lines(path: string): AsyncGenerator<string> {
  let rest = "";
  for await (const chunk of createReadStream(path, "utf8")) {
    const parts = (chunk as string).split("\n");
    parts[0] = rest + parts[0];
    rest = parts.pop()!;
    yield* parts;
  }
}

/** RFC 4180. Text that a spreadsheet would run as a formula gets an apostrophe; nested values are JSON. */
export function csvField(value: unknown): string {
  if (value === undefined || value === null) return "";
  let text = typeof value === "string" ? value : JSON.stringify(value);
  if (typeof value === "string" && /^[\t\r]|^\s*[=+\-@＝＋－＠]/.test(text) && !/^-\d+(\.\d+)?$/.test(text)) {
    text = "'" + text;
  }
  return /[",;\t\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

async function* asCsv(source: string): AsyncGenerator<string> {
  const names = new Set<string>();
  for await (const line of lines(source)) for (const name of Object.keys(JSON.parse(line))) names.add(name);
  const columns = [...names];
  if (columns.length) yield columns.map(csvField).join(",") + "\r\n";
  for await (const line of lines(source)) {
    const item: Item = JSON.parse(line);
    yield columns.map((name) => csvField(Object.hasOwn(item, name) ? item[name] : null)).join(",") + "\r\n";
  }
}

async function* asJson(source: string): AsyncGenerator<string> {
  let before = "";
  yield "[";
  for await (const line of lines(source)) {
    yield `${before}\n${line}`;
    before = ",";
  }
  yield "\n]\n";
}

/** Writes `target` whole or not at all. */
export async function convert(source: string, target: string): Promise<void> {
  const draft = `${target}.tmp`;
  {
    using file = Deno.createSync(draft);
    let pending = "";
    const flush = () => (writeAll(file, new TextEncoder().encode(pending)), pending = "");
    for await (const text of /\.csv$/i.test(target) ? asCsv(source) : asJson(source)) {
      if ((pending += text).length > 65_536) flush();
    }
    flush();
    file.syncSync();
  }
  Deno.renameSync(draft, target);
}
