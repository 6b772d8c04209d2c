/** Loading the user's spider file, and saying where in that file an exception came from. */
import { hash } from "node:crypto";
import { basename } from "node:path";
import { pathToFileURL } from "node:url";
import type { Spider } from "../../crawl/mod.ts";
import { withFileErrors } from "../files.ts";
import { say } from "../terminal.ts";

type SpiderModule = Partial<Spider> & { default?: Partial<Spider> | Spider["parse"] };

/** Stack frames under this URL are the crawler's own, and would not help the spider's author. */
const CRAWLER_FOLDER = new URL("../../crawl/", import.meta.url).href;

/** The file's name and a hash of its content, so that an edit gives a new version. */
async function versionOfFile(path: string): Promise<string> {
  const source = await withFileErrors(path, Deno.readFile(path));
  return `${basename(path)}@${hash("sha256", source).slice(0, 12)}`;
}

async function importFile(path: string): Promise<SpiderModule> {
  const pathFromRoot = pathToFileURL(path).pathname.slice(1);
  try {
    // With the scheme written out, JSR can tell that this imports no file of the package, and gives no warning.
    return await import(`file:///${pathFromRoot}`);
  } catch (error) {
    throw new Error(`The spider ${path} can't be loaded: ${(error as Error | undefined)?.message ?? error}`);
  }
}

/** A spider is a module's named exports or its default export. A default export that is a function is `parse`. */
function spiderIn(module: SpiderModule): Partial<Spider> {
  if (typeof module.default === "function") return { ...module, parse: module.default };
  return module.default ?? module;
}

export async function loadSpider(path: string): Promise<Spider> {
  const fileVersion = await versionOfFile(path);
  const spider = spiderIn(await importFile(path));
  if (typeof spider.parse !== "function") throw new Error(`The spider ${path} exports no parse(page) function`);
  return {
    // Called as a method, since a spider that is an object may use `this`.
    parse: (page) => spider.parse!(page),
    version: spider.version ?? fileVersion,
    followLinks: spider.followLinks,
    pipeline: spider.pipeline,
    key: spider.key,
  };
}

/** The file, line and column of the innermost stack frame that is not the crawler's. */
function placeOf(error: unknown): string | undefined {
  if (!(error instanceof Error)) return undefined;
  // A stack begins with the message, which may hold a file URL of its own.
  const frames = error.stack?.slice(error.message.length).match(/file:\/\/[^\s)]+/g);
  const frame = frames?.find((url) => !url.startsWith(CRAWLER_FOLDER));
  return frame && basename(frame);
}

export function saySpiderError(error: unknown, url: string): void {
  const place = placeOf(error);
  const at = place ? ` (at ${place})` : "";
  say(`The spider threw on ${url}: ${error}${at}`);
}
