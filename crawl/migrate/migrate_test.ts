/** What the earlier releases stored opens whole. The fixtures were made by those releases; see tests/fixtures/make.ts. */
import { deepStrictEqual as same, ok, strictEqual as is } from "node:assert";
import { DatabaseSync } from "node:sqlite";
import { gunzipSync } from "node:zlib";
import { State } from "../../mod.ts";
import {
  DAY,
  FIRST_NIGHT,
  JOBS,
  shopsOn,
  START_URLS,
  watchedShopsOn,
  WATCHING_JOBS,
} from "../../tests/fixtures/shops.ts";
import { crawled, jsonLines, pathOf, ROOT, scratch, shiftedClock } from "../../tests/helpers.ts";
import { dyingAt } from "../../tests/nights.ts";
import { listChanges, listCrawls } from "../mod.ts";

async function openFixture(format, name) {
  const dir = scratch();
  const clock = shiftedClock();
  const realStart = Date.now();
  const json = gunzipSync(Deno.readFileSync(`${ROOT}tests/fixtures/format_${format}_${name}.json.gz`)).toString();
  const { records, files } = JSON.parse(json.replaceAll("FOLDER", dir()));
  for (const [file, base64] of Object.entries(files)) Deno.writeFileSync(dir(file), Uint8Array.fromBase64(base64));
  const kv = await Deno.openKv(":memory:");
  for (const [key, value] of records) {
    await kv.set(
      key,
      value.base64 ? Uint8Array.fromBase64(value.base64) : new TextEncoder().encode(JSON.stringify(value)),
    );
  }
  const fixture = {
    dir,
    kv,
    /** An hour into that night. */
    setNight: (night) => clock.shiftMs = FIRST_NIGHT + (night - 1) * DAY + 3_600_000 - realStart,
    run: (job, more) =>
      crawled(START_URLS, {
        state: kv,
        name: job,
        fetch: shopsOn(2),
        out: dir(`${job}.sqlite`),
        ...JOBS[job],
        ...more,
      }),
    async changes(job) {
      const changes = await Array.fromAsync(listChanges(kv, job));
      return changes.map(({ change, key }) => `${change} ${key.includes("/") ? pathOf(key) : key}`).sort();
    },
    query(job, sql) {
      using db = new DatabaseSync(dir(`${job}.sqlite`));
      return db.prepare(sql).all().map(Object.values);
    },
    [Symbol.dispose]() {
      kv.close();
      clock[Symbol.dispose]();
      dir[Symbol.dispose]();
    },
  };
  fixture.setNight(2);
  return fixture;
}

const CHANGES_OF_NIGHT_2 = {
  items: ["added A8", "changed A1", "gone A2"],
  bytes: ["added /A8", "changed /", "changed /A1", "gone /A2"],
  pages: ["added /A8", "changed /", "changed /A1", "gone /A2"],
};

/** Each row of night 2 is there once, and none is marked but the one that has gone. */
function checkTable(fixture, job) {
  if (job === "pages") {
    same(fixture.query(job, "SELECT count(*), sum(gone), count(unlisted), sum(outcome = 'stale') FROM pages"), [[
      19,
      1,
      0,
      0,
    ]]);
    return;
  }
  const marks = "count(*), sum(gone), count(stale), count(unlisted), count(suspect), count(item_suspect)";
  same(fixture.query(job, `SELECT ${marks} FROM items`), [[17, 1, 0, 0, 0, 17]], job);
  same(fixture.query(job, "SELECT domain, price FROM items WHERE sku = 'S0' ORDER BY 1"), [["one.test", "80"], [
    "two.test",
    "180",
  ]]);
  const versionsOfA1 = fixture.query(
    job,
    "SELECT domain, item ->> 'price' FROM history WHERE _key = 'A1' ORDER BY rowid",
  );
  same(versionsOfA1, [["one.test", "81"], ["one.test", "99"]]);
}

Deno.test("after a finished pass of format 2, changes still shows that pass", async () => {
  using fixture = await openFixture(2, "finished");
  for (const job of Object.keys(JOBS)) same(await fixture.changes(job), CHANGES_OF_NIGHT_2[job]);
  const [{ before, after }] = (await Array.fromAsync(listChanges(fixture.kv, "items"))).filter(({ key }) =>
    key === "A1"
  );
  same([before.price, after.price], ["81", "99"]);
});

