/** Holds the scores on outside data above their floors. `bench/facts.ts` prints them, and those of the larger sets. */
import { ok } from "node:assert";
import { existsSync } from "node:fs";
import { mainProduct, parseHtml, parsePrice } from "../mod.ts";

const DATA = new URL("../../../shared/data/", import.meta.url);
const SCORER = new URL("score_products.ts", DATA);
const ignore = !existsSync(SCORER);

type Scores = Record<string, { f1: number; precision: number; recall: number }>;

async function scoresOf(file: string, extract: (first: string, second: string) => object | undefined): Promise<Scores> {
  const { readRows, score } = await import(SCORER.href);
  const scores: { field: string }[] = await score(extract, readRows(new URL(file, DATA)));
  return Object.fromEntries(scores.map((one) => [one.field, one])) as unknown as Scores;
}

Deno.test("real shops' price strings are read", { ignore }, async () => {
  const { price } = await scoresOf("price-strings.jsonl.gz", (text, currency) => {
    return { price: parsePrice(text, { currency })?.amount };
  });
  ok(price.precision >= 0.99 && price.recall >= 0.96, JSON.stringify(price));
});

Deno.test("real product pages are read", { ignore }, async () => {
  const scores = await scoresOf("products.jsonl.gz", (html, url) => mainProduct(parseHtml(html, { url })));
  const { price, sku, availability } = scores;
  ok(price.f1 >= 0.93 && price.precision >= 0.97 && sku.f1 >= 0.8 && availability.f1 >= 0.85, JSON.stringify(scores));
});
