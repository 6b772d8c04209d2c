/**
 * Many nights of one job, against sites whose truth is known. An oracle checks each night's table against that truth,
 * and knows nothing of the rules by which rows are marked. It throws at the first wrong result.
 */
import { deepStrictEqual as same, ok } from "node:assert";
import { DatabaseSync } from "node:sqlite";
import { exitCodeOf } from "../cli/crawl/ending.ts";
import { crawl, listChanges } from "../crawl/mod.ts";
import { AGENT, pathOf, scratch, shiftedClock } from "./helpers.ts";
import { FAULTS } from "./night_sites.ts";

const DAY = 86_400_000;
const GONE = "gone";
const NIGHTS_UNTIL_GONE = 8;
const PRICES = { each: "article", fields: { sku: ".sku", price: ".price" }, key: "sku", compare: "items" };

/** A handle on the store that stops dead at its nth commit, which may or may not have been applied. */
export function dyingAt(kv, commits, isApplied) {
  let isDead = false;
  const alive = (call) => (...args) => isDead ? Promise.reject(new Error("killed")) : call(...args);
  return {
    getMany: alive((keys) => kv.getMany(keys)),
    list: (selector, options) => kv.list(selector, options),
    atomic() {
      const atomic = kv.atomic();
      const commit = atomic.commit.bind(atomic);
      atomic.commit = alive(async () => {
        if (commits-- > 0) return await commit();
        isDead = true;
        if (isApplied) await commit();
        throw new Error("killed");
      });
      return atomic;
    },
  };
}

/** A `fetch` for the sites. It notes what each was asked for in `site.served`, and answers 304 where it can. */
function fetchFor(sites) {
  return (url, init) => {
    const site = sites.find(({ host }) => host === new URL(url).host);
    const path = pathOf(url);
    if (path === "/robots.txt") return new Response("", { status: 404 });
    const answer = site.answer(path);
    site.served.set(path, answer);
    site.requests++;
    const { status = 200, headers, html = "" } = answer;
    const etag = `"${encodeURIComponent(html)}"`.slice(-2000);
    const isSame = status === 200 && new Headers(init.headers).get("if-none-match") === etag;
    const allHeaders = { "content-type": "text/html", ...status === 200 && { etag }, ...headers };
    if (isSame) return new Response(null, { status: 304, headers: allHeaders });
    return new Response(html, { status, headers: allHeaders });
  };
}

/** What the answers give, by key. A fault may make two pages give different values. */
function givenBy(answers) {
  const given = new Map();
  for (const { gives = [] } of answers) {
    for (const [key, value] of gives) given.set(key, [...given.get(key) ?? [], value]);
  }
  return given;
}

/** The job's table and what the user has been told, each as a map from `host key` to a value or `GONE`. */
class Outputs {
  fromRows = new Map();
  fromChanges = new Map();

  constructor(path, hasItems) {
    Object.assign(this, { path, hasItems });
  }

  idOf(row) {
    return `${row.domain} ${this.hasItems ? row.sku : pathOf(row.source_url)}`;
  }

  /** The row of an error says what the site answered, and is no content. */
  isContent(row) {
    return this.hasItems || row.gone || row.http_status === 200 && row.outcome !== "failed";
  }

  applyRow(row) {
    const value = this.hasItems ? row.price : row.title;
    if (this.isContent(row)) this.fromRows.set(this.idOf(row), row.gone ? GONE : value);
  }

  applyChange({ domain, key, change, before, after }) {
    const id = `${domain} ${this.hasItems ? key : pathOf(key)}`;
    if (change === "unlisted") return;
    const value = change === "gone" ? GONE : after?.price ?? null;
    // After a pause, a pass's earlier changes are listed again.
    const isRepeat = this.fromChanges.get(id) === value;
    if (before && !isRepeat && !this.wasResumed) same(before.price, this.fromChanges.get(id), `before of ${id}`);
    this.fromChanges.set(id, value);
  }

