import { deepStrictEqual, strictEqual } from "node:assert";
import { mainContent, parseHtml, toMarkdown, toText } from "../mod.ts";

const SENTENCE = "This sentence runs on for long enough to be taken for real prose.";
const paragraphs = (count: number, text = SENTENCE) => `<p>${text}</p>`.repeat(count);
const wordsOf = (text: string) => text.match(/[\p{L}\p{N}]+/gu) ?? [];

/** Text, fields, the main content and Markdown must all read a page alike. */
function check(cases: [string, string][]): void {
  for (const [html, expected] of cases) {
    const document = parseHtml(`<main>${html}</main>`);
    strictEqual(toText(document), expected, html);
    strictEqual(document.get("main"), expected, html);
    strictEqual(toText(mainContent(document)), expected, html);
    deepStrictEqual(wordsOf(toMarkdown(document, { links: false })), wordsOf(expected), html);
    deepStrictEqual(wordsOf(toMarkdown(mainContent(document), { links: false })), wordsOf(expected), html);
  }
}

Deno.test("what a click unfolds is content", () => {
  check([
    ['<div role="tabpanel">npm install</div><div role="tabpanel" hidden>yarn add</div>', "npm install\nyarn add"],
    ['<h3><button aria-controls="a1">Returns?</button></h3><div id="a1" hidden>Yes.</div>', "Returns?\nYes."],
    ['<h3><button aria-expanded="false">Returns?</button></h3> <div style="display:none">Yes.</div>', "Returns?\nYes."],
    ['<a data-bs-toggle="collapse" href="#a">Returns?</a><hr><p id="a" hidden>Yes.</p>', "Returns?\nYes."],
    ['<p>Returns?</p><div class="accordion__content" style="visibility: hidden">Yes.</div>', "Returns?\nYes."],
    ['<p aria-controls="a">Returns?</p><div hidden><style></style><p id="a">Yes.</p></div>', "Returns?\nYes."],
  ]);
});

Deno.test("other hidden text stays out", () => {
  check([
    ['<p>a</p><div id="a1" hidden>token</div><input type="hidden" value="token">', "a"],
    ['<div role="tabpanel" hidden>a<span hidden>token</span></div>', "a"],
    ['<p aria-controls="m">a</p><div id="m" role="dialog" hidden>b</div>', "a"],
    ['<p aria-controls="m" aria-haspopup="true">a</p><div id="m" hidden>b</div>', "a"],
    ['<p aria-controls="m">a</p><div id="m" class="size-modal" hidden>b</div>', "a"],
    ['<p><a href="#m">a</a></p><div id="m" hidden>b</div>', "a"],
  ]);
});

Deno.test("each tab comes before its panel", () => {
  const labels = '<label for="t1">Linux</label> <label for="t2">Windows</label>';
  const blocks = '<div class="block">apt</div> <div class="block">winget</div>';
  const panels = '<div role="tabpanel">apt</div><div role="tabpanel" hidden>winget</div>';
  const pages = [
    labels + blocks,
    `<input type=radio id=t1><input type=radio id=t2><div>${labels}</div><div class="content">${blocks}</div>`,
    `<input type=radio id=t1><label for=t1>Linux</label><input type=radio id=t2><label for=t2>Windows</label>${blocks}`,
    `<div role=tablist><button role=tab>Linux</button><button role=tab><b>Windows</b></button></div>${panels}`,
    `<ul><li><a role=tab href=#a>Linux</a><li><a role=tab href=#b>Windows</a></ul><div>${panels}</div><div></div>`,
  ];
  check(pages.map((html) => [html, "Linux\napt\nWindows\nwinget"]));
});

Deno.test("labels stay where they are unless each has a panel in what is read", () => {
  const labels = '<div id="row"><label for="a">S</label> <label for="b">M</label></div>';
  strictEqual(toText(parseHtml(`${labels}<p>a</p><p>b</p>`)), "S M\na\nb");
  strictEqual(toText(parseHtml(`${labels}<div>a</div><div>b</div><div>c</div>`)), "S M\na\nb\nc");
  strictEqual(parseHtml(`${labels}<div>a</div><div>b</div>`).get("#row"), "S M");
});

