/** The flags of `crawl`, and the options of the library that they stand for. */
import { COMPARE_MODES, KEY_SCOPES } from "../../crawl/history/changed.ts";
import { globTest } from "../../crawl/discovery/glob.ts";
import { type CrawlOptions, dropDuplicates, type ItemOptions, redactContacts, type Stage } from "../../crawl/mod.ts";
import { optionsOfSpider, withDefaults } from "../../crawl/options.ts";
import { type Args, asUsage, UsageError } from "../args.ts";
import { FETCH_FLAGS, fetchOptions } from "../fetch_options.ts";
import type { Flag } from "../flags.ts";
import { say } from "../terminal.ts";
import { loadSpider } from "./spider.ts";

const SCOPE_FLAGS: Flag[] = [
  "urls",
  "column",
  "sitemaps",
  "allow-host",
  "include",
  "exclude",
  "no-parent",
  "types",
  "ignore-nofollow",
  "ignore-param",
  "prefer",
  "depth",
  "max-pages",
  "max-pages-per-host",
  "trap",
];
/** The flags that say what comes of a page. */
export const ITEM_FLAGS: Flag[] = [
  "products",
  "field",
  "each",
  "key",
  "key-scope",
  "text",
  "markdown",
  "no-links",
  "metadata",
  "json-ld",
  "spider",
  "dedupe",
  "redact",
];
const OUTPUT_FLAGS: Flag[] = [
  ...ITEM_FLAGS,
  "out",
  "excel",
  "save",
  "changed-only",
  "compare",
  "ignore-text",
  "stats",
  "quiet",
];
const RUN_FLAGS: Flag[] = [
  "name",
  "restart",
  "resume-only",
  "revisit",
  "accept-changes",
  "accept-host",
  "dry-run",
  "give-up",
  "per-host",
  "concurrency",
];

export const CRAWL_FLAGS: Flag[] = [...SCOPE_FLAGS, ...OUTPUT_FLAGS, ...RUN_FLAGS, ...FETCH_FLAGS];

const PREFERRED_PRIORITY = 100;

function priorityOf(args: Args): CrawlOptions["priority"] {
  const tests = asUsage(() => args.list("prefer")?.map(globTest));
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
    const [name, ...rest] = setting.split("=");
    const value = rest.join("=");
    return [camelCase(name), value ? Number(value) : NaN];
  }));
}

function allowedHostsOf(args: Args): string[] | undefined {
  const hosts = args.list("allow-host");
  const withPath = hosts?.find((host) => /[^:/]\/./.test(host));
  if (withPath) say(`Warning: --allow-host ${withPath} allows the whole host. To limit its paths, use --include.`);
  return hosts;
}

function pipelineOf(args: Args): Stage[] | undefined {
  const stages: Stage[] = [];
  const dedupeFields = args.list("dedupe");
  if (dedupeFields) stages.push(dropDuplicates(dedupeFields));
  if (args.has("redact")) stages.push(redactContacts());
  return stages.length > 0 ? stages : undefined;
}

/** `--field 'price=.price'` becomes `{ price: ".price" }`. */
function fieldsOf(args: Args): ItemOptions["fields"] {
  const settings = args.list("field");
  if (!settings) return undefined;
  if (args.has("spider")) throw new UsageError("--field and --spider don't go together: the fields act as a spider");
  const fields = new Map<string, string>();
  for (const setting of settings) {
    // A bracket before the first `=` belongs to a selector such as `a[rel=next]`, so the name is missing.
    const parts = /^(?<name>[^=[]+)=(?<selector>.+)$/s.exec(setting)?.groups;
    const name = parts?.name.trim();
    if (!name) throw new UsageError(`--field takes NAME=SELECTOR, such as 'price=.price', not "${setting}"`);
    if (fields.has(name)) throw new UsageError(`The field "${name}" is given twice`);
    fields.set(name, parts!.selector);
  }
  return Object.fromEntries(fields);
}

/** What `ITEM_FLAGS` say. */
export async function itemOptions(args: Args): Promise<ItemOptions & Pick<CrawlOptions, "keyScope">> {
  const fields = fieldsOf(args);
  const spiderPath = args.text("spider");
  return {
    products: args.switch("products"),
    fields,
    each: args.text("each"),
    key: args.list("key"),
    keyScope: args.choices("key-scope", [...KEY_SCOPES])?.at(-1),
    text: args.switch("text"),
    markdown: args.switch("markdown"),
    noLinks: args.switch("no-links"),
    metadata: args.switch("metadata"),
    jsonLd: args.switch("json-ld"),
    pipeline: pipelineOf(args),
    spider: spiderPath === undefined ? undefined : await loadSpider(spiderPath),
  };
}

/** The options that flags give, over those that the spider holds. Stages of both run, the spider's first. */
export function withSpiderOptions<Options extends ItemOptions>(fromFlags: Options): Options & Partial<CrawlOptions> {
  const fromSpider = optionsOfSpider(fromFlags.spider);
  const options = withDefaults<Options & Partial<CrawlOptions>>(fromSpider as Partial<Options>, fromFlags);
  if (fromSpider.pipeline && fromFlags.pipeline) options.pipeline = [...fromSpider.pipeline, ...fromFlags.pipeline];
  return options;
}

/** All that the flags and the spider say about a crawl. The gate then opens the state and settles the User-Agent. */
export async function crawlOptions(args: Args): Promise<Partial<CrawlOptions>> {
  return withSpiderOptions({
    ...await fetchOptions(args),
    ...await itemOptions(args),
    name: args.text("name"),
    restart: args.switch("restart"),
    resumeOnly: args.switch("resume-only"),
    acceptChanges: args.switch("accept-changes"),
    acceptHosts: args.list("accept-host"),
    sitemaps: args.switch("sitemaps"),
    allowHosts: allowedHostsOf(args),
    include: args.list("include"),
    exclude: args.list("exclude"),
    noParent: args.switch("no-parent"),
    types: args.list("types")?.flatMap((list) => list.split(",")),
    ignoreNofollow: args.switch("ignore-nofollow"),
    ignoreParams: args.list("ignore-param"),
    priority: priorityOf(args),
    depth: args.count("depth", { least: 0 }),
    maxPages: args.count("max-pages"),
    maxPagesPerHost: args.count("max-pages-per-host"),
    traps: trapLimitsOf(args),
    giveUpMs: args.secondsAsMs("give-up"),
    out: args.list("out"),
    excel: args.switch("excel"),
    save: args.text("save"),
    compare: args.choices("compare", COMPARE_MODES)?.at(-1),
    ignoreText: args.list("ignore-text"),
    revisit: args.count("revisit"),
    changedOnly: args.switch("changed-only"),
  });
}
