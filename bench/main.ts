/** `deno task bench [manuals] [broad] [deep] [queue]`. docs/benchmarks.md gives the method. */
import { COMMANDS, folder, installed, measure, median, type Run } from "./runs.ts";
import { generated, hasManuals, type Hit, manuals, type Sites } from "./sites.ts";

const ROUNDS = 5;
const FULL_SPEED = "--interval 0 --per-host 8";
const DEFAULT_GAP_MS = 1000;
const root = Deno.makeTempDirSync({ prefix: "doorstep-bench-" });

/** Pages are what is compared. The crawlers differ in which other files they fetch. */
function isPage({ path, status }: Hit): boolean {
  if (status !== 200 && status !== 304) return false;
  return path.startsWith("/p/") || path.endsWith(".html") || path.endsWith("/");
}

/** Each page that a run got, as its host and path. */
function pagesOf({ hits }: Run): Set<string> {
  return new Set(hits.filter(isPage).map(({ host, path }) => host + path));
}

/** How many requests came sooner than the default gap after the one before to the same host. */
function shortGaps({ hits }: Run): number {
  const lastTimes = new Map<string, number>();
  let count = 0;
  for (const { host, time } of hits) {
    const lastTime = lastTimes.get(host);
    if (lastTime !== undefined && time - lastTime < DEFAULT_GAP_MS) count++;
    lastTimes.set(host, time);
  }
  return count;
}

function show(name: string, run: Run, note: string = ""): void {
  const figures = [`${run.seconds.toFixed(2)} s`, `${Math.round(run.megabytes)} MB`, `${pagesOf(run).size} pages`];
  console.log(`  ${name.padEnd(28)}${figures.map((figure) => figure.padStart(13)).join("")}  ${note}`);
}

/** Runs a crawler in a new folder, so that it has no cache. */
function measureFresh(sites: Sites, command: string[], urls: string[] = sites.urls): Promise<Run> {
  return measure(sites, folder(root, urls), command);
}

/** The runs of each crawler. `second` is Doorstep again, with the state that its `first` run left. */
type ManualRuns = Record<"first" | "second" | "wget2" | "floor" | "bare", Run[]>;

/** The crawlers take turns in each round, so that a busy spell of the machine slows them all alike. */
async function runRounds(sites: Sites): Promise<ManualRuns> {
  const runs: ManualRuns = { first: [], second: [], wget2: [], floor: [], bare: [] };
  const { port } = new URL(sites.urls[0]);
  for (let round = 0; round < ROUNDS; round++) {
    const dir = folder(root, sites.urls);
    runs.first.push(await measure(sites, dir, COMMANDS.doorstep(FULL_SPEED)));
    runs.second.push(await measure(sites, dir, COMMANDS.doorstep(FULL_SPEED)));
    if (installed("wget2")) runs.wget2.push(await measureFresh(sites, COMMANDS.wget2("--max-threads 16")));
    runs.floor.push(await measureFresh(sites, COMMANDS.floor()));
    // `bare` follows no links, so it is given the pages that Doorstep found.
    const pageUrls = [...pagesOf(runs.first[0])].map((page) => "http://" + page.replace("/", `:${port}/`));
    runs.bare.push(await measureFresh(sites, COMMANDS.bare(), pageUrls));
  }
  return runs;
}

function showPeer(name: string, peer: Run, doorstep: Run): void {
  show(name, peer, `Doorstep has ${(peer.seconds / doorstep.seconds).toFixed(2)} × its speed`);
}

/** Two real manuals at full speed, beside other crawlers. */
async function benchManuals(): Promise<void> {
  if (!installed("nginx") || !hasManuals()) {
    console.log("  needs nginx, python3.11-doc and postgresql-doc-15");
    return;
  }
  await using sites = await manuals(root);
  const runs = await runRounds(sites);
  const first = median(runs.first);
  const second = median(runs.second);
  const confirmed = second.hits.filter((hit) => isPage(hit) && hit.status === 304).length;
  show("Doorstep", first);
  show("Doorstep again", second, `${confirmed} were 304; ${(first.seconds / second.seconds).toFixed(2)} × as fast`);
  for (const peer of ["bare", "floor", "wget2"] as const) {
    if (runs[peer].length > 0) showPeer(peer, median(runs[peer]), first);
  }
  if (installed("scrapy")) {
    const scrapy = COMMANDS.scrapy("CONCURRENT_REQUESTS=16 CONCURRENT_REQUESTS_PER_DOMAIN=8 DOWNLOAD_DELAY=0");
    showPeer("Scrapy", await measureFresh(sites, scrapy), first);
  }
  if (installed("wget")) {
    const wget = await measureFresh(sites, COMMANDS.wget());
    const differences = [...pagesOf(wget).symmetricDifference(pagesOf(first))];
    const examples = differences.slice(0, 5).join(" ");
    show("wget", wget, `pages that only one of the two got: ${differences.length} ${examples}`);
  }
}

