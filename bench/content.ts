/**
 * `deno run -A bench/content.ts [markdown] [code] [wcxb] [snippets] [sold-out] [--tuning]` scores Markdown, main content
 * and the text that is watched for changes.
 *
 * The data sets are read from `../shared/data`, or from the folder that `DOORSTEP_DATA` names. A quarter of each,
 * chosen by a hash of the URL, is set aside, and only that quarter is scored. `--tuning` scores the other three
 * quarters. The rules for shops were checked against the quarter's product pages and listings, and some were made for
 * faults seen on its product pages, so those two scores flatter them. `sold-out` reads all product pages.
 * `markdown` and `code` install npm's `commonmark` in a temporary folder.
 */
import { hash } from "node:crypto";
import { existsSync, readdirSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { cpuUsage } from "node:process";
import { gunzipSync } from "node:zlib";
import { watchedText } from "../html/content/watched_text.ts";
import { mainContent, parseHtml, toMarkdown, toText } from "../html/mod.ts";

const DATA = Deno.env.get("DOORSTEP_DATA") ?? join(import.meta.dirname!, "../../shared/data");
const MANUALS = ["/usr/share/doc/python3.11/html", "/usr/share/doc/postgresql-doc-15/html"];
const COMMONMARK = "commonmark@0.31.2";

interface SamplePage {
  url: string;
  html: string;
}

interface WcxbPage extends SamplePage {
  type: string;
  text: string | null;
}

interface SnippetPage extends SamplePage {
  with: string[];
  without: string[];
}

let renderer: ((markdown: string) => string) | undefined;

/** Renders Markdown with CommonMark's reference implementation. */
function render(markdown: string): string {
  renderer ??= installCommonMark();
  return renderer(markdown);
}

function installCommonMark(): (markdown: string) => string {
  const folder = Deno.makeTempDirSync({ prefix: "doorstep-bench-" });
  try {
    const args = ["install", "--silent", "--prefix", folder, COMMONMARK];
    if (!new Deno.Command("npm", { args, stderr: "inherit" }).outputSync().success) {
      throw new Error(`npm could not install ${COMMONMARK}`);
    }
    const { Parser, HtmlRenderer } = createRequire(join(folder, "index.js"))("commonmark");
    return (markdown) => new HtmlRenderer().render(new Parser().parse(markdown));
  } finally {
    Deno.removeSync(folder, { recursive: true });
  }
}

function collapse(text: string): string {
  return text.replace(/\s+/g, " ").trim();
}

function collapseOutsidePre(html: string): string {
  const parts = html.split(/(<pre>.*?<\/pre>)/s);
  return parts.map((part) => part.startsWith("<pre>") ? part : collapse(part)).join("");
}

function scoreMarkdown(): void {
  const examples: string[] = JSON.parse(Deno.readTextFileSync(join(DATA, "markdown.json")));
  const kept = examples.filter((html) => {
    const rendered = render(toMarkdown(parseHtml(html)));
    return collapseOutsidePre(rendered) === collapseOutsidePre(html);
  });
  console.log(`Markdown: ${kept.length} of ${examples.length} examples come back the same`);
}

function cpuSeconds(): number {
  const { user, system } = cpuUsage();
  return (user + system) / 1e6;
}

/** The text of each `<pre>`, without the line breaks at its ends. */
function codeBlocks(html: string): string[] {
  return parseHtml(html).querySelectorAll("pre").map((pre) => pre.textContent.replace(/^\n+|\n+$/g, ""));
}

function scoreCode(): void {
  const paths = MANUALS.flatMap((manual) => {
    const names = readdirSync(manual, { recursive: true, encoding: "utf8" });
    return names.filter((name) => name.endsWith(".html")).map((name) => join(manual, name));
  });
  let blocks = 0;
  let intact = 0;
  let seconds = 0;
  for (const path of paths) {
    const html = Deno.readTextFileSync(path);
    const document = parseHtml(html, { url: `https://docs.example.com${path}` });
    const startedAt = cpuSeconds();
    const markdown = toMarkdown(mainContent(document));
    seconds += cpuSeconds() - startedAt;

    const expected = codeBlocks(html);
    if (expected.length === 0) continue;
    const found = new Set(codeBlocks(render(markdown)));
    blocks += expected.length;
    intact += expected.filter((code) => found.has(code)).length;
  }
  console.log(`Code blocks: ${intact} of ${blocks} intact (${(100 * intact / blocks).toFixed(2)}%)`);
  console.log(`  ${seconds.toFixed(1)} s of CPU for the main content and the Markdown of ${paths.length} pages`);
}

function isHeldOut({ url }: SamplePage): boolean {
  return hash("sha256", url, "buffer")[0] % 4 === 0;
}

function readAllPages<Page extends SamplePage>(name: string): Page[] {
  const lines = gunzipSync(Deno.readFileSync(join(DATA, name))).toString().split("\n");
  return lines.filter((line) => line !== "").map((line) => JSON.parse(line));
}

function readPages<Page extends SamplePage>(name: string): Page[] {
  const wantsHeldOut = !Deno.args.includes("--tuning");
  return readAllPages<Page>(name).filter((page) => isHeldOut(page) === wantsHeldOut);
}

function mainText({ html, url }: SamplePage): string {
  return toText(mainContent(parseHtml(html, { url })));
}

function words(text: string): string[] {
  return text.toLowerCase().match(/[\p{L}\p{N}_]+/gu) ?? [];
}

/** F1 between two multisets of words. */
function wordScore(found: string[], expected: string[]): number {
  if (found.length + expected.length === 0) return 1;
  const unmatched = Map.groupBy(expected, (word) => word);
  let shared = 0;
  for (const word of found) {
    if (unmatched.get(word)?.pop() !== undefined) shared++;
  }
  return 2 * shared / (found.length + expected.length);
}

function describeMean(results: { score: number }[]): string {
  const sum = results.reduce((sum, { score }) => sum + score, 0);
  return `${(sum / results.length).toFixed(3)} over ${results.length} pages`;
}

function scoreWcxb(): void {
  const results = readPages<WcxbPage>("main-text-wcxb.jsonl.gz").map((page) => {
    return { type: page.type, score: wordScore(words(mainText(page)), words(page.text ?? "")) };
  });
  console.log(`WCXB: ${describeMean(results)}`);
  for (const [type, own] of Map.groupBy(results, ({ type }) => type)) console.log(`  ${type}: ${describeMean(own)}`);
}

function scoreSnippets(): void {
  const pages = readPages<SnippetPage>("main-text-snippets.jsonl.gz");
  let found = 0;
  let missing = 0;
  let unwanted = 0;
  for (const page of pages) {
    const text = collapse(mainText(page));
    const isInText = (snippet: string): boolean => text.includes(collapse(snippet));
    const foundHere = page.with.filter(isInText).length;
    found += foundHere;
    missing += page.with.length - foundHere;
    unwanted += page.without.filter(isInText).length;
  }
  const score = 2 * found / (2 * found + missing + unwanted);
  console.log(`Snippets: ${score.toFixed(3)} over ${pages.length} pages`);
  console.log(`  ${found} found, ${missing} missing, ${unwanted} unwanted`);
}

/** On the product pages that show a button to buy with: whether it is a change when the button says "Sold out". */
function scoreSoldOut(): void {
  const button = /add to (?:cart|bag|basket)/gi;
  const products = readAllPages<WcxbPage>("main-text-wcxb.jsonl.gz").filter(({ type }) => type === "product");
  const onSale = products.filter(({ html }) => toText(parseHtml(html)).search(button) >= 0);
  const missed = onSale.filter(({ html, url }) => {
    const soldOut = html.replace(button, "Sold out");
    return watchedText(parseHtml(html, { url })) === watchedText(parseHtml(soldOut, { url }));
  });
  console.log(`Sold out: a change on ${onSale.length - missed.length} of ${onSale.length} product pages`);
  for (const { url } of missed) console.log(`  misses ${url}`);
}

const SCORERS = new Map([
  ["markdown", { score: scoreMarkdown, needs: [DATA] }],
  ["code", { score: scoreCode, needs: MANUALS }],
  ["wcxb", { score: scoreWcxb, needs: [DATA] }],
  ["snippets", { score: scoreSnippets, needs: [DATA] }],
  ["sold-out", { score: scoreSoldOut, needs: [DATA] }],
]);

const asked = Deno.args.filter((argument) => argument !== "--tuning");
for (const name of asked.length > 0 ? asked : SCORERS.keys()) {
  const scorer = SCORERS.get(name);
  const absent = scorer?.needs.filter((path) => !existsSync(path)) ?? [];
  if (scorer && absent.length === 0) {
    scorer.score();
    continue;
  }
  console.error(scorer ? `${name} needs ${absent.join(" and ")}` : `Choose from ${[...SCORERS.keys()].join(", ")}`);
  Deno.exitCode = 1;
}
