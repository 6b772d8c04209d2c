/** A world on a virtual clock: sites with faults, a store with latency, and workers that crash. */
import { setImmediate } from "node:timers/promises";
import { auditLog } from "../fake_site.ts";
import { seeded } from "./helpers.ts";
import { MemoryStore } from "./memory_kv.ts";

const INTERVAL_MS = 1000;
/** A new promise each time: a shared one would keep every crashed worker in memory. */
const never = () => new Promise(() => {});

/** Takes the place of the clocks, timers and `Math.random`. `step` jumps to the next timer. */
function virtualTime(random) {
  const real = { Date, setTimeout, clearTimeout, setInterval, clearInterval };
  const [realRandom, epoch] = [Math.random, Date.UTC(2030, 0, 1)];
  let [now, timers] = [0, []];
  const set = (run, ms, timer = {}) => {
    Object.assign(timer, { at: now + Math.max(ms, 0.01), run });
    timers.splice(timers.findLastIndex(({ at }) => at > timer.at) + 1, 0, timer);
    return timer;
  };
  const clear = (timer) => void (timers = timers.filter((other) => other !== timer));
  const wall = () => Math.floor(epoch + now);
  Object.assign(globalThis, {
    Date: new Proxy(Date, {
      construct: (Real, args) => new Real(...args.length ? args : [wall()]),
      get: (Real, name) => name === "now" ? wall : Real[name],
    }),
    setTimeout: set,
    setInterval: (run, ms, timer = {}) => set(() => (setInterval(run, ms, timer), run()), ms, timer),
    clearTimeout: clear,
    clearInterval: clear,
  });
  [performance.now, Math.random] = [() => now, random];
  return {
    now: () => epoch + now,
    async step() {
      await setImmediate();
      const timer = timers.pop();
      now = timer.at;
      timer.run();
    },
    [Symbol.dispose]() {
      Object.assign(globalThis, real);
      delete performance.now;
      Math.random = realRandom;
    },
  };
}

const wait = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/** One worker's handle on the store. Once the worker has crashed, no call is begun and none returns. */
function kvFor(store, worker, random) {
  const text = (key) =>
    key.map((part) =>
      typeof part === "string" ? `1${part}` : typeof part === "number" ? `2${1e15 + part}` : part === true ? "3" : "0"
    ).join("\0");
  const call = async (action) => {
    if (worker.crashedAt) return never();
    await wait(1 + 4 * random());
    const result = action();
    return worker.crashedAt ? never() : result;
  };
  return {
    getMany: (keys) => call(() => keys.map((key) => store.get(text(key)) ?? { key, value: null, versionstamp: null })),
    list({ start, end }, { limit, cursor }) {
      const batch = {
        async *[Symbol.asyncIterator]() {
          const entries = await call(() => store.range(cursor ?? text(start), text(end), limit));
          batch.cursor = entries.length && `${text(entries.at(-1).key)}\0`;
          yield* entries;
        },
      };
      return batch;
    },
    atomic() {
      const [checks, writes] = [[], []];
      return {
        check: ({ key, versionstamp }) => checks.push([text(key), versionstamp]),
        set: (key, value) => writes.push([text(key), { key, value }]),
        delete: (key) => writes.push([text(key)]),
        commit: () =>
          call(() => store.commit(checks, writes)).then((versionstamp) => ({ ok: !!versionstamp, versionstamp })),
      };
    },
  };
}

/** What a site does with a request: a status, a Retry-After, or 0 for a dropped connection and -1 for silence. */
function fault(random, now) {
  const seconds = 1 + Math.floor(random() * 20);
  const faults = [
    [429, `${seconds}`],
    [429, `${seconds}.5`],
    [429, `${Math.ceil(now / 1000) + seconds}`],
    [503, new Date(now + 1000 * seconds).toUTCString()],
    [429],
    [500],
    [502],
    [0],
    [
      -1,
    ],
  ];
  return random() < 0.07 ? faults[Math.floor(random() * faults.length)] : [200];
}

const QUOTA = { limit: 6, windowMs: 15_000 };

/** Counts a request at a site that has a quota, and gives what is left of it. */
function spendQuota(site, now) {
  if (now >= site.quota.resetAt) site.quota = { remaining: QUOTA.limit, resetAt: now + QUOTA.windowMs };
  site.quota = { ...site.quota, remaining: Math.max(site.quota.remaining - 1, 0) };
  return site.quota;
}

