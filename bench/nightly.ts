/** The nightly price job: lists of ten items with a key, into SQLite. A first night, and then one with no change. */
import { type Bench, FULL_SPEED, show } from "./bench.ts";
import { Rounds } from "./rounds.ts";
import { COMMANDS, folder, measure } from "./runs.ts";
import { serve, type Sites } from "./sites.ts";

const ITEMS_PER_PAGE = 10;
const LINKS_PER_PAGE = 10;
const JOB = "--each article --field sku=.sku --field name=h3 --field price=.price --key sku --compare items";

function listing(page: number, pages: number): string {
  const cards = Array.from({ length: ITEMS_PER_PAGE }, (_, i) => {
    const number = page * ITEMS_PER_PAGE + i;
    const price = (1 + (number * 7919 % 10_000) / 100).toFixed(2);
    return `<article><h3>Product ${number}</h3><p class="sku">SKU-${number}</p><p class="price">£${price}</p></article>`;
  });
  const next = Array.from({ length: LINKS_PER_PAGE }, (_, i) => page * LINKS_PER_PAGE + i + 1).filter((n) => n < pages);
  const links = next.map((n) => `<a href="/p/${n}">Page ${n}</a>`);
  return `<!doctype html><title>Page ${page}</title><nav>${links.join("")}</nav><main>${cards.join("\n")}</main>`;
}

function shop(pages: number): Sites {
  return serve(1, (path, request) => {
    if (!path.startsWith("/p/")) return new Response("", { status: 404 });
    const headers = { "content-type": "text/html; charset=utf-8", "etag": '"1"' };
    if (request.headers.get("if-none-match") === headers.etag) return new Response(null, { status: 304, headers });
    return new Response(listing(Number(path.slice("/p/".length)), pages), { headers });
  });
}

function jobIn(checkout: string): string[] {
  return COMMANDS.doorstep(`${FULL_SPEED} ${JOB}`, checkout, "out.sqlite");
}

export async function benchNightly(bench: Bench): Promise<void> {
  await using sites = shop(3000);
  const rounds = new Rounds();
  for (let round = 0; round < bench.options.rounds; round++) {
    for (const { name, checkout } of bench.versions) {
      await rounds.addTwoPasses(name, sites, folder(bench.root, sites.urls), jobIn(checkout));
    }
  }
  rounds.show();
}

/** The same with 300,000 items and with a million, to see whether the time grows in proportion. */
export async function benchMillion(bench: Bench): Promise<void> {
  for (const pages of [30_000, 100_000]) {
    await using sites = shop(pages);
    const dir = folder(bench.root, sites.urls);
    for (const night of ["first night", "no change"]) {
      show(`${ITEMS_PER_PAGE * pages} items, ${night}`, await measure(sites, dir, jobIn(bench.versions[0].checkout)));
    }
  }
}
