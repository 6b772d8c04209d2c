/** `deno task bench [manuals] [broad] [deep] [queue]`. docs/benchmarks.md gives the method. */
import { COMMANDS, folder, installed, measure, median, type Run } from "./runs.ts";
import { generated, hasManuals, type Hit, manuals } from "./sites.ts";

const ROUNDS = 5;
const FAST = "--interval 0 --per-host 8";
const root = Deno.makeTempDirSync({ prefix: "doorstep-bench-" });

const isPage = ({ path, status }: Hit): boolean =>
  (status === 200 || status === 304) && /^\/p\/|\.html$|\/$/.test(path);
const pageSet = ({ hits }: Run): Set<string> => new Set(hits.filter(isPage).map(({ host, path }) => host + path));

function show(name: string, run: Run, note = ""): Run {
  const figures = [`${run.seconds.toFixed(2)} s`, `${Math.round(run.megabytes)} MB`, `${pageSet(run).size} pages`];
  console.log(`  ${name.padEnd(28)}${figures.map((figure) => figure.padStart(13)).join("")}  ${note}`);
  return run;
}

function shortGaps({ hits }: Run): number {
  const hosts = [...Map.groupBy(hits, ({ host }) => host).values()];
  return hosts.flatMap((own) => own.filter((hit, i) => i && hit.time - own[i - 1].time < 1000)).length;
}

const WORKS: Record<string, () => Promise<void>> = {
  async manuals(): Promise<void> {
    if (!installed("nginx") || !hasManuals()) return console.log("  needs nginx, python3.11-doc and postgresql-doc-15");
    await using sites = await manuals(root);
    const fresh = (command: string[], urls = sites.urls) => measure(sites, folder(root, urls), command);
    const runs: Record<string, Run[]> = { first: [], second: [], wget2: [], floor: [], bare: [] };
    for (let round = 0; round < ROUNDS; round++) {
      const dir = folder(root, sites.urls);
      for (const pass of ["first", "second"]) runs[pass].push(await measure(sites, dir, COMMANDS.doorstep(FAST)));
      if (installed("wget2")) runs.wget2.push(await fresh(COMMANDS.wget2("--max-threads 16")));
      const urls = [...pageSet(runs.first[0])].map((page) =>
        `http://${page.replace("/", `:${new URL(sites.urls[0]).port}/`)}`
      );
      runs.floor.push(await fresh(COMMANDS.floor()));
      runs.bare.push(await fresh(COMMANDS.bare(), urls));
    }
    const [first, second] = [show("Doorstep", median(runs.first)), median(runs.second)];
    const speed = (run: Run) => `Doorstep has ${(run.seconds / first.seconds).toFixed(2)} × its speed`;
    const confirmed = second.hits.filter((hit) => isPage(hit) && hit.status === 304).length;
    show("Doorstep again", second, `${confirmed} were 304; ${(first.seconds / second.seconds).toFixed(2)} × as fast`);
    for (const peer of ["bare", "floor", "wget2"]) {
      if (runs[peer].length) show(peer, median(runs[peer]), speed(median(runs[peer])));
    }
    if (installed("scrapy")) {
      const run = await fresh(
        COMMANDS.scrapy("CONCURRENT_REQUESTS=16 CONCURRENT_REQUESTS_PER_DOMAIN=8 DOWNLOAD_DELAY=0"),
      );
      show("Scrapy", run, speed(run));
    }
    if (!installed("wget")) return;
    const wget = await fresh(COMMANDS.wget());
    const differences = [...pageSet(wget).symmetricDifference(pageSet(first))];
    show(
      "wget",
      wget,
      `pages that only one of the two got: ${differences.length} ${differences.slice(0, 5).join(" ")}`,
    );
  },

  async broad(): Promise<void> {
    await using sites = generated({ hosts: 500, pages: 10, links: 10, bytes: 2000, latencyMs: 20 });
    const scrapy =
      "DOWNLOAD_DELAY=1 RANDOMIZE_DOWNLOAD_DELAY=0 CONCURRENT_REQUESTS=128 CONCURRENT_REQUESTS_PER_DOMAIN=1";
    const commands = Object.entries({
      "Doorstep": COMMANDS.doorstep(),
      "Doorstep, store 5 ms away": COMMANDS.slowStore(),
      "wget2": COMMANDS.wget2("--wait 1 --max-threads 128"),
      "Scrapy": COMMANDS.scrapy(scrapy),
    });
    for (const [name, command] of commands.filter(([, [program]]) => installed(program))) {
      const run = await measure(sites, folder(root, sites.urls), command);
      show(name, run, `${(run.seconds / 10.2).toFixed(2)} × the limit, ${shortGaps(run)} short gaps`);
    }
  },

  async deep(): Promise<void> {
    let small: Run | undefined;
    for (const pages of [10_000, 100_000]) {
      await using sites = generated({ hosts: 1, pages, links: 50, bytes: 20_000, latencyMs: 0 });
      const run = await measure(sites, folder(root, sites.urls), COMMANDS.doorstep(FAST));
      show("Doorstep", run, small ? `${(run.seconds / small.seconds).toFixed(1)} × the time` : "");
      if (!small && installed("wget2")) {
        show("wget2", await measure(sites, folder(root, sites.urls), COMMANDS.wget2("--max-threads 8")));
      }
      small = run;
    }
  },

  async queue(): Promise<void> {
    await using sites = generated({ hosts: 10_000, pages: 100, links: 2, bytes: 1000, latencyMs: 0 });
    const dir = folder(
      root,
      Array.from({ length: 100 }, (_, n) => sites.urls.map((url) => url.replace(/0$/, `${n}`))).flat(),
    );
    for (const name of ["Doorstep, queuing", "Doorstep, after kill -9"]) {
      const run = await measure(sites, dir, COMMANDS.doorstep(), 30_000);
      const first = (run.hits.find(isPage)!.time - run.startedAt) / 1000;
      show(name, run, `first page after ${first.toFixed(2)} s, ${shortGaps(run)} short gaps`);
    }
  },
};

try {
  for (const name of Deno.args.length ? Deno.args : Object.keys(WORKS)) {
    if (!Object.hasOwn(WORKS, name)) throw new Error(`The works are ${Object.keys(WORKS).join(", ")}`);
    console.log(name);
    await WORKS[name]();
  }
} finally {
  Deno.removeSync(root, { recursive: true });
}
