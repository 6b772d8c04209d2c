/** Bodies as files, under names that can't leave their folder or collide. */
import { hash } from "node:crypto";
import { writeFile } from "node:fs/promises";
import { dirname, extname, join } from "node:path";
import type { Page } from "../extract/page.ts";
import { outputError } from "./output.ts";

const DEEPEST_FOLDER = 12;
const LONGEST_NAME = 60;
/** Windows keeps these names for devices. */
const RESERVED_NAME = /^(con|prn|aux|nul|com\d|lpt\d)$/i;
const PLAIN_EXTENSION = /^\.\w{1,8}$/;

/** The result has no dot, so a folder is never `..` and never has the name of a saved file. */
function safeName(text: string): string {
  const name = text.replace(/[^\w-]+/g, "_").slice(0, LONGEST_NAME);
  return name === "" || RESERVED_NAME.test(name) ? `${name}_` : name;
}

/** `HOST/FOLDERS/NAME-HASH.EXT`. The hash is the URL's, and keeps apart what the rest of the name can't. */
function savedPath(href: string, isHtml: boolean): string {
  const { host, pathname } = new URL(href);
  const segments = pathname.split("/").slice(1);
  const hostFolder = host.replace(/[^\w.-]|^\./g, "_");
  const folders = segments.slice(0, -1).slice(0, DEEPEST_FOLDER).map(safeName);

  const lastSegment = segments.at(-1)!;
  const ownExtension = PLAIN_EXTENSION.test(extname(lastSegment)) ? extname(lastSegment) : "";
  const stem = lastSegment.slice(0, lastSegment.length - ownExtension.length) || "index";
  const extension = isHtml ? ".html" : ownExtension || ".bin";
  const urlHash = hash("sha256", href).slice(0, 12);
  return join(hostFolder, ...folders, `${safeName(stem)}-${urlHash}${extension}`);
}

/** Replaces the file by a rename, so that a crash leaves no half of one and a link in its place is not followed. */
export async function saveBody(folder: string, page: Page): Promise<void> {
  const isHtml = /html/i.test(page.headers.get("content-type") ?? "");
  const path = join(folder, savedPath(page.url, isHtml));
  try {
    await Deno.mkdir(dirname(path), { recursive: true });
    // The page counts as done from the next commit on, so a power cut must not leave its file empty.
    await writeFile(`${path}.tmp`, page.body, { flush: true });
    await Deno.rename(`${path}.tmp`, path);
  } catch (error) {
    throw outputError(path, error);
  }
}
