/** Loading the user's spider file, and saying where in that file an exception came from. */
import { hash } from "node:crypto";
import { basename } from "node:path";
import { pathToFileURL } from "node:url";
import type { Spider } from "../../crawl/mod.ts";
import { withFileErrors } from "../files.ts";
import { say } from "../terminal.ts";

type SpiderModule = Partial<Spider> & { default?: Partial<Spider> | Spider["parse"] };

const SPIDER_EXPORTS = [
  ...["parse", "onFailure", "start", "options", "version", "followLinks"],
  ...["pipeline", "key", "expect", "login", "loggedOut"],
];
/** What people who come from Scrapy, or who guess, call them. */
const OTHER_SPELLINGS = new Map([
  ["starturls", "start"],
  ["starts", "start"],
  ["errback", "onFailure"],
  ["onerror", "onFailure"],
  ["customsettings", "options"],
  ["settings", "options"],
  ["option", "options"],
  ["pipelines", "pipeline"],
  ["expects", "expect"],
  ["keys", "key"],
  ["isloggedout", "loggedOut"],
]);

/** Stack frames under these URLs are the crawler's own, and would not help the spider's author. */
const CRAWLER_FOLDERS = ["../../crawl/", "../../html/", "../../client/"].map((path) =>
  new URL(path, import.meta.url).href
);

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
  // The default of 10 frames doesn't reach from a selector's error up to the spider's own line.
  Object.assign(Error, { stackTraceLimit: 50 });
  const fileVersion = await versionOfFile(path);
  const spider = spiderIn(await importFile(path));
  if (typeof spider.parse !== "function") throw new Error(`The spider ${path} exports no parse(page) function`);
  sayMisspeltExports(path, spider);
  // A module's exports are read-only, so the default `version` comes from a proxy. A spider that is an object may use
  // `this`, so its functions are bound to it.
  return new Proxy({} as Spider, {
    get(_target, name: string): unknown {
      const member = spider[name];
      if (name === "version") return member ?? fileVersion;
      return typeof member === "function" ? member.bind(spider) : member;
    },
  });
}

/** A spider may export anything for its own use. But an export that is nearly one of ours is likely a mistake. */
function sayMisspeltExports(path: string, spider: Partial<Spider>): void {
  for (const name of Object.keys(spider)) {
    if (SPIDER_EXPORTS.includes(name)) continue;
    const plain = name.toLowerCase().replaceAll("_", "");
    const meant = OTHER_SPELLINGS.get(plain) ?? SPIDER_EXPORTS.find((ours) => ours.toLowerCase() === plain);
    if (meant && spider[meant] === undefined) say(`${path} exports ${name}, which is not used. Did you mean ${meant}?`);
  }
}

/** The file, line and column of the innermost stack frame that is not the crawler's. */
function placeOf(error: unknown): string | undefined {
  if (!(error instanceof Error)) return undefined;
  // A stack begins with the message, which may hold a file URL of its own.
  const frames = error.stack?.slice(error.message.length).match(/file:\/\/[^\s)]+/g);
  const frame = frames?.find((url) => !CRAWLER_FOLDERS.some((folder) => url.startsWith(folder)));
  return frame && basename(frame);
}

export function saySpiderError(error: unknown, url: string): void {
  const place = placeOf(error);
  const at = place ? ` (at ${place})` : "";
  // A selector's error has a second and third line, which point at the mistake.
  const [first, ...others] = String(error).split("\n");
  say(`The spider threw on ${url}: ${first}${at}`, ...others.map((line) => `  ${line}`));
}
