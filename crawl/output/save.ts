/** Bodies as files, under names that can't leave their folder or collide. */
import { hash } from "node:crypto";
import { dirname, extname, join } from "node:path";
import type { Page } from "../extract/page.ts";
import { outputError } from "./output.ts";

const DEEPEST = 12;
const LONGEST_NAME = 60;

/** No dot, so a folder is never `..` and never has a file's name. */
const safe = (text: string): string =>
  text.replace(/[^\w-]+/g, "_").slice(0, LONGEST_NAME).replace(/^(con|prn|aux|nul|com\d|lpt\d|)$/i, "$1_");

/** `HOST/FOLDERS/NAME-HASH.EXT`. The hash is the URL's, and keeps apart what the rest of the name can't. */
export function savedPath(href: string, isHtml: boolean): string {
  const { host, pathname } = new URL(href);
  const folders = pathname.split("/").slice(1);
  const last = folders.pop()!;
  const extension = /^\.\w{1,8}$/.test(extname(last)) ? extname(last) : "";
  const stem = safe(last.slice(0, last.length - extension.length) || "index");
  const name = `${stem}-${hash("sha256", href).slice(0, 12)}${isHtml ? ".html" : extension || ".bin"}`;
  return join(host.replace(/[^\w.-]|^\./g, "_"), ...folders.slice(0, DEEPEST).map(safe), name);
}

/** Replaces the file whole, so that a crash leaves no half of one and a link in its place is not followed. */
export async function saveBody(folder: string, page: Page): Promise<void> {
  const path = join(folder, savedPath(page.url, /html/i.test(page.headers.get("content-type") ?? "")));
  try {
    await Deno.mkdir(dirname(path), { recursive: true });
    await Deno.writeFile(`${path}.tmp`, page.body);
    await Deno.rename(`${path}.tmp`, path);
  } catch (error) {
    throw outputError(path, error);
  }
}