  readTable() {
    using db = new DatabaseSync(this.path);
    const rows = db.prepare(`SELECT * FROM ${this.hasItems ? "items" : "pages"}`).all().filter((row) =>
      this.isContent(row)
    );
    const versions = db.prepare("SELECT _key, domain, item FROM history ORDER BY rowid").all();
    const lastVersions = new Map();
    for (const { _key, domain, item } of versions) {
      ok(lastVersions.get(`${domain} ${_key}`) !== item, `history repeats a version of ${_key}`);
      lastVersions.set(`${domain} ${_key}`, item);
    }
    return new Map(rows.map((row) => {
      const version = JSON.parse(lastVersions.get(`${row.domain} ${row._key}`));
      const [value, valueInHistory] = this.hasItems ? [row.price, version.price] : [row.title, version.title];
      same([value, row.gone === 1], [valueInHistory, version.gone === true], `history of ${row._key}`);
      const isMarked = Boolean(row.stale || row.outcome === "stale" || row.unlisted || row.suspect);
      return [this.idOf(row), { value: row.gone ? GONE : value, isMarked }];
    }));
  }

  checkAgreement(table) {
    const live = (entries) => new Map([...entries].filter(([_id, value]) => value !== GONE));
    const values = live(table.entries().map(([id, { value }]) => [id, value]));
    same(live(this.fromRows), values, "changedOnly and the table differ");
    if (this.hasItems) same(live(this.fromChanges), values, "changes and the table differ");
    else same(new Set(live(this.fromChanges).keys()), new Set(values.keys()), "changes and the table differ");
  }
}

/** What must hold of one site's rows after a night. `isFull`: the pass was meant to visit every page, and ended. */
function checkSite(site, { table, tableBefore, isFull }) {
  const served = givenBy(site.served.values());
  const linked = givenBy(
    site.reachable().entries().filter(([path]) => site.served.has(path)).map(([, answer]) => answer),
  );
  for (const [id, { value, isMarked }] of table) {
    const [host, key] = id.split(" ");
    if (host !== site.host || key === "/queue" || key === "/maintenance") continue;
    const isRemoved = !site.rows.has(key) && !linked.has(key);
    site.removedFor.set(key, isRemoved && isFull && !site.fault ? (site.removedFor.get(key) ?? 0) + 1 : 0);
    if (value === GONE) {
      ok(!linked.has(key), `${id} is gone, but the site links to it and gives it`);
      continue;
    }
    if (site.looksBroken(key)) site.removedFor.set(key, 0);
    ok(
      site.removedFor.get(key) < NIGHTS_UNTIL_GONE,
      `${id} was removed ${NIGHTS_UNTIL_GONE} nights ago, and is not gone`,
    );
    if (isMarked || !isFull && !served.has(key)) continue;
    // What a row had in the first place, right or wrong, has no past to be checked against.
    const before = tableBefore.get(id);
    // A short text that one page has shown for a week, in words that we don't know, is what that page now says.
    const isRewritten = site.fault?.kind === "database" && site.fault.age >= NIGHTS_UNTIL_GONE - 1 &&
      key.startsWith("/");
    const hasSoundPast = site.wasRight.has(key) && before?.value !== GONE && !isRewritten;
    if (value === site.truthOf(key)) site.wasRight.add(key);
    else if (hasSoundPast) same(value, site.truthOf(key), `${id} is not marked`);
    else site.wasRight.delete(key);
    if (hasSoundPast && isFull) ok(served.has(key), `${id} is not marked, though the site didn't give it`);
  }
  for (const key of isFull ? linked.keys() : []) ok(table.has(`${site.host} ${key}`), `${key} of ${site.host} is lost`);
}

/** Starts a fault of any size from one page to all, which lasts from one night to a month. */
function fallIll(site, { hasItems }) {
  const kind = site.pick(Object.keys(FAULTS).filter((name) => hasItems || !name.startsWith("price")));
  const paths = [...site.reachable().keys()];
  const share = site.pick([0, 0.1, 0.3, 0.6, 1]);
  const ill = new Set([site.pick(paths), ...paths.filter(() => site.random() < share)]);
  site.fault = {
    kind,
    age: 0,
    hits: (path) => share === 1 || ill.has(path),
    nightsLeft: site.pick([1, 1, 1, 2, 3, 9, 30]),
  };
}

/**
 * With `isEventful`, sites fall ill, runs are killed, some nights revisit only a few pages, and people try things out in
 * between. Resolves to what happened, in figures. `extraRequests` are those for pages that no link led to.
 */
