/** The works on generated sites: many hosts, many pages and long lists. */
import { type Bench, FULL_SPEED, isPage, shortGaps, show } from "./bench.ts";
import { COMMANDS, folder, installed, measure } from "./runs.ts";
import { generated, type Sites } from "./sites.ts";

/** After robots.txt, each of a host's ten pages takes a gap of 1 s and 20 ms to answer. No polite crawler is faster. */
const LIMIT_SECONDS = 10.2;

interface Crawler {
  name: string;
  command: string[];
}

async function crawlPolitely(bench: Bench, hosts: number, peers: Crawler[]): Promise<void> {
  await using sites = generated({ hosts, pages: 10, links: 10, bytes: 2000, latencyMs: 20 });
  const ours = bench.versions.map(({ name, checkout }) => ({ name, command: COMMANDS.doorstep("", checkout) }));
  for (const { name, command } of [...ours, ...peers]) {
    if (!installed(command[0])) continue;
    const run = await bench.measureFresh(sites, command);
    show(name, run, `${(run.seconds / LIMIT_SECONDS).toFixed(2)} × the limit, ${shortGaps(run)} short gaps`);
  }
}

/** 500 small hosts at a polite pace, beside other crawlers. */
export function benchBroad(bench: Bench): Promise<void> {
  const scrapySettings =
    "DOWNLOAD_DELAY=1 RANDOMIZE_DOWNLOAD_DELAY=0 CONCURRENT_REQUESTS=128 CONCURRENT_REQUESTS_PER_DOMAIN=1";
  return crawlPolitely(bench, 500, [
    { name: "Doorstep, store 5 ms away", command: COMMANDS.slowStore() },
    { name: "wget2", command: COMMANDS.wget2("--wait 1 --max-threads 128") },
    { name: "Scrapy", command: COMMANDS.scrapy(scrapySettings) },
  ]);
}

/** The same with 2,000 hosts. */
export function benchWide(bench: Bench): Promise<void> {
  return crawlPolitely(bench, 2000, []);
}

function oneLargeHost(pages: number): Sites {
  return generated({ hosts: 1, pages, links: 50, bytes: 20_000, latencyMs: 0 });
}

/** One large host, and then one ten times as large, to see whether the time grows in proportion. */
export async function benchDeep(bench: Bench): Promise<void> {
  await using smallSite = oneLargeHost(10_000);
  const small = await bench.measureFresh(smallSite, COMMANDS.doorstep(FULL_SPEED));
  show("Doorstep", small);
  if (installed("wget2")) show("wget2", await bench.measureFresh(smallSite, COMMANDS.wget2("--max-threads 8")));

  await using largeSite = oneLargeHost(100_000);
  const large = await bench.measureFresh(largeSite, COMMANDS.doorstep(FULL_SPEED));
  show("Doorstep", large, `${(large.seconds / small.seconds).toFixed(1)} × the time`);
}

/** A million start URLs: how soon the first page is fetched, at the start and after a kill. */
export async function benchQueue(bench: Bench): Promise<void> {
  const pagesPerHost = 100;
  const killAfterRequests = 30_000;
  await using sites = generated({ hosts: 10_000, pages: pagesPerHost, links: 2, bytes: 1000, latencyMs: 0 });
  const urls: string[] = [];
  for (let page = 0; page < pagesPerHost; page++) {
    for (const firstPage of sites.urls) urls.push(firstPage.replace(/0$/, String(page)));
  }
  for (const { name, checkout } of bench.versions) {
    const dir = folder(bench.root, urls);
    for (const stage of ["queuing", "resumed"]) {
      const run = await measure(sites, dir, COMMANDS.doorstep("", checkout), killAfterRequests);
      const secondsTo = (time: number) => ((time - run.startedAt) / 1000).toFixed(2);
      const firsts = `first request after ${secondsTo(run.hits[0].time)} s, page ${
        secondsTo(run.hits.find(isPage)!.time)
      } s`;
      show(`${name}, ${stage}`, run, `${firsts}, ${shortGaps(run)} short gaps`);
    }
  }
}

/** Five pages of a site whose sitemaps list 100,000. */
export async function benchSitemaps(bench: Bench): Promise<void> {
  await using sites = generated({ hosts: 1, pages: 100_000, links: 2, bytes: 1000, latencyMs: 0, hasSitemaps: true });
  for (const { name, checkout } of bench.versions) {
    show(name, await bench.measureFresh(sites, COMMANDS.doorstep("--sitemaps --max-pages 5", checkout)));
  }
}
