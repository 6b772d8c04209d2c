/** The flags of `crawl`, and the options of the library that they stand for. */
import { globTest } from "../../crawl/discovery/glob.ts";
import { type CrawlOptions, dropDuplicates, redactContacts, type Stage } from "../../crawl/mod.ts";
import type { Args } from "../args.ts";
import type { Flag } from "../flags.ts";
import { FETCH_FLAGS, fetchOptions } from "../setup.ts";
import { loadSpider } from "./spider.ts";

const SCOPE_FLAGS: Flag[] = [
  "urls",
  "sitemaps",
  "allow-host",
  "include",
  "exclude",
  "prefer",
  "depth",
  "max-pages",
  "max-pages-per-host",
  "trap",
];
const OUTPUT_FLAGS: Flag[] = ["out", "save", "json-ld", "changed-only", "spider", "dedupe", "redact", "stats", "quiet"];
const RUN_FLAGS: Flag[] = ["name", "restart", "dry-run", "give-up", "per-host", "concurrency"];

export const CRAWL_FLAGS: Flag[] = [...SCOPE_FLAGS, ...OUTPUT_FLAGS, ...RUN_FLAGS, ...FETCH_FLAGS];

const PREFERRED_PRIORITY = 100;

function priorityOf(args: Args): CrawlOptions["priority"] {
  const tests = args.list("prefer")?.map(globTest);
  if (!tests) return undefined;
  return (url) => tests.some((matches) => matches(url)) ? PREFERRED_PRIORITY : undefined;
}

function camelCase(name: string): string {
  return name.replace(/-(\w)/g, (_match, letter) => letter.toUpperCase());
}

/** `--trap url-length=500` becomes `{ urlLength: 500 }`. The crawl itself refuses an unknown name, and NaN. */
function trapLimitsOf(args: Args): CrawlOptions["traps"] {
  const settings = args.list("trap");
  if (!settings) return undefined;
  return Object.fromEntries(settings.map((setting) => {
    const [name, value] = setting.split("=");
    return [camelCase(name), value ? Number(value) : NaN];
  }));
}

function pipelineOf(args: Args): Stage[] | undefined {
  const stages: Stage[] = [];
  const dedupeFields = args.list("dedupe");
  if (dedupeFields) stages.push(dropDuplicates(dedupeFields));
  if (args.has("redact")) stages.push(redactContacts());
  return stages.length > 0 ? stages : undefined;
}

/** All that the flags say about a crawl. The state and the User-Agent come from the gate. */
export async function crawlOptions(args: Args): Promise<Omit<CrawlOptions, "userAgent">> {
  const out = args.text("out");
  const spiderPath = args.text("spider");
  return {
    ...fetchOptions(args),
    name: args.text("name"),
    restart: args.has("restart"),
    sitemaps: args.has("sitemaps"),
    allowHosts: args.list("allow-host"),
    include: args.list("include"),
    exclude: args.list("exclude"),
    priority: priorityOf(args),
    depth: args.count("depth", { least: 0 }),
    maxPages: args.count("max-pages"),
    maxPagesPerHost: args.count("max-pages-per-host"),
    traps: trapLimitsOf(args),
    giveUpMs: args.secondsAsMs("give-up"),
    // `-` is standard output, to which the command line writes when the crawl has no file.
    out: out === "-" ? undefined : out,
    save: args.text("save"),
    jsonLd: args.has("json-ld"),
    changedOnly: args.has("changed-only"),
    pipeline: pipelineOf(args),
    spider: spiderPath === undefined ? undefined : await loadSpider(spiderPath),
  };
}
