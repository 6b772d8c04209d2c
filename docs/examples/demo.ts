/** `deno task demo`: crawls the fake shop on two days, and lets its auditor judge. */
import { crawl, type Item } from "@doorstep/fetch/crawl";
import { type AccessEntry, startFakeSite } from "@doorstep/fetch/fake-site";
import * as spider from "./price_spider.ts";

const INTERVAL_MS = 200;
const RETRY_AFTER_SECONDS = 2;

function printRequest({ time, status, path, retryAfter }: AccessEntry): void {
  const timeOfDay = new Date(time).toISOString().slice(11, 23);
  const note = retryAfter ? `  Retry-After: ${retryAfter}` : "";
  console.log(`  ${timeOfDay}  ${status}  ${path}${note}`);
}

// Both days use this state, so the second crawl knows what the first one saw.
using state = await Deno.openKv(":memory:");
await using site = startFakeSite({
  // The first request for this product is answered 429, and later ones get the page.
  routes: { "/product/3": [{ status: 429, retryAfter: RETRY_AFTER_SECONDS }, 200] },
  onAnswer: printRequest,
});

/** Crawls the shop, and gives the items that are new, changed or gone. */
async function crawlShop(day: number): Promise<Item[]> {
  site.day = day;
  console.log(`\nDay ${day}, as the shop's access log has it:`);
  const pages = crawl(site.url, {
    userAgent: "DemoBot/1.0",
    state,
    intervalMs: INTERVAL_MS,
    spider,
    changedOnly: true,
  });
  const items: Item[] = [];
  for await (const page of pages) items.push(...page.items);
  const { stats } = pages;
  console.log(`${stats.pages} pages, ${stats.cache.revalidated} of them 304s, ${stats.bytesSaved} bytes saved.`);
  return items;
}

function priceOf(item: Item): string {
  return `€ ${(Number(item.cents) / 100).toFixed(2)}`;
}

function describeChange(item: Item, earlierItems: Item[]): string {
  if (item.gone) return `${new URL(String(item.source_url)).pathname}: gone`;
  const earlier = earlierItems.find(({ sku }) => sku === item.sku);
  return `${item.name}: ${earlier ? priceOf(earlier) : "new"} -> ${priceOf(item)}`;
}

function printWaitAfter429(log: AccessEntry[]): void {
  const index = log.findIndex(({ status }) => status === 429);
  const waitedSeconds = (log[index + 1].time - log[index].answeredAt!) / 1000;
  console.log(
    `\nThe 429 asked for ${RETRY_AFTER_SECONDS} s. The next request came ${waitedSeconds.toFixed(3)} s later.`,
  );
}

const firstItems = await crawlShop(1);
console.log(`${firstItems.length} prices noted.`);

const changedItems = await crawlShop(2);
console.log("Changes:");
for (const item of changedItems) console.log(`  ${describeChange(item, firstItems)}`);

printWaitAfter429(site.log);
const breaches = site.audit({ intervalMs: INTERVAL_MS });
console.log(`The auditor's verdict: ${site.log.length} requests, ${breaches.length} breaches.`);
for (const { message } of breaches) console.log(`  ${message}`);
Deno.exitCode = breaches.length > 0 ? 1 : 0;
