/** Reads and writes a cookie file, in whichever format it has. */
import { Buffer } from "node:buffer";
import { fromByteString, toByteString } from "../byte_string.ts";
import { replacePrivateFile } from "../private_file.ts";
import type { CookieFile } from "./file_fields.ts";
import { parseJsonFile } from "./json_format.ts";
import { parseNetscapeFile } from "./netscape_format.ts";

const UTF8_BOM = "\xef\xbb\xbf";
const UTF16_BOM = "\xff\xfe";
/** A line of the Netscape format begins with a bracket only for an IPv6 address. */
const JSON_START = /^\s*(\{|\[(?![\da-f:]+\]))/i;

/** The content with one character for each byte, so that a value that is not UTF-8 is sent as it was received. */
function contentOf(bytes: Uint8Array): string {
  const content = Buffer.from(bytes).toString("latin1");
  if (content.startsWith(UTF8_BOM)) return content.slice(UTF8_BOM.length);
  // Windows PowerShell's `>` writes UTF-16.
  if (content.startsWith(UTF16_BOM)) return toByteString(new TextDecoder("utf-16le").decode(bytes));
  return content;
}

/** A file that has no content to show its format. Its name decides. */
export function emptyCookieFile(path: string): CookieFile {
  return path.toLowerCase().endsWith(".json") ? parseJsonFile("[]") : parseNetscapeFile("");
}

/** Resolves to undefined if there is no such file. */
export async function readCookieFile(path: string): Promise<CookieFile | undefined> {
  try {
    // A pipe or a device could not be saved to later, and reading it might never end.
    const { isFile } = await Deno.stat(path);
    if (!isFile) throw new Error("it is not a regular file");
    const content = contentOf(await Deno.readFile(path));
    if (content.trim() === "") return emptyCookieFile(path);
    return JSON_START.test(content) ? parseJsonFile(fromByteString(content)) : parseNetscapeFile(content);
  } catch (error) {
    if (error instanceof Deno.errors.NotFound) return undefined;
    throw new Error(`Cannot read the cookie file ${path}: ${(error as Error).message}`);
  }
}

export async function writeCookieFile(path: string, content: Uint8Array): Promise<void> {
  try {
    await replacePrivateFile(path, content);
  } catch (error) {
    throw new Error(`Cannot save the cookie file ${path}: ${(error as Error).message}`);
  }
}
