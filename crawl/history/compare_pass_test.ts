/** The rules of docs/guide/3-nightly-job.md, a case a line, with no I/O. Each night's beliefs go into the next. */
import { deepStrictEqual as same } from "node:assert";
import { comparePass } from "./compare_pass.ts";
import { digestFields } from "./digests.ts";

const DAY = 86_400_000;
const HOST = "shop.test";

/** What a page may answer. `items` are by key, each with its price. */
const page = (items = {}, look = {}) => ({ outcome: { kind: "page" }, items, look });
const notice = page({}, { text: "notice", sign: "words" });
const missing = { outcome: { kind: "missing" } };
const unread = (reason = "http-error") => ({ outcome: { kind: "unread", reason, message: reason } });
const moved = (to, isPermanent) => ({ outcome: { kind: "moved", to, isPermanent } });
const withheld = { outcome: { kind: "withheld" } };
const unlinked = (answer) => ({ ...answer, isLinked: false });
const products = (count, priceOf = (n) => n + 1) =>
  Object.fromEntries(Array.from({ length: count }, (_, n) => [`/${n}`, page({ [`S${n}`]: priceOf(n) })]));

function visitOf(key, { outcome, items, look }, now) {
  const digests = Object.entries(items ?? {}).map(([sku, price]) => ({
    key: sku,
    fields: digestFields({ sku, price }),
  }));
  const text = JSON.stringify([key, items]);
  const reading = items && { status: 200, hash: text, fetchedAt: now, items: digests.length, look: { text, ...look } };
  const route = key === "/" ? { kind: "start" } : { from: "/" };
  return { visit: { at: now, route, outcome, reading }, digests };
}

/** Compares each night in turn, and describes the last: every item that isn't simply current, and any doubt. */
function after(nights) {
  let beliefs = new Map();
  let description;
  for (const [number, { day = number, isAccepted, visits = "all", outOfScope = [], ...answers }] of nights.entries()) {
    const now = (day + 1) * DAY;
    const seen = { "/": page(), ...answers };
    const pages = [...new Set([...beliefs.keys(), ...Object.keys(seen)])].sort().map((key) => {
      const { visit, digests = [] } = seen[key] ? visitOf(key, seen[key], now) : {};
      const { belief, items: believed = [] } = beliefs.get(key) ?? {};
      const isLinked = visit !== undefined && seen[key].isLinked !== false;
      const items = () => ({ believed, digests, filled: { sku: digests.length, price: digests.length } });
      return { host: HOST, key, url: key, belief, visit, isLinked, items };
    });
    const pass = number + 1;
    const result = comparePass(pages, {
      ...{
        now,
        runStartedAt: now,
        pass,
        changesSince: pass,
        visits,
        items: "keyed",
        keyScope: "host",
        compare: "items",
      },
      hosts: new Map([[HOST, { pass, isStart: true, isAccepted }]]),
      isInScope: ({ key }) => !outOfScope.includes(key),
    });
    const verdicts = [...result.verdicts()].filter(({ belief }) => belief);
    beliefs = new Map(verdicts.map((verdict) => [verdict.page.key, verdict]));
    const marked = verdicts.flatMap(({ items }) => items).map((item) => {
      const digests = [
        item.goneAt && "gone",
        item.staleReason,
        item.unlistedSince && "(unlisted)",
        item.suspect && "(suspect)",
      ];
      const change = item.news?.pass === pass && item.news.change === "changed" && "changed";
      return [item.key, ...digests, change].filter(Boolean).join(" ");
    });
    description = [
      ...marked.filter((line) => line.includes(" ")).sort(),
      ...result.rulings.get(HOST).doubt ? ["DOUBT"] : [],
    ];
  }
  return description;
}

const A = page({ A: 10 });
const OTHERS = products(5);
const one = (...answers) =>
  [A, ...answers].map((answer) => ({ ...OTHERS, ...answer?.night, "/a": answer?.night ? answer.answer : answer }));
const onDay = (day, answer, more) => ({ night: { day, ...more }, answer });
const LISTS = { "/1": page({ A: 1, B: 2 }), "/2": page({ C: 3, D: 4 }) };
const lines = (count, digest) => Array.from({ length: count }, (_, n) => `S${n} ${digest}`);

const SHORTER_LISTS = { "/1": page({ A: 1, B: 2 }), "/2": page({ C: 3, D: 4 }) };
const FULL_LISTS = { ...SHORTER_LISTS, "/1": page({ A: 1, B: 2, E: 5 }) };

