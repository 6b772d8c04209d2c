/** The works on two real manuals, at full speed. */
import { type Bench, FULL_SPEED, pagesOf, SCRAPY_FULL_SPEED, show } from "./bench.ts";
import { Rounds } from "./rounds.ts";
import { COMMANDS, folder, installed } from "./runs.ts";
import { hasManuals, manuals, type Sites } from "./sites.ts";

async function startManuals(bench: Bench): Promise<Sites> {
  if (!installed("nginx") || !hasManuals()) throw new Error("This needs nginx, python3.11-doc and postgresql-doc-15");
  return await manuals(bench.root);
}

/** A first and a second pass, beside other crawlers. */
export async function benchManuals(bench: Bench): Promise<void> {
  await using sites = await startManuals(bench);
  const { port } = new URL(sites.urls[0]);
  const rounds = new Rounds();
  for (let round = 0; round < bench.options.rounds; round++) {
    for (const { name, checkout } of bench.versions) {
      await rounds.addTwoPasses(name, sites, folder(bench.root, sites.urls), COMMANDS.doorstep(FULL_SPEED, checkout));
    }
    await rounds.addTwoPasses("floor", sites, folder(bench.root, sites.urls), COMMANDS.floor());
    // `bare` follows no links, so it is given the pages that Doorstep found.
    const pageUrls = [...pagesOf(rounds.median("Doorstep"))].map((page) => "http://" + page.replace("/", `:${port}/`));
    rounds.add("bare", await bench.measureFresh(sites, COMMANDS.bare(), pageUrls));
    if (bench.hasPeer("wget2")) {
      rounds.add("wget2", await bench.measureFresh(sites, COMMANDS.wget2("--max-threads 16")));
    }
    if (bench.hasPeer("scrapy")) {
      rounds.add("Scrapy", await bench.measureFresh(sites, COMMANDS.scrapy(SCRAPY_FULL_SPEED)));
    }
  }
  rounds.show();
  if (!bench.hasPeer("wget")) return;
  const wget = await bench.measureFresh(sites, COMMANDS.wget());
  const differences = [...pagesOf(wget).symmetricDifference(pagesOf(rounds.median("Doorstep")))];
  show("wget", wget, `pages that only one of the two got: ${differences.length} ${differences.slice(0, 5).join(" ")}`);
}

/** The same pages with a spider of three selectors, and with `--markdown`. */
export async function benchExtraction(bench: Bench): Promise<void> {
  await using sites = await startManuals(bench);
  const rounds = new Rounds();
  for (let round = 0; round < bench.options.rounds; round++) {
    rounds.add("Doorstep, three selectors", await bench.measureFresh(sites, COMMANDS.spider(FULL_SPEED)));
    for (const { name, checkout } of bench.versions) {
      const markdown = COMMANDS.doorstep(`${FULL_SPEED} --markdown`, checkout);
      rounds.add(`${name}, Markdown`, await bench.measureFresh(sites, markdown));
    }
    const scrapy = COMMANDS.scrapy(SCRAPY_FULL_SPEED, "-a extract=1");
    if (bench.hasPeer("scrapy")) rounds.add("Scrapy, three selectors", await bench.measureFresh(sites, scrapy));
  }
  rounds.show();
}
