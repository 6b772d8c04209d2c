/** The works on generated sites: many hosts, many pages and long lists. */
import { type Bench, FULL_SPEED, isPage, SCRAPY_FULL_SPEED, shortGaps, show } from "./bench.ts";
import { Rounds } from "./rounds.ts";
import { COMMANDS, folder, measure } from "./runs.ts";
import { generated, type Sites } from "./sites.ts";

/** After robots.txt, each of a host's ten pages takes a gap of 1 s and 20 ms to answer. No polite crawler is faster. */
const LIMIT_SECONDS = 10.2;

interface Crawler {
  name: string;
  command: string[];
}

const SCRAPY_POLITE =
  "DOWNLOAD_DELAY=1 RANDOMIZE_DOWNLOAD_DELAY=0 CONCURRENT_REQUESTS=128 CONCURRENT_REQUESTS_PER_DOMAIN=1";
const POLITE_PEERS: Crawler[] = [
  { name: "wget2", command: COMMANDS.wget2("--wait 1 --max-threads 128") },
  { name: "Scrapy", command: COMMANDS.scrapy(SCRAPY_POLITE) },
];

function smallHosts(hosts: number): Sites {
  return generated({ hosts, pages: 10, links: 10, bytes: 2000, latencyMs: 20 });
}

/** Each of `variants` runs in every round. The peers take minutes, so they run once. */
async function crawlPolitely(
  bench: Bench,
  hosts: number,
  { variants = [], peers = [] }: { variants?: Crawler[]; peers?: Crawler[] },
): Promise<void> {
  await using sites = smallHosts(hosts);
  const rounds = new Rounds();
  for (let round = 0; round < bench.options.rounds; round++) {
    for (const { name, checkout } of bench.versions) {
      rounds.add(name, await bench.measureFresh(sites, COMMANDS.doorstep("", checkout)));
    }
    for (const { name, command } of variants) rounds.add(name, await bench.measureFresh(sites, command));
  }
  for (const { name, command } of peers) {
    if (bench.hasPeer(command[0])) rounds.add(name, await bench.measureFresh(sites, command));
  }
  console.log(`  ${hosts} hosts`);
  rounds.show((run) => `${(run.seconds / LIMIT_SECONDS).toFixed(2)} × the limit, ${shortGaps(run)} short gaps`);
}

/** 500 small hosts at a polite pace. */
export function benchBroad(bench: Bench): Promise<void> {
  const slowStore = { name: "Doorstep, store 5 ms away", command: COMMANDS.slowStore() };
  return crawlPolitely(bench, 500, { variants: [slowStore] });
}

/** The same with 1,000 hosts and with 2,000, beside other crawlers. */
export async function benchWide(bench: Bench): Promise<void> {
  await crawlPolitely(bench, 1000, {});
  await crawlPolitely(bench, 2000, { peers: POLITE_PEERS });
}

/** Eight times as many hosts, to see whether the time grows in proportion. The servers need a file descriptor for each. */
export async function benchWider(bench: Bench): Promise<void> {
  await using sites = smallHosts(16_000);
  const run = await bench.measureFresh(sites, COMMANDS.doorstep());
  show("Doorstep", run, `${shortGaps(run)} short gaps`);
}

function oneLargeHost(pages: number, { isRepetitive = false } = {}): Sites {
  return generated({ hosts: 1, pages, links: 50, bytes: 20_000, latencyMs: 0, isRepetitive });
}

/** One large host: a first pass, and one of 304s. */
export async function benchDeep(bench: Bench): Promise<void> {
  await using site = oneLargeHost(10_000);
  await crawlTwice(bench, site);
}

/** The same with bodies that compress to almost nothing, which shows the size of the rest of the state. */
export async function benchRepetitive(bench: Bench): Promise<void> {
  await using site = oneLargeHost(10_000, { isRepetitive: true });
  await crawlTwice(bench, site);
}

async function crawlTwice(bench: Bench, site: Sites): Promise<void> {
  const rounds = new Rounds();
  for (let round = 0; round < bench.options.rounds; round++) {
    for (const { name, checkout } of bench.versions) {
      await rounds.addTwoPasses(name, site, folder(bench.root, site.urls), COMMANDS.doorstep(FULL_SPEED, checkout));
    }
    await rounds.addTwoPasses("floor", site, folder(bench.root, site.urls), COMMANDS.floor());
    if (bench.hasPeer("wget2")) rounds.add("wget2", await bench.measureFresh(site, COMMANDS.wget2("--max-threads 8")));
    if (bench.hasPeer("scrapy")) {
      rounds.add("Scrapy", await bench.measureFresh(site, COMMANDS.scrapy(SCRAPY_FULL_SPEED)));
    }
  }
  rounds.show();
}

/** That host ten times as large, to see whether the time grows in proportion. */
export async function benchDeeper(bench: Bench): Promise<void> {
  await using site = oneLargeHost(100_000, { isRepetitive: true });
  const dir = folder(bench.root, site.urls);
  for (const name of ["Doorstep", "Doorstep again"]) {
    const run = await measure(site, dir, COMMANDS.doorstep(FULL_SPEED));
    show(name, run, `state ${run.stateMegabytes.toFixed(1)} MB`);
  }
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