const CASES = {
  "a page that answers is current": [one(A), []],
  "another price is a change": [one(page({ A: 11 })), ["A changed"]],
  "1: out of scope is stale for ever": [
    one(onDay(1, undefined, { outOfScope: ["/a"] }), onDay(40, undefined, { outOfScope: ["/a"] })),
    ["A out-of-scope"],
  ],
  "2: a 404 is gone at once": [one(missing), ["A gone"]],
  "2: so is a move for good": [one(moved("/", true)), ["A gone"]],
  "2: but not a move to a page that fails": [[{ "/a": A, ...OTHERS }, {
    "/a": moved("/b", true),
    "/b": unread(),
    ...OTHERS,
  }], ["A http-error"]],
  "2: nor if another page gives the item": [[{ "/a": A }, { "/a": moved("/b", true), "/b": A }], []],
  "2: a gone item comes back with its page": [one(missing, A), []],
  "3: an unlinked page that answers is unlisted": [one(unlinked(A)), ["A (unlisted)"]],
  "3: six days later it still is": [one(unlinked(A), onDay(7, undefined)), ["A unlisted (unlisted)"]],
  "3: after a week it is gone, though it answers": [one(unlinked(A), onDay(8, unlinked(A))), ["A gone"]],
  "3: a link in between begins the week again": [one(unlinked(A), A, onDay(8, unlinked(A))), ["A (unlisted)"]],
  "3: behind a page that failed, nothing is unlisted": [
    one(onDay(1, unlinked(A), { "/": unread() }), onDay(30, unlinked(A), { "/": unread() })),
    [],
  ],
  "4: an item that has left its list is unlisted": [[LISTS, { ...LISTS, "/2": page({ C: 3, E: 5 }) }], [
    "D unlisted (unlisted)",
  ]],
  "4: and gone after a week": [
    [LISTS, { ...LISTS, "/2": page({ C: 3 }) }, { ...LISTS, "/2": page({ C: 3 }), day: 8 }],
    ["D gone"],
  ],
  "4: from the host's only list, it is gone at once": [[{ "/1": LISTS["/1"] }, { "/1": page({ A: 1 }) }], ["B gone"]],
  "4: unless something there was unread": [[{ "/1": LISTS["/1"] }, { "/1": page({ A: 1 }), "/new": unread() }], [
    "B unlisted (unlisted)",
  ]],
  "4: a list that has gone unlists its items": [[LISTS, { ...LISTS, "/2": missing }], [
    "C unlisted (unlisted)",
    "D unlisted (unlisted)",
  ]],
  "4: so does one that is empty among others": [[LISTS, { ...LISTS, "/2": page() }], [
    "C unlisted (unlisted)",
    "D unlisted (unlisted)",
  ]],
  "4: its week doesn't end while a list is not revisited": [
    [LISTS, { "/2": page({ C: 3 }), visits: "some" }, { "/2": page({ C: 3 }), visits: "some", day: 9 }],
    ["D unlisted (unlisted)"],
  ],
  "5: a notice is stale": [one(notice), ["A notice"]],
  "5: so is a temporary redirect": [one(moved("/", false)), ["A redirect"]],
  "5: after a week it is gone": [one(notice, onDay(8, notice)), ["A gone"]],
  "5: but never in doubt": [[products(5), products(5), { ...noticesOn(5), day: 2 }, { ...noticesOn(5), day: 30 }], [
    ...lines(5, "notice"),
    "DOUBT",
  ]],
  "5: a page that gives its own item is no notice": [one(page({ A: 10, B: 1 }, notice.look)), []],
  "6: a page without its item is stale for ever": [one(page(), onDay(40, page())), ["A no-item"]],
  "6: so are the items of lists that are all empty": [
    [LISTS, { "/1": page(), "/2": page() }],
    [..."ABCD"].map((key) => `${key} no-item`).concat("DOUBT"),
  ],
  "6: until it is accepted": [one(onDay(1, page(), { isAccepted: true })), ["A gone"]],
  "7: a failure is stale for ever": [one(unread(), onDay(40, unread())), ["A http-error"]],
  "a page that opts out loses its rows": [one(withheld, withheld), []],
  "a page that is not revisited stays as it was": [one(notice, onDay(20, undefined, { visits: "some" })), ["A notice"]],
  "one empty price is taken, and named until it changes": [one(page({ A: null }), onDay(30, page({ A: null }))), [
    "A (suspect)",
  ]],
  "so is a number that turns into words": [one(page({ A: "Call us" })), ["A (suspect) changed"]],
  "five of them are held back": [[products(20), { ...products(20), ...products(5, () => 0) }], [
    ...lines(5, "suspect"),
    "DOUBT",
  ]],
  "unless they are under a fifth": [
    [products(26), { ...products(26), ...products(5, () => 0) }],
    lines(5, "(suspect) changed"),
  ],
  "five different values that become one are suspect": [[products(5), products(5, () => 99)], [
    ...lines(5, "suspect"),
    "DOUBT",
  ]],
  "a slow breakage adds up over a week": [[
    products(9),
    { ...products(9), ...products(4, () => 0) },
    products(9, (n) => n < 5 ? 0 : n + 1),
  ], [...lines(4, "(suspect)"), "S4 suspect", "DOUBT"]],
  "a small host that is all troubled calls once": [[products(2), { "/0": unread(), "/1": unread() }], [
    ...lines(2, "http-error"),
    "DOUBT",
  ]],
  "and not again": [[products(1), { "/0": unread() }, { "/0": unread() }], lines(1, "http-error")],
  "an accepted outage troubles nobody": [
    [products(5), { ...failuresOn(5), isAccepted: true }, failuresOn(5)],
    lines(5, "http-error"),
  ],
  "removals of more than half wait": [[products(9), { ...products(9), ...answersOn(5, missing) }], [
    ...lines(5, "missing"),
    "DOUBT",
  ]],
  "for one pass": [
    [products(9), ...[1, 2].map(() => ({ ...products(9), ...answersOn(5, missing) }))],
    lines(5, "gone"),
  ],
  "a product's own page wins over a list": [[{ "/z": A, "/1": page({ A: 7, B: 1 }) }, {
    "/z": A,
    "/1": page({ A: 6, B: 1 }),
  }], []],
  "a winner that can't be read leaves its item stale": [[{ "/z": A, ...LISTS }, { "/z": unread(), ...LISTS }], [
    "A http-error",
  ]],
  "but a week of notices there doesn't remove what a list still gives": [
    [{ "/z": A, ...LISTS }, { "/z": notice, ...LISTS }, { "/z": notice, ...LISTS, day: 8 }],
    ["A notice"],
  ],
  "and once that page has gone, the list wins": [
    [{ "/z": A, ...LISTS }, ...[1, 8, 9].map((day) => ({ "/z": notice, ...LISTS, day }))],
    ["A changed"],
  ],
  "a page that breaks off is not believed": [[{ "/1": page({ A: 1297, B: 2 }, { ending: "closed" }) }, {
    "/1": page({ A: 12 }, { ending: "open" }),
  }], ["A cut-short", "B cut-short", "DOUBT"]],
  "a host's only list that turns into one new item may only have changed its form": [
    [{ "/1": page({ A: 1, B: 2 }) }, { "/1": page({ C: 1 }) }],
    ["A unlisted (unlisted)", "B unlisted (unlisted)"],
  ],
  "an amount inside an object is judged too": [
    [{ "/1": page({ A: { amount: 5, in: "EUR" }, B: { amount: 6, in: "EUR" }, C: 1 }) }, {
      "/1": page({ A: { amount: 0, in: "EUR" }, B: { amount: null, in: "EUR" }, C: 1 }),
    }],
    ["A (suspect) changed", "B (suspect) changed"],
  ],
  "a list that fails for a night doesn't restart the week of an item that had left it": [
    [FULL_LISTS, SHORTER_LISTS, { ...SHORTER_LISTS, "/1": unread() }, { ...SHORTER_LISTS, day: 8 }],
    ["E gone"],
  ],
  "nor does it keep that item from another list": [
    [FULL_LISTS, SHORTER_LISTS, { "/1": unread(), "/2": page({ C: 3, D: 4, E: 5 }) }],
    ["A http-error", "B http-error"],
  ],
};

function answersOn(count, answer) {
  return Object.fromEntries(Object.keys(products(count)).map((key) => [key, answer]));
}

function noticesOn(count) {
  return answersOn(count, notice);
}

function failuresOn(count) {
  return answersOn(count, unread());
}

for (const [name, [nights, expected]] of Object.entries(CASES)) {
  Deno.test(name, () => same(after(nights), expected));
}
