/** `deno task demo`: crawls the fake shop on two days, and lets its auditor judge. */
import { crawl } from "@doorstep/fetch/crawl";
import { startFakeSite } from "@doorstep/fetch/fake-site";
import * as spider from "./price_spider.ts";

const INTERVAL_MS = 200;
using kv = await Deno.openKv(":memory:");
await using site = startFakeSite({
  routes: { "/product/3": [{ status: 429, retryAfter: 2 }, 200] },
  onAnswer({ time, status, path, retryAfter }): void {
    const clock = new Date(time).toISOString().slice(11, 23);
    console.log(`  ${clock}  ${status}  ${path}${retryAfter ? `  Retry-After: ${retryAfter}` : ""}`);
  },
});

const prices = new Map<unknown, string>();
for (const day of [1, 2]) {
  site.day = day;
  console.log(`\nDay ${day}, as the shop's access log has it:`);
  const changes = [];
  const pages = crawl(site.url, {
    userAgent: "DemoBot/1.0",
    state: kv,
    intervalMs: INTERVAL_MS,
    spider,
    changedOnly: true,
  });
  for await (const { items } of pages) {
    for (const { name, cents, gone, source_url } of items) {
      const price = `€ ${(Number(cents) / 100).toFixed(2)}`;
      changes.push(
        gone ? `${new URL(String(source_url)).pathname}: gone` : `${name}: ${prices.get(name) ?? "new"} -> ${price}`,
      );
      prices.set(name, price);
    }
  }
  const { pages: count, cache, bytesSaved } = pages.stats;
  console.log(`${count} pages, ${cache.revalidated} of them 304s, ${bytesSaved} bytes saved.`);
  console.log(day === 1 ? `${prices.size} prices noted.` : `Changes:\n  ${changes.join("\n  ")}`);
}

const busy = site.log.findIndex(({ status }) => status === 429);
const waitedS = (site.log[busy + 1].time - site.log[busy].answeredAt!) / 1000;
console.log(`\nThe 429 asked for 2 s. The next request came ${waitedS.toFixed(3)} s later.`);
const breaches = site.audit({ intervalMs: INTERVAL_MS });
console.log(`The auditor's verdict: ${site.log.length} requests, ${breaches.length} breaches.`);
for (const { message } of breaches) console.log(`  ${message}`);
Deno.exitCode = breaches.length ? 1 : 0;