/** Many small hosts at a polite pace. */
async function benchBroad(): Promise<void> {
  await using sites = generated({ hosts: 500, pages: 10, links: 10, bytes: 2000, latencyMs: 20 });
  // After robots.txt, each of a host's ten pages takes a gap of 1 s and 20 ms to answer. No polite crawler is faster.
  const limitSeconds = 10.2;
  const scrapySettings =
    "DOWNLOAD_DELAY=1 RANDOMIZE_DOWNLOAD_DELAY=0 CONCURRENT_REQUESTS=128 CONCURRENT_REQUESTS_PER_DOMAIN=1";
  const crawlers = [
    { name: "Doorstep", command: COMMANDS.doorstep() },
    { name: "Doorstep, store 5 ms away", command: COMMANDS.slowStore() },
    { name: "wget2", command: COMMANDS.wget2("--wait 1 --max-threads 128") },
    { name: "Scrapy", command: COMMANDS.scrapy(scrapySettings) },
  ];
  for (const { name, command } of crawlers) {
    if (!installed(command[0])) continue;
    const run = await measureFresh(sites, command);
    show(name, run, `${(run.seconds / limitSeconds).toFixed(2)} × the limit, ${shortGaps(run)} short gaps`);
  }
}

function oneLargeHost(pages: number): Sites {
  return generated({ hosts: 1, pages, links: 50, bytes: 20_000, latencyMs: 0 });
}

/** One large host, and then one ten times as large, to see whether the time grows in proportion. */
async function benchDeep(): Promise<void> {
  await using smallSite = oneLargeHost(10_000);
  const small = await measureFresh(smallSite, COMMANDS.doorstep(FULL_SPEED));
  show("Doorstep", small);
  if (installed("wget2")) show("wget2", await measureFresh(smallSite, COMMANDS.wget2("--max-threads 8")));

  await using largeSite = oneLargeHost(100_000);
  const large = await measureFresh(largeSite, COMMANDS.doorstep(FULL_SPEED));
  show("Doorstep", large, `${(large.seconds / small.seconds).toFixed(1)} × the time`);
}

/** A million start URLs: how soon the first page is fetched, at the start and after a kill. */
async function benchQueue(): Promise<void> {
  const pagesPerHost = 100;
  const killAfterRequests = 30_000;
  await using sites = generated({ hosts: 10_000, pages: pagesPerHost, links: 2, bytes: 1000, latencyMs: 0 });
  const urls: string[] = [];
  for (let page = 0; page < pagesPerHost; page++) {
    for (const firstPage of sites.urls) urls.push(firstPage.replace(/0$/, String(page)));
  }
  const dir = folder(root, urls);
  for (const name of ["Doorstep, queuing", "Doorstep, after kill -9"]) {
    const run = await measure(sites, dir, COMMANDS.doorstep(), killAfterRequests);
    const firstPageSeconds = (run.hits.find(isPage)!.time - run.startedAt) / 1000;
    show(name, run, `first page after ${firstPageSeconds.toFixed(2)} s, ${shortGaps(run)} short gaps`);
  }
}

const BENCHMARKS: Record<string, () => Promise<void>> = {
  manuals: benchManuals,
  broad: benchBroad,
  deep: benchDeep,
  queue: benchQueue,
};

try {
  const known = Object.keys(BENCHMARKS);
  const names = Deno.args.length > 0 ? Deno.args : known;
  for (const name of names) {
    if (!known.includes(name)) throw new Error(`The works are ${known.join(", ")}`);
    console.log(name);
    await BENCHMARKS[name]();
  }
} finally {
  Deno.removeSync(root, { recursive: true });
}
