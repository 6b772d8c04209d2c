import { deepStrictEqual as same, match, notStrictEqual, strictEqual as is } from "node:assert";
import { auditLog, startFakeSite } from "../fake_site.ts";

const kinds = (breaches) => breaches.map(({ kind }) => kind);

async function rude(options, paths) {
  await using site = startFakeSite(options);
  for (const path of paths) await (await fetch(site.url + path)).arrayBuffer();
  return kinds(site.audit());
}

Deno.test("the auditor catches each kind of rudeness from a real client", async () => {
  same(await rude({}, ["/robots.txt", "/", "/nothing"]), []);
  same(await rude({}, ["/cart"]), ["forbidden-path"]);
  same(await rude({ robots: "User-agent: *\nCrawl-delay: 600" }, ["/robots.txt", "/"]), ["short-gap"]);
  same(await rude({}, ["/nothing", "/", "/nothing"]), ["retried-404"]);
  same(await rude({ routes: { "/robots.txt": 503 } }, ["/robots.txt", "/"]), ["robots-unread"]);
  for (const retryAfterAsDate of [false, true]) {
    const routes = { "/": { status: 429, retryAfter: 600, retryAfterAsDate } };
    same(await rude({ routes }, ["/", "/about"]), ["inside-retry-after"]);
  }
});

Deno.test("the auditor's bounds are exact", () => {
  const pair = (first, time, options) =>
    kinds(auditLog([{ time: 0, path: "/", status: 429, ...first }, { time, path: "/", status: 200 }], options));
  same([pair({}, 99.9, { intervalMs: 100 }), pair({}, 100, { intervalMs: 100 })], [["short-gap"], []]);
  for (const retryAfter of ["2", "Thu, 01 Jan 1970 00:00:02 GMT", "Thu Jan  1 00:00:02 1970"]) {
    same([pair({ retryAfter }, 1999), pair({ retryAfter }, 2000)], [["inside-retry-after"], []]);
  }
  same(pair({ retryAfter: "2", answeredAt: 50 }, 40), [], "it was already under way");
});

Deno.test("the auditor reads groups, wildcards and Allow", () => {
  const robots = "User-agent: *\nDisallow: /\n\nUser-agent: Bot\nDisallow: /*.pdf$\nDisallow: /a\nAllow: /a/b";
  const forbidden = (agent, path) =>
    auditLog([{ time: 0, path, status: 200, headers: { "user-agent": agent } }], { robots }).length > 0;
  same(["/x.pdf", "/x.pdf?1", "/a", "/a/b"].map((path) => forbidden("Bot/1.0", path)), [true, false, true, false]);
  is(forbidden("Bottle/1.0", "/x"), true);
});

Deno.test("the shop changes on day two", async () => {
  await using site = startFakeSite();
  const pages = () => Promise.all([1, 2, 4].map(async (id) => await (await fetch(`${site.url}/product/${id}`)).text()));
  const first = await pages();
  site.day = 2;
  const second = await pages();
  is(second[0], first[0]);
  match(second[1], /Not found/);
  notStrictEqual(second[2], first[2]);
});
