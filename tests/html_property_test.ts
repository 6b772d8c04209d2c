/** Seeded input for the HTML parser, the selectors and structured data. `deno task fuzz` runs many more rounds. */
import { deepStrictEqual, ok, strictEqual } from "node:assert";
import process from "node:process";
import { readJsonLd } from "../html/json_ld.ts";
import { readMicrodata } from "../html/microdata.ts";
import { parseHtml } from "../html/mod.ts";
import { seeded } from "./helpers.ts";

const ROUNDS = Number(Deno.env.get("FUZZ_ROUNDS") ?? 1);

/** Elements that change what later tags mean, and whose text stays in the document. */
const STRUCTURE = `a b nobr p div span li dd h1 table tbody tr td caption form button select option optgroup svg math mi
  foreignObject object ruby rt pre br hr input body html head`.split(/\s+/);
const OTHER_ELEMENTS = "template col colgroup frameset frame script title textarea noscript selectedcontent".split(" ");
const SCRAPS = `<|</|>|/>|<!--|-->|<![CDATA[|]]>|<!doctype |<a |=|"|'|&|&#|&amp|;|\0|\r| |x|\ud800`.split("|");
const MICRODATA = ["<i itemscope itemref='a b'>", "<i id=a itemprop='p q' itemscope itemref=b>", "<p id=b itemprop=p>"];

const tagsOf = (names) => names.flatMap((name) => [`<${name}>`, `<${name}>`, `</${name}>`]);
const ALL_PIECES = [...tagsOf([...STRUCTURE, ...OTHER_ELEMENTS]), ...SCRAPS, ...MICRODATA];

function chooser(seed) {
  const random = seeded(seed);
  const pick = (list) => list[Math.floor(random() * list.length)];
  const several = (most, make) => Array.from({ length: 1 + random() * most }, (_, i) => make(i));
  return { random, pick, several };
}

/** Now and then, enough open elements to bring what follows to the limit of depth. */
function nearTheLimit({ random }) {
  return random() < 0.1 ? "<span>".repeat(random() < 0.5 ? 250 : 500) : "";
}

function checkLinks(root) {
  const pending = [root];
  while (pending.length > 0) {
    const parent = pending.pop();
    ok(parent.lastChild === (parent.childNodes.at(-1) ?? null));
    for (const [i, child] of parent.childNodes.entries()) {
      ok(child.parentNode === parent && child.previousSibling === (parent.childNodes[i - 1] ?? null));
      if (child.nodeType === 1) pending.push(child.content ?? child);
    }
  }
}

Deno.test("any page gives a sound tree, without a throw", () => {
  const choose = chooser(1);
  for (let i = 0; i < 1500 * ROUNDS; i++) {
    const start = nearTheLimit(choose);
    const run = choose.several(40, () => choose.pick(ALL_PIECES)).join("");
    const document = parseHtml(start + run.repeat(start ? 30 : 1));
    checkLinks(document);
    ok(document.documentElement.outerHTML.startsWith("<html"), run);
    ok(JSON.stringify(readMicrodata(document)).length < 10_000_000, run);
  }
});

Deno.test("no text is lost or repeated, however the tags are nested", () => {
  const choose = chooser(2);
  const tags = tagsOf(STRUCTURE);
  for (let i = 0; i < 300 * ROUNDS; i++) {
    const words = choose.several(400, (number) => `w${number}`);
    const source = nearTheLimit(choose) + words.map((word) => `${choose.pick(tags)}${word} `).join("");
    // Text in a table may move in front of it.
    deepStrictEqual(parseHtml(source).textContent.trim().split(" ").sort(), words.sort(), source);
  }
});

const siblingsOf = (element) => element.parentNode.children;
const laterSiblings = (element) => siblingsOf(element).slice(siblingsOf(element).indexOf(element) + 1);
const descendantsOf = (element) => element.children.flatMap((child) => [child, ...descendantsOf(child)]);

/** For each combinator: the elements on its right, given the one on its left. */
const REACHED = {
  " ": descendantsOf,
  ">": (element) => element.children,
  "+": (element) => laterSiblings(element).slice(0, 1),
  "~": laterSiblings,
};

/** A random selector as `text`, and as `accepts`, which works out the answer in the slowest and plainest way. */
function randomCompound(choose, page, depth) {
  const kind = choose.pick(
    depth > 0 ? ["type", "type", "contains", "not", "has", "nth"] : ["type", "type", "contains"],
  );
  if (kind === "type") {
    const name = choose.pick(["x", "y", "*"]);
    return { text: name, accepts: (element) => name === "*" || element.localName === name };
  }
  if (kind === "contains") {
    const text = choose.pick(["1", "12", "211"]);
    return { text: `:contains("${text}")`, accepts: (element) => element.textContent.includes(text) };
  }
  if (kind === "has") {
    const chain = randomChain(choose, page, depth - 1);
    return { text: `:has(${chain.text})`, accepts: (element) => chain.follow([element]).length > 0 };
  }
  const inner = randomSelector(choose, page, depth - 1);
  if (kind === "not") return { text: `:not(${inner.text})`, accepts: (element) => !inner.accepts(element) };
  return {
    text: `:nth-last-child(odd of ${inner.text})`,
    accepts: (element) => inner.accepts(element) && laterSiblings(element).filter(inner.accepts).length % 2 === 0,
  };
}

