import { deepStrictEqual, ok, strictEqual } from "node:assert";
import { HAS_DATA, scoreSelectors } from "../../tests/html_data.ts";
import { parseHtml } from "../mod.ts";

const idsOf = (elements) => elements.map((element) => element.getAttribute("id")).join(" ");

/** Each case is a selector, and the ids of what it matches in the page's body. */
function checkMatches(source, cases) {
  const { body } = parseHtml(`<!doctype html><body>${source}`, { url: "https://h.test/#b" });
  for (const [selector, expected] of Object.entries(cases)) {
    strictEqual(idsOf(body.querySelectorAll(selector)), expected, selector);
  }
}

const LIST =
  `<ul id=u><li id=a class="x y">one<li id=b class=y><i id=i>tw</i>o<li id=c class=x><!----><li id=d class=x> </ul>
  <p id=p lang=en-GB><b id=e></b><i id=f lang=fr></i><b id=g></b></p>`;

Deno.test("the selectors of web-platform-tests match, or are refused", { ignore: !HAS_DATA }, () => {
  const { valid, invalid } = scoreSelectors();
  ok(valid.total > 100 && invalid.total > 10);
  // This case expects <link> to be a link. By the HTML standard, only <a> and <area> are.
  deepStrictEqual(valid.failures, ["#head :link, #head :visited"]);
  deepStrictEqual(invalid.failures, []);
});

Deno.test("types, classes, ids and combinators", () => {
  checkMatches(LIST, {
    "LI.x.y": "a",
    "#g, #a, #a": "a g",
    "ul i": "i",
    "ul > i": "",
    ".y + .x": "c",
    "#b ~ *": "c d",
    "html ul/**/>/**/*|li#\\61": "a",
  });
});

Deno.test("attributes", () => {
  checkMatches(`<a id=a href="/X.pdf" rel="Next up" lang=en-GB></a><a id=b href=""></a>`, {
    "[HREF]": "a b",
    "[href='']": "b",
    "[href^='/'][href$='.pdf'][href*=X]": "a",
    "[href^=''], [href$=''], [href*=''], [href~=''], [rel~='Next up']": "",
    "[href*=x]": "",
    "[href*=x i]": "a",
    "[rel~=next][lang|=en]": "a",
    "[rel~=next s]": "",
  });
});

Deno.test("positions among siblings", () => {
  checkMatches(LIST, {
    "li:nth-child(odd)": "a c",
    "li:nth-child(-n + 2)": "a b",
    "li:nth-last-child(3n+1)": "a d",
    "li:nth-child(2 of .x)": "c",
    "li:nth-last-child(1 of .y, #c)": "c",
    "p > :first-of-type": "e f",
    "p > :nth-last-of-type(2)": "e",
    ":only-child": "i",
    "p > :only-of-type": "f",
  });
});

Deno.test(":is, :where, :not and :has", () => {
  checkMatches(LIST, {
    ":is(ul, p) > :where(i, .y)": "a b f",
    "li:not(.y, :last-child)": "c",
    "i:not(ul *)": "f",
    ":has(i)": "u b p",
    ":has(> i)": "b p",
    ":has(+ .y > i)": "a",
    "li:has(~ .x + .x)": "a b",
    "li:has(ul i)": "",
  });
});

Deno.test("content, language and state", () => {
  checkMatches(LIST, {
    ":contains('two')": "u b",
    ":contains(tw)": "u b i",
    ":contains(One)": "",
    ":contains(netw) > .y": "a b",
    "li:empty": "c",
    ":lang(EN)": "p e g",
    ":target": "b",
    ":hover, li::before": "",
  });
});

Deno.test("form controls", () => {
  checkMatches(
    `<fieldset id=f disabled><legend><input id=a></legend><p><input id=b type=radio checked></fieldset><input id=c checked>
    <select id=s><optgroup id=g disabled><option id=d></optgroup><option id=e><option id=h></select>`,
    { ":disabled": "f b g d", ":enabled": "a c s e h", ":checked": "b e" },
  );
});

Deno.test("SVG names keep their case, and quirks mode ignores that of classes and ids", () => {
  checkMatches(`<svg id=s viewBox=0><clipPath id=c xlink:href=x /></svg>`, {
    "[viewBox], clipPath": "s c",
    "[*|href]": "c",
    "[href]": "",
    "#S": "",
  });
  strictEqual(idsOf(parseHtml("<p id=a class=Big>").querySelectorAll("#A.big")), "a");
});

Deno.test("a query looks inside its element, which :scope stands for", () => {
  const document = parseHtml(LIST);
  const [list, paragraph] = document.body.children;
  strictEqual(idsOf(list.querySelectorAll("ul, body i")), "i");
  strictEqual(idsOf(list.querySelectorAll(":is(:scope) > :first-child")), "a");
  strictEqual(idsOf(paragraph.querySelectorAll(":is(:scope) > :first-child")), "e");
  // What the first query learns about its :scope must not serve the second.
  strictEqual(idsOf(document.body.querySelectorAll(":scope > i")), "");
  strictEqual(idsOf(paragraph.querySelectorAll(":scope > i")), "f");
  strictEqual(document.querySelector(":scope"), document.querySelector(":root"));
  strictEqual(list.querySelector("b"), null);
});

Deno.test("matches and closest", () => {
  const element = parseHtml(LIST).querySelector("#i");
  ok(element.matches("ul :scope"));
  ok(!element.matches("p i"));
  strictEqual(element.closest("i"), element);
  strictEqual(idsOf([element.closest(":has(> li)")]), "u");
  strictEqual(element.closest("p"), null);
});

Deno.test("a selector that could be tried in countless ways is answered", () => {
  const document = parseHtml("<div>".repeat(200) + "<i></i>".repeat(200));
  for (const selector of [`p ${"div ".repeat(50)}`, `p${" ~ i".repeat(50)}`, `${":has(".repeat(50)}p`]) {
    deepStrictEqual(document.querySelectorAll(selector), []);
  }
});
