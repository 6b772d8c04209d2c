/** `deno task demo`: crawls the fake shop on two days, and lets its auditor judge. */
import { State } from "@doorstep/fetch";
import { type Change, crawl, type Item, listChanges } from "@doorstep/fetch/crawl";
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
await using state = await State.open(":memory:");
await using site = startFakeSite({
  // The first request for this product is answered 429, and later ones get the page.
  routes: { "/product/3": [{ status: 429, retryAfter: RETRY_AFTER_SECONDS }, 200] },
  onAnswer: printRequest,
});

async function crawlShop(day: number): Promise<void> {
  site.day = day;
  console.log(`\nDay ${day}, as the shop's access log has it:`);
  const options = { userAgent: "DemoBot/1.0", state, name: "prices", intervalMs: INTERVAL_MS, spider };
  const { pages, cache, bytesSaved, changes } = await crawl(site.url, { ...options, compare: "items" }).run();
  console.log(`${pages} pages, ${cache.revalidated} of them 304s, ${bytesSaved} bytes saved.`);
  console.log(`${changes.added} added, ${changes.changed} changed, ${changes.gone} gone.`);
}

function priceOf(item: Item): string {
  return `€ ${(Number(item.cents) / 100).toFixed(2)}`;
}

function describeChange({ before, after }: Change): string {
  const { name } = after ?? before!;
  const from = before ? priceOf(before) : "new";
  const to = after ? priceOf(after) : "gone";
  return `${name}: ${from} -> ${to}`;
}

function printWaitAfter429(log: AccessEntry[]): void {
  const index = log.findIndex(({ status }) => status === 429);
  const waitedSeconds = (log[index + 1].time - log[index].answeredAt!) / 1000;
  console.log(
    `\nThe 429 asked for ${RETRY_AFTER_SECONDS} s. The next request came ${waitedSeconds.toFixed(3)} s later.`,
  );
}

await crawlShop(1);
await crawlShop(2);
for await (const change of listChanges(state, "prices")) console.log(`  ${describeChange(change)}`);

printWaitAfter429(site.log);
const breaches = site.audit({ intervalMs: INTERVAL_MS });
console.log(`The auditor's verdict: ${site.log.length} requests, ${breaches.length} breaches.`);
for (const { message } of breaches) console.log(`  ${message}`);
Deno.exitCode = breaches.length > 0 ? 1 : 0;