/** Combinators and compounds in turn. `follow` gives the elements that they lead to. */
function randomChain(choose, page, depth) {
  const steps = choose.several(2, () => ({
    combinator: choose.pick(Object.keys(REACHED)),
    compound: randomCompound(choose, page, depth),
  }));
  function follow(from) {
    let elements = from;
    for (const { combinator, compound } of steps) {
      elements = [...new Set(elements.flatMap(REACHED[combinator]))].filter(compound.accepts);
    }
    return elements;
  }
  return { text: steps.map(({ combinator, compound }) => combinator + compound.text).join(""), follow };
}

function randomSelector(choose, page, depth) {
  const first = randomCompound(choose, page, depth);
  if (choose.random() < 0.3) return first;
  const chain = randomChain(choose, page, depth);
  const matches = new Set(chain.follow(page.filter(first.accepts)));
  return { text: first.text + chain.text, accepts: (element) => matches.has(element) };
}

Deno.test("selectors match what a plain search finds, in whatever order they are asked", () => {
  const choose = chooser(3);
  for (let i = 0; i < 500 * ROUNDS; i++) {
    const source = choose.several(60, () => choose.pick(["<x>", "<y>", "</x>", "</y>", "<x></x>", "1", "2"])).join("");
    const document = parseHtml(source);
    const page = descendantsOf(document);
    const { text, accepts } = randomSelector(choose, page, 2);
    for (const element of choose.several(5, () => choose.pick(page))) {
      strictEqual(element.matches(text), accepts(element), `${text} in ${source}`);
    }
    const positions = (elements) => elements.map((element) => page.indexOf(element));
    deepStrictEqual(
      positions(document.querySelectorAll(text)),
      positions(page.filter(accepts)),
      `${text} in ${source}`,
    );
  }
});

Deno.test("any selector is used, or refused with a SyntaxError", () => {
  const choose = chooser(4);
  const pieces = `a * . # [ ] = ~= " ' ( ) , > + ~ | \\ : :: :not( :has( :nth-child( 2n of :lang( :checked :scope ::text
    ::attr( ::url /* */ - \0 é \ud800`.split(/\s+/).concat(" ", "\n");
  const document = parseHtml("<p lang=a><a href=a class=a>a</a><input checked>");
  for (let i = 0; i < 3000 * ROUNDS; i++) {
    const selector = choose.several(8, () => choose.pick(pieces)).join("");
    try {
      document.getAll(selector);
    } catch (error) {
      ok(error instanceof SyntaxError && error.message.startsWith("Bad selector"), `${selector}: ${error}`);
    }
  }
});

Deno.test("good JSON-LD is read unchanged, and any other is read or counted", () => {
  const choose = chooser(5);
  const pieces = `{ } [ ] " , : \\ // /* */ <!-- --> <![CDATA[ ]]> 1 a \n`.split(" ");
  for (let i = 0; i < 2000 * ROUNDS; i++) {
    const text = choose.several(12, () => choose.pick(pieces)).join("");
    const value = { [text]: [text] };
    deepStrictEqual(readJsonLd([JSON.stringify(value)]), { values: [value], unreadable: 0 });
    const { values, unreadable } = readJsonLd([text]);
    ok(unreadable === 0 || values.length === 0, text);
  }
});

/** Processor time in milliseconds, which a busy machine doesn't add to. */
function cost(work) {
  const before = process.threadCpuUsage();
  work();
  const { user, system } = process.threadCpuUsage(before);
  return (user + system) / 1000;
}

/** Eight times the input takes 64 times as long if the time is quadratic. Small times are only noise. */
function checkLinear(name, work) {
  const large = cost(() => work(32_000));
  ok(large < 400 || large < 24 * cost(() => work(4000)), `${name} took ${large} ms`);
}

Deno.test("time to parse is linear in the page", () => {
  const choose = chooser(ROUNDS);
  const randomRuns = Array.from(
    { length: 4 * ROUNDS },
    () => choose.several(3, () => choose.pick(ALL_PIECES)).join(""),
  );
  const runs = ["<div>", "<b id=N>", "<a id=N><p>", "<p><b id=N></p>x", "<body aN>", "<table><td>", ...randomRuns];
  const repeat = (run, count) => Array.from({ length: count }, (_, i) => run.replace("N", i)).join("");
  for (const run of runs) checkLinear(run, (count) => readMicrodata(parseHtml(repeat(run, count))));
  checkLinear("attributes", (count) => parseHtml(`<p ${repeat("aN ", count)}>`));
  checkLinear("stray end tags", (count) => parseHtml("<span>".repeat(count) + "</x>".repeat(count)));
});

Deno.test("time to match is linear in the page", () => {
  const selectors = ":nth-last-of-type(2n), :nth-child(2 of i), p ~ *, p * *, :has(~ p), :has(p) *, :contains(y) > *";
  for (const run of ["<i>x</i>", "<span>x"]) {
    checkLinear(run, (count) => parseHtml(run.repeat(count)).querySelectorAll(selectors));
  }
  checkLinear("a query on each element", (count) => {
    const elements = parseHtml("<i>x</i>".repeat(count)).querySelectorAll("i");
    return elements.filter((element) => element.matches(selectors));
  });
});