Deno.test("a page that is hidden until its script runs has its text", () => {
  const article = `<article>${paragraphs(8)}<p hidden>token</p></article>`;
  const cloaks = [
    `<div style="visibility:hidden;position:absolute;top:-9999px">${article}</div>`,
    `<div hidden><div style="display:none">${article}</div></div>`,
  ];
  for (const cloak of cloaks) {
    const document = parseHtml(
      `<div id="shell"><p>Loading the handbook</p></div>${cloak}<footer>${paragraphs(9, "Legal")}`,
    );
    strictEqual(toText(mainContent(document)), Array(8).fill(SENTENCE).join("\n"));
  }
});

Deno.test("hidden text beside a visible article stays out, however long it is", () => {
  const hidden = paragraphs(60, `Secret. ${SENTENCE}`);
  check([
    [
      `<article>${paragraphs(5)}</article><div hidden><h1>Secret</h1>${hidden}</div>`,
      Array(5).fill(SENTENCE).join("\n"),
    ],
    [`<h1>Kettle</h1><p>£24</p><div hidden>${hidden}</div>`, "Kettle\n£24"],
    [`<p>Loading</p><div hidden class="cookie-settings">${hidden}</div>`, "Loading"],
  ]);
});

Deno.test("a price that is there for the eye and for screen readers comes once", () => {
  const drawn = '<span aria-hidden="true">$<span>19</span><span>99</span></span>';
  check([
    [`<span class="sr-only">$19.99</span>${drawn}`, "$19.99"],
    [`${drawn} <span class="x7">Now 19 dollars and 99 cents</span>`, "Now 19 dollars and 99 cents"],
    [`<span hidden>$19.99</span>${drawn}`, "$19^99"],
    [`${drawn} <span>$24.99</span>`, "$19^99 $24.99"],
    ['<b aria-hidden="true">5</b> <b>5 left</b>', "5 5 left"],
  ]);
});

Deno.test("a formula comes once", () => {
  const math = `<math><semantics><mrow><mi>π</mi><msup><mi>r</mi><mn>2</mn></msup></mrow><annotation
    encoding="application/x-tex">\\pi r^2</annotation></semantics></math>`;
  const drawn = '<span class="katex-html" aria-hidden="true"><span>π</span><span>r</span><span>2</span></span>';
  check([
    [`<span class="katex"><span class="katex-mathml">${math}</span>${drawn}</span>`, "πr^2"],
    [`<mjx-container>${drawn}<mjx-assistive-mml>${math}</mjx-assistive-mml></mjx-container>`, "πr^2"],
    [`<span style="display: none;">${math}\n</span><img aria-hidden="true" src="/f.svg" alt="pi r 2">`, "πr^2"],
  ]);
});

Deno.test("a line's number is no part of the code", () => {
  const numbered = (number: (line: number) => string) => `<pre>${number(1)}x = 10\n${number(2)}print(x)</pre>`;
  const chroma = (line: number, code: string) =>
    `<span class=line><span class=ln>${line}</span><span>${code}</span></span>`;
  const pages = [
    numbered((line) => `<span class="linenos"> ${line}</span>`),
    numbered((line) => `<span class="lineno"><a href="#${line}">${line} </a></span>`),
    numbered((line) => `<span style="user-select: none">${line}</span>`),
    `<pre><code>${chroma(1, "x = 10\n")}${chroma(2, "print(x)")}</code></pre>`,
  ];
  check(pages.map((html) => [html, "x = 10\nprint(x)"]));
  check([
    ['<pre><span class="nl">10</span> PRINT X\n20 END</pre>', "10 PRINT X\n20 END"],
    ['<pre><code class="line-number"><span class="line">42</span></code></pre>', "42"],
    ['<p>See line <span class="lineno">42</span></p>', "See line 42"],
  ]);
});