/** Half of those sites state the reset as seconds from now, and half as a Unix time. */
function quotaHeaders(site, { remaining, resetAt }, now) {
  if (site.number % 8 === 1) {
    return { ratelimit: `"a";r=${remaining};t=${Math.max(Math.ceil((resetAt - now) / 1000), 0)}` };
  }
  return { "x-ratelimit-remaining": `${remaining}`, "x-ratelimit-reset": `${Math.ceil(resetAt / 1000)}` };
}

function fetchFor(sites, worker, { random, clock, pages, epoch }) {
  return async (url, { headers }) => {
    if (worker.crashedAt) return never();
    const { hostname, pathname: path } = new URL(url);
    const [site, n] = [sites[parseInt(hostname.slice(1))], Number(path.slice(1))];
    await wait(80 * random());
    const [usual, retryAfter] = fault(random, clock.now());
    const status = usual === 200 && path.startsWith("/missing") ? 404 : usual;
    // The auditor's "day" parts the requests before a crash from those after: a 404 in flight may be asked again.
    const entry = { time: clock.now(), path, status: Math.max(status, 0), headers, day: epoch(), worker };
    site.log.push(entry);
    const quota = site.quota && spendQuota(site, entry.time);
    await (status < 0 ? never() : wait(300 * random() ** 4));
    Object.assign(entry, { answeredAt: clock.now(), retryAfter, quota: status ? quota : undefined });
    const rateLimit = quota && quotaHeaders(site, quota, clock.now());
    const date = new Date().toUTCString();
    await wait(80 * random());
    if (worker.crashedAt) return never();
    if (!status) throw new TypeError("connection reset");
    const targets = [2 * n + 1, 2 * n + 2].filter((m) => m < pages).map((m) => `/${m}`);
    const hrefs = [
      ...targets,
      `/private/${n}`,
      `/missing${n % 3}`,
      `http://h${(site.number + 1) % sites.length}.test/${n}`,
    ];
    const body = path === "/robots.txt" ? site.robots : hrefs.map((href) => `<a href="${href}">`).join("");
    return new Response(body, {
      status,
      headers: { "content-type": "text/html", date, ...rateLimit, ...retryAfter && { "retry-after": retryAfter } },
    });
  };
}

/** Runs workers of one crawl, each of which also reaches the others' hosts by a second crawl, until both are done. */
export async function simulate(crawl, { seed, hosts = 12, pages = 40, workers = 4 }) {
  const random = seeded(seed);
  using clock = virtualTime(random);
  const store = new MemoryStore();
  const sites = Array.from({ length: hosts }, (_, number) => {
    const robots = `User-agent: *\nDisallow: /private\n${number % 3 ? "" : `Crawl-delay: ${number % 2 ? 8 : 1.5}`}`;
    const quota = number % 4 === 1 ? { resetAt: 0 } : undefined;
    return { number, robots, quota, log: [] };
  });
  const urls = sites.map(({ number }) => `http://h${number}.test/0`);
  const [seen, over, running] = [new Set(), new Set(), []];
  let crashes = 0;
  let failure;

  function begin(place) {
    const worker = running[place] = { name: place % 2 ? "odd" : "even" };
    const fetch = fetchFor(sites, worker, { random, clock, pages, epoch: () => `${worker.name} ${crashes}` });
    const options = {
      userAgent: "SimBot/1",
      name: worker.name,
      state: kvFor(store, worker, random),
      fetch,
      jitter: place / 10,
      maxWaitMs: Infinity,
    };
    (async () => {
      const run = crawl(urls, options);
      for await (const { url } of run) if (!worker.crashedAt) seen.add(`${worker.name} ${url}`);
      if (run.stats.state === "finished") over.add(worker.name);
      else if (!worker.crashedAt) begin(place);
    })().catch((error) => failure = error);
  }

  for (let place = 0; place < workers; place++) begin(place);
  setInterval(() => {
    const place = Math.floor(random() * workers);
    if (over.has(running[place].name) || crashes >= 25) return;
    running[place].crashedAt = clock.now();
    crashes++;
    begin(place);
  }, 7001);
  for (const end = clock.now() + 3_600_000; over.size < 2; await clock.step()) {
    if (failure || clock.now() > end) throw failure ?? new Error(`Seed ${seed} did not finish in an hour`);
  }
  // A stated limit: a worker that dies before it has stored a hold takes it along.
  for (const entry of sites.flatMap(({ log }) => log)) {
    if (entry.worker.crashedAt < entry.answeredAt + 120) {
      Object.assign(entry, { retryAfter: undefined, quota: undefined });
    }
  }
  const breaches = sites.flatMap(({ log, robots }) => auditLog(log, { robots, intervalMs: INTERVAL_MS }));
  return { breaches, crashes, pages: seen.size, requests: sites.reduce((sum, { log }) => sum + log.length, 0) };
}
