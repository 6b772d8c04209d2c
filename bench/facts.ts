/**
 * `deno run -A bench/facts.ts [prices] [products] [metadata] [cost]` scores `parsePrice`, `mainProduct` and
 * `pageMetadata`, and times `mainProduct`.
 *
 * The data sets and their scorers are read from `../shared/data`, or from the folder that `DOORSTEP_DATA` names. About
 * a quarter of each set, chosen by a hash of the site's name, was not looked at in tuning. It is scored apart too.
 */
import { hash } from "node:crypto";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { cpuUsage } from "node:process";
import { pathToFileURL } from "node:url";
import { gzipSync } from "node:zlib";
import { type Document, mainProduct, pageMetadata, parseHtml, parsePrice } from "../html/mod.ts";

const DATA = Deno.env.get("DOORSTEP_DATA") ?? join(import.meta.dirname!, "../../shared/data");
const TIMED_ROUNDS = 7;

/** A page, or else a price's text. */
interface Row {
  url: string;
  html: string;
  text?: string;
}

interface FieldScore {
  field: string;
  f1: number;
  precision: number;
  recall: number;
  wrong: number;
}

type Extract = (source: string, urlOrHint: string) => object | undefined;

interface ProductScorer {
  readRows(file: string): Row[];
  score(extract: Extract, rows: Row[]): Promise<FieldScore[]>;
}

interface MetadataScorer {
  score(file: string, extract: Extract): Promise<{ table: Record<string, MetadataScore> }>;
  pages(file: string): AsyncIterable<Row>;
}

interface MetadataScore {
  f1: number;
  precision: number;
  recall: number;
  invented: number;
}

function importScorer<Scorer>(name: string): Promise<Scorer> {
  return import(pathToFileURL(join(DATA, name)).href);
}

/** A shop's sites in several countries are one site. */
function isHeldOut({ text, url }: Row): boolean {
  const key = text ?? (URL.parse(url)?.hostname ?? url).replace(/^www\./, "").split(".")[0];
  return hash("sha256", key, "buffer")[0] % 4 === 0;
}

function describe({ f1, precision, recall }: Omit<FieldScore, "field" | "wrong">): string {
  return `F1 ${f1.toFixed(3)}  precision ${precision.toFixed(3)}  recall ${recall.toFixed(3)}`;
}

/** Prints the scores of a set, and then those of its held-out part. */
async function scoreSet(name: string, extract: Extract, line: (score: FieldScore) => string): Promise<void> {
  const { readRows, score } = await importScorer<ProductScorer>("score_products.ts");
  const rows = readRows(join(DATA, `${name}.jsonl.gz`));
  for (const [part, partRows] of [["all", rows], ["held out", rows.filter(isHeldOut)]] as const) {
    console.log(`${name}, ${part} (${partRows.length})`);
    for (const fieldScore of await score(extract, partRows)) {
      console.log(`  ${fieldScore.field.padEnd(14)} ${line(fieldScore)}`);
    }
  }
}

async function prices(): Promise<void> {
  const extract: Extract = (text, hint) => {
    const price = parsePrice(text, { currency: hint });
    return price && { price: price.amount, currency: price.currency };
  };
  await scoreSet("price-strings", extract, describe);
}

async function products(): Promise<void> {
  const extract: Extract = (html, url) => mainProduct(parseHtml(html, { url }));
  await scoreSet("products", extract, describe);
  await scoreSet("product-names", extract, describe);
  await scoreSet("not-products", extract, ({ wrong }) => `given for ${wrong} listings`);
}

async function metadata(): Promise<void> {
  const { pages, score } = await importScorer<MetadataScorer>("score_metadata.ts");
  const file = join(DATA, "metadata.jsonl.gz");
  // The scorer takes only a file, so the held-out pages are written to one.
  const heldOutFile = Deno.makeTempFileSync({ suffix: ".jsonl.gz" });
  try {
    const lines: string[] = [];
    for await (const page of pages(file)) {
      if (isHeldOut(page)) lines.push(JSON.stringify({ ...page, page: undefined }));
    }
    Deno.writeFileSync(heldOutFile, gzipSync(lines.join("\n"), { level: 1 }));
    for (const [part, path] of [["all", file], [`held out (${lines.length})`, heldOutFile]]) {
      const { table } = await score(path, (html, url) => pageMetadata(parseHtml(html, { url })));
      console.log(`metadata, ${part}`);
      for (const field of ["title", "author", "date"]) {
        const fieldScore = table[`${field} all`];
        console.log(`  ${field.padEnd(14)} ${describe(fieldScore)}  invented ${fieldScore.invented.toFixed(3)}`);
      }
    }
  } finally {
    Deno.removeSync(heldOutFile);
  }
}

/** The processor time that it takes to parse and read all the pages, in milliseconds. */
function timeOf(rows: Row[], read: (document: Document) => unknown): number {
  const before = cpuUsage();
  for (const { html, url } of rows) read(parseHtml(html, { url }));
  const { user, system } = cpuUsage(before);
  return (user + system) / 1000;
}

async function cost(): Promise<void> {
  const { readRows } = await importScorer<ProductScorer>("score_products.ts");
  const rows = readRows(join(DATA, "products.jsonl.gz"));
  const readers: Record<string, (document: Document) => unknown> = {
    "parse + three selectors": (document) => ["h1", ".price", ".availability"].map((one) => document.get(one)),
    "parse alone": () => undefined,
    "parse + mainProduct": mainProduct,
    "parse + pageMetadata": pageMetadata,
  };
  const best = Object.keys(readers).map(() => 0);
  for (const row of rows) {
    // They take turns on each page, so that other load on the machine falls on all alike.
    const rounds = Array.from(
      { length: TIMED_ROUNDS },
      () => Object.values(readers).map((read) => timeOf([row], read)),
    );
    for (const index of best.keys()) best[index] += Math.min(...rounds.map((times) => times[index]));
  }
  console.log(`cost of a page, best of ${TIMED_ROUNDS} rounds over ${rows.length} pages`);
  for (const [index, name] of Object.keys(readers).entries()) {
    const perPage = (best[index] / rows.length).toFixed(2);
    console.log(`  ${name.padEnd(24)} ${perPage} ms  ${(best[index] / best[0]).toFixed(2)} times`);
  }
}

if (!existsSync(DATA)) throw new Error(`There is no test data in ${DATA}`);
for (const [name, run] of Object.entries({ prices, products, metadata, cost })) {
  if (Deno.args.length === 0 || Deno.args.includes(name)) await run();
}