for (const format of [1, 2]) {
  Deno.test(`the first night after format ${format} reports no false change, and keeps each table's history`, async () => {
    using fixture = await openFixture(format, "finished");
    fixture.setNight(3);
    for (const job of Object.keys(JOBS)) {
      const [[versionsBefore]] = fixture.query(job, "SELECT count(*) FROM history WHERE _key != 'S0'");
      // The release of format 1 had no option for a page's text.
      const { items, stats } = await fixture.run(job, { changedOnly: true, text: format > 1 && JOBS[job].text });
      same([items, stats.doubts, await fixture.changes(job)], [[], [], []], job);
      same(fixture.query(job, "SELECT count(*) FROM history WHERE _key != 'S0'"), [[versionsBefore]], job);
      checkTable(fixture, job);
    }
  });

  Deno.test(`the first night after format ${format} guards the prices that only the table has`, async () => {
    using fixture = await openFixture(format, "finished");
    fixture.setNight(3);
    const { stats } = await fixture.run("bytes", { fetch: shopsOn(2, { isBroken: true }) });
    same(stats.doubts.map(({ host }) => host), ["two.test"]);
    same(fixture.query("bytes", "SELECT count(price), count(stale) FROM items WHERE sku LIKE 'B%'"), [[7, 7]]);
  });

  Deno.test(`a half-finished pass of format ${format} is finished with each row once`, async () => {
    using fixture = await openFixture(format, "half-finished");
    for (const job of Object.keys(JOBS)) {
      const fetch = shopsOn(2);
      const out = format === 1
        ? fixture.dir(`${job}.sqlite`)
        : ["sqlite", "jsonl"].map((end) => fixture.dir(`${job}.${end}`));
      const { stats } = await fixture.run(job, { fetch, out });
      same([stats.resumed, stats.state, stats.doubts], [true, "finished", []], job);
      // The nine pages that were left, and the one that nothing links to any more.
      is(fetch.calls.filter((url) => !url.endsWith("/robots.txt")).length, 10, job);
      checkTable(fixture, job);
      if (format === 1) continue;
      same(await fixture.changes(job), CHANGES_OF_NIGHT_2[job]);
      const urls = jsonLines(Deno.readTextFileSync(out[1])).map((row) => row.source_url);
      same([urls.length, new Set(urls).size], job === "pages" ? [19, 19] : [16, 16]);
    }
  });
}

Deno.test("a host that format 2 left in doubt stays so, and its next good night reports nothing", async () => {
  using fixture = await openFixture(2, "in-doubt");
  await using state = await State.open(fixture.kv);
  const { doubts } = (await Array.fromAsync(listCrawls(state))).find(({ name }) => name === "items");
  same(doubts.map(({ host }) => host), ["two.test"]);
  fixture.setNight(3);
  for (const job of ["items", "bytes"]) {
    const { items, stats } = await fixture.run(job, { changedOnly: true });
    same([items, stats.doubts], [[], []], job);
    checkTable(fixture, job);
  }
});

Deno.test("a conversion that is killed at any commit is finished by the next run", async () => {
  let isKilled = true;
  for (let commits = 0; isKilled; commits += 3) {
    using fixture = await openFixture(2, "half-finished");
    const dying = dyingAt(fixture.kv, commits, commits % 2 === 0);
    isKilled = await Array.fromAsync(listChanges(dying, "items")).then(() => false, () => true);
    await fixture.run("items");
    same(await fixture.changes("items"), CHANGES_OF_NIGHT_2.items, `killed at commit ${commits}`);
    checkTable(fixture, "items");
    ok(commits < 300);
  }
});

Deno.test("a user's view and index on the items survive the conversion", async () => {
  using fixture = await openFixture(2, "finished");
  fixture.query("items", "CREATE VIEW cheap AS SELECT sku FROM items WHERE price = '81'");
  fixture.query("items", "CREATE INDEX by_price ON items (price)");
  await fixture.run("items");
  same(fixture.query("items", "SELECT count(*) FROM sqlite_master WHERE name IN ('cheap', 'by_price')"), [[2]]);
  same(fixture.query("items", "SELECT count(*) FROM cheap"), [[0]]);
});

Deno.test("after an upgrade, a page that is only read better has not changed, though it has a new token", async () => {
  for (const [job, options] of Object.entries(WATCHING_JOBS)) {
    using fixture = await openFixture(2, "watching");
    fixture.setNight(3);
    const { notices, stats } = await fixture.run(job, { ...options, fetch: watchedShopsOn(3) });
    same([await fixture.changes(job), notices, stats.unchanged], [["changed /1"], [], 7], job);
    fixture.setNight(4);
    await fixture.run(job, { ...options, fetch: watchedShopsOn(4) });
    same(await fixture.changes(job), ["changed /1"], job);
  }
});