export async function simulateNights({ sites, nights, random, hasItems, isEventful }) {
  using dir = scratch();
  using clock = shiftedClock();
  using kv = await Deno.openKv(":memory:");
  const outputs = new Outputs(dir("out.sqlite"), hasItems);
  const exits = { 0: 0, 1: 0, 3: 0, 4: 0 };
  const figures = { nights, ill: 0, kills: 0, revisits: 0, trials: 0, requests: 0, extraRequests: 0, exits };
  const urls = sites.flatMap((site) => site.starts().map((path) => `http://${site.host}${path}`));
  const base = {
    ...{ userAgent: AGENT, name: "job", state: kv, fetch: fetchFor(sites), changedOnly: true, onNotice() {} },
    ...{ intervalMs: 0, maxAttempts: 1, giveUpMs: 0, leaseMs: 60_000, ...hasItems && PRICES },
  };
  for (const site of sites) Object.assign(site, { served: new Map(), removedFor: new Map(), wasRight: new Set() });

  async function run(options) {
    clock.shiftMs += 180_000;
    const pages = crawl(urls, { ...base, ...options });
    const isReplay = options.cache !== undefined;
    for await (const { items } of pages) {
      if (!isReplay) items.forEach((row) => outputs.applyRow(row));
    }
    outputs.wasResumed = pages.stats.resumed;
    if (!isReplay) await applyChanges();
    return pages.stats;
  }

  async function applyChanges() {
    for await (const change of listChanges(kv, "job")) outputs.applyChange(change);
  }

  async function runAndDie(options) {
    const state = dyingAt(kv, Math.floor(120 * random()), random() < 0.5);
    await run({ ...options, state }).catch(async (error) => {
      if (!error.message.includes("killed")) throw error;
      figures.kills++;
      // The kill may have come after the pass had ended. A script runs `changes` whatever became of the crawl.
      await applyChanges().catch((error) => {
        if (!error.message.startsWith("There is no crawl")) throw error;
      });
    });
  }

  /** A run that doesn't write the table: whole, short, narrow, or a replay with other fields. */
  async function trial() {
    figures.trials++;
    const replay = { cache: "only-if-cached", fields: { sku: ".sku" }, key: "sku" };
    await run(sites[0].pick([{}, { maxPages: 3 }, { depth: 0 }, replay]));
  }

  let table = new Map();
  let wasPaused = false;
  async function night(number) {
    const revisit = isEventful && number > 1 && random() < 0.1 ? 6 : undefined;
    if (revisit) figures.revisits++;
    for (const site of sites) Object.assign(site, { served: new Map(), requests: 0 });
    if (isEventful && random() < 0.15) await runAndDie({ out: outputs.path, revisit });
    const stats = await run({ out: outputs.path, revisit });
    exits[exitCodeOf({ stats, refusedStarts: 0 })]++;

    const tableBefore = table;
    table = outputs.readTable();
    outputs.checkAgreement(table);
    const isFull = !revisit && stats.queued === 0 && !wasPaused;
    for (const site of sites) {
      checkSite(site, { table, tableBefore, isFull });
      figures.requests += site.requests;
      figures.extraRequests += new Set(site.served.keys()).difference(site.reachable()).size;
    }
    wasPaused = stats.queued > 0;
    if (isEventful && !wasPaused && !sites.some(({ fault }) => fault) && random() < 0.1) await trial();
  }

  for (let number = 1; number <= nights; number++) {
    clock.shiftMs = number * DAY;
    for (const site of number > 1 ? sites : []) {
      site.nextDay();
      if (site.fault) site.fault.age++;
      if (site.fault && --site.fault.nightsLeft === 0) site.fault = undefined;
      if (isEventful && !site.fault && random() < 0.07) fallIll(site, { hasItems });
    }
    if (sites.some(({ fault }) => fault)) figures.ill++;
    try {
      await night(number);
    } catch (error) {
      const faults = sites.filter(({ fault }) => fault).map(({ host, fault }) => `${host}: ${fault.kind}`);
      throw new Error(`Night ${number} (${faults}): ${error.message}`, { cause: error });
    }
  }
  return figures;
}
