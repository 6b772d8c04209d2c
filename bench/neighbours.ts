/** Sites that could take the memory, the thread or the places that other sites need. */
import { setTimeout as sleep } from "node:timers/promises";
import { gzipSync } from "node:zlib";
import { type Bench, isPage, show } from "./bench.ts";
import { COMMANDS, folder, measure } from "./runs.ts";
import { type Answer, fillerText, serve, type Sites } from "./sites.ts";

const HTML = { "content-type": "text/html" };
const MANY_LINKS = Array.from({ length: 10_000 }, (_, i) => `<a href="item/${i}">`).join("");

function pageOf(bytes: number): Uint8Array<ArrayBuffer> {
  const filler = fillerText();
  return new TextEncoder().encode(`<p>${filler.repeat(Math.ceil(bytes / filler.length)).slice(0, bytes)}`);
}

function withRobots(hosts: number, answer: Answer, robots: string = ""): Sites {
  return serve(hosts, (path, ...rest) => path === "/robots.txt" ? new Response(robots) : answer(path, ...rest));
}

async function compare(bench: Bench, what: string, sites: Sites, flags: string = ""): Promise<void> {
  console.log(`  ${what}`);
  for (const { name, checkout } of bench.versions) {
    show(name, await bench.measureFresh(sites, COMMANDS.doorstep(flags, checkout)));
  }
}

async function gzippedPages(bench: Bench): Promise<void> {
  const body = new Uint8Array(gzipSync(pageOf(1_600_000)));
  await using sites = withRobots(100, () => new Response(body, { headers: { ...HTML, "content-encoding": "gzip" } }));
  await compare(bench, "100 hosts, each with a gzipped page of 1.6 MB", sites);
}

async function unchangedLargePages(bench: Bench): Promise<void> {
  const body = pageOf(10_000_000);
  const headers = { ...HTML, etag: '"1"' };
  await using sites = withRobots(100, (_path, request) => {
    return request.headers.has("if-none-match") ? new Response(null, { status: 304 }) : new Response(body, { headers });
  });
  console.log("  304s for 100 stored pages of 10 MB");
  for (const { name, checkout } of bench.versions) {
    const dir = folder(bench.root, sites.urls);
    await measure(sites, dir, COMMANDS.doorstep("", checkout));
    show(name, await measure(sites, dir, COMMANDS.doorstep("", checkout)));
  }
}

async function* dripAfter(start: Uint8Array): AsyncGenerator<Uint8Array> {
  yield start;
  for (let second = 0; second < 18; second++) {
    await sleep(1000);
    yield start.subarray(0, 100);
  }
}

/** The first host is healthy, and has 20 large pages. The others have two each, which drip. */
async function drippingBodies(bench: Bench): Promise<void> {
  const body = pageOf(2_000_000);
  await using sites = withRobots(3, (_path, _request, hostIndex) => {
    return new Response(hostIndex === 0 ? body : ReadableStream.from(dripAfter(body)), { headers: HTML });
  });
  const urls = sites.urls.flatMap((url, hostIndex) => {
    return Array.from({ length: hostIndex === 0 ? 20 : 2 }, (_, page) => url.replace(/0$/, String(page)));
  });
  const healthyHost = new URL(sites.urls[0]).hostname;
  console.log("  20 pages of 2 MB, beside two hosts that drip theirs");
  for (const { name, checkout } of bench.versions) {
    const run = await bench.measureFresh(sites, COMMANDS.doorstep("", checkout), urls);
    const last = run.hits.findLast((hit) => hit.host === healthyHost && isPage(hit))!;
    show(name, run, `the healthy host's last page after ${((last.time - run.startedAt) / 1000).toFixed(1)} s`);
  }
}

async function hugeBase(bench: Bench): Promise<void> {
  const body = `<base href="/${"a".repeat(100_000)}/">${MANY_LINKS}`;
  await using sites = withRobots(1, () => new Response(body, { headers: HTML }));
  await compare(bench, "10,000 links under a base of 100 KB", sites);
}

async function manyRules(bench: Bench): Promise<void> {
  const rules = Array.from({ length: 15_000 }, (_, i) => `Disallow: /*/item*filter${i}=`);
  const robots = `User-agent: *\n${rules.join("\n")}`;
  await using sites = withRobots(1, () => new Response(MANY_LINKS, { headers: HTML }), robots);
  await compare(bench, "10,000 links and 15,000 wildcard rules", sites, "--max-pages 1");
}

export async function benchNeighbours(bench: Bench): Promise<void> {
  for (const work of [gzippedPages, unchangedLargePages, drippingBodies, hugeBase, manyRules]) await work(bench);
}
