import { ok, strictEqual } from "node:assert";
import { parseHtml } from "../parse.ts";
import { toMarkdown } from "./markdown.ts";

const markdownOf = (html) => toMarkdown(parseHtml(html, { url: "https://example.com/docs/page" }));

function check(cases) {
  for (const [html, expected] of cases) strictEqual(markdownOf(html), expected, html);
}

Deno.test("headings, paragraphs, quotes and rules", () => {
  check([
    ["<h1>One</h1>text<h3>Two<br><div>lines</div></h3><hr>", "# One\n\ntext\n\n### Two lines\n\n---"],
    ["a<br>b<br><br>c<br>", "a  \nb\n\nc"],
    ["<blockquote><p>a<blockquote>b</blockquote></blockquote>", "> a\n>\n> > b"],
    ["<p>&nbsp;<p hidden>x<p>2<sup>31</sup>", "2^31"],
  ]);
});

Deno.test("lists nest, keep their numbers, and stay apart", () => {
  check([
    ["<ul><li>a<ol><li>b<li>c</ol><li>d</ul>", "- a\n  1. b\n  2. c\n- d"],
    ["<ol start=9><li><p>a<li><p>b<pre>c</pre></ol>", "9. a\n\n10. b\n\n    ```\n    c\n    ```"],
    ["<ul><li>a</li><ul><li>b</ul></ul>", "- a\n  - b"],
    ["<ul><li>a</ul><ul><li>b</ul>", "- a\n\n+ b"],
    ["<ul><li>a<ol start=3><li>b</ol></ul>", "- a\n\n  3. b"],
    ["<ul><li><i class=icon></i><li>a</ul>", "- a"],
  ]);
});

Deno.test("emphasis never leaves a stray delimiter", () => {
  check([
    ["a<b> b </b>c<i></i>", "a **b** c"],
    ["<b>a</b><b>b</b> <b><strong>c</strong></b>", "**ab** **c**"],
    ["<em>a<strong>b</strong>c</em> <em><em>d</em></em>", "*a**b**c* *_d_*"],
    ["<b>注意：</b>本文", "**注意**：本文"],
    ["a<b>!</b>b", "a!b"],
    ["<b><p>a<p>b</b>", "**a**\n\n**b**"],
    ["<del>$29</del> $19", "~~$29~~ $19"],
  ]);
});

Deno.test("code is kept as it is, in a fence that it can't close", () => {
  check([
    ["<pre>  a *b*\n\n\t<span>&lt;c></span>\n</pre>", "```\n  a *b*\n\n\t<c>\n```"],
    ["<pre>```\na\n```</pre>", "````\n```\na\n```\n````"],
    ["<pre><div>a</div><div>b<br>c</div></pre>", "```\na\nb\nc\n```"],
    ["<blockquote><pre>a&#13;&lt;b></pre></blockquote>", "> ```\n> a\n> <b>\n> ```"],
    ["<code>a`b</code> <code>`</code> <kbd>a</kbd><kbd>b</kbd>", "``a`b`` `` ` `` `ab`"],
    ["<code><a href=/f>f</a></code>", "[`f`](https://example.com/f)"],
  ]);
});

Deno.test("a code block's language is found by the usual conventions", () => {
  const languages = [
    ['<pre><code class="hljs language-c++">x', "c++"],
    ['<pre class="prettyprint lang-js">x', "js"],
    ['<pre class="brush: php; gutter: false">x', "php"],
    ['<pre class="sourceCode haskell">x', "haskell"],
    ['<pre data-lang="go">x', "go"],
    ['<div class="highlight-python3 notranslate"><div class="highlight"><pre>x', "python3"],
    ['<div class="highlight highlight-source-rust"><pre>x', "rust"],
    ['<div class="highlight-default"><pre>x', ""],
    ['<body class="language-en"><pre>x', ""],
    ['<pre class="language-a`b">x', ""],
  ];
  check(languages.map(([html, language]) => [html, `\`\`\`${language}\nx\n\`\`\``]));
});

Deno.test("links and images are absolute", () => {
  check([
    ['<a href="../a b" title="A &quot;b&quot;">x</a>', '[x](https://example.com/a%20b "A \\"b\\"")'],
    ['<base href="//cdn.example/"><img src="i.png" alt="[i]">', "![\\[i\\]](https://cdn.example/i.png)"],
    ['<img src="data:image/gif;base64,R0lG" data-src="/i.png">', "![](https://example.com/i.png)"],
    ['<img srcset="/i.png 1x, /j.png 2x">', "![](https://example.com/i.png)"],
    ['<a href="/a_(b)">x</a> <a href="/a)">y</a>', "[x](https://example.com/a_(b)) [y](https://example.com/a\\))"],
    ['<a href="https://a.example/">https://a.example/</a>', "<https://a.example/>"],
    ['<a href="/"><h2>a</h2><p>b</p></a>', "## [a](https://example.com/)\n\n[b](https://example.com/)"],
    ['<a name="x">a</a><a href="/"></a>', "a"],
  ]);
});

Deno.test("a URL that would run gives only its text", () => {
  const urls = ["javascript:f()", " JaVa\tScript:f()", "\x01javascript://%0Af()", "vbscript:f", "data:text/html,x"];
  for (const url of urls) {
    const html = `<a href="${url}">a</a> <img src="${url}" alt="b">`;
    strictEqual(markdownOf(html), "a b", url);
    strictEqual(toMarkdown(parseHtml(html)), "a b", url);
  }
  strictEqual(toMarkdown(parseHtml('<a href="&amp;#106;avascript:f">a</a>')), "[a](\\&#106;avascript:f)");
});

Deno.test("text that would turn into markup is escaped", () => {
  check([
    ["&lt;script> &amp;copy; &lt;1@b.c>", "\\<script> \\&copy; \\<1@b.c>"],
    ["*a* _b_ `c` ~~d~~ \\*", "\\*a\\* \\_b\\_ \\`c\\` \\~\\~d\\~\\~ \\\\\\*"],
    ["[a]<span>(javascript:f)</span>", "[a\\](javascript:f)"],
    ["[a]: /b", "\\[a]: /b"],
    ["Hi!<a href=/>a</a>", "Hi\\![a](https://example.com/)"],
    ["# a<br>- b<br>1. c<br>> d<br>===", "\\# a  \n\\- b  \n1\\. c  \n\\> d  \n\\==="],
    ["a | b<br>-|-", "a | b  \n\\-|-"],
    ["<h2>a #</h2>", "## a \\#"],
  ]);
});

Deno.test("text that is no markup is left alone", () => {
  const texts = [
    "snake_case_name",
    "2 * 3 < 7 > 1",
    "AT&T",
    "a[0] and [1]",
    "C:\\Users",
    "#1 in C#",
    "-5 or ~5 (1.5)!",
  ];
  check(texts.map((text) => [text, text]));
});

Deno.test("a table of data becomes a table", () => {
  check([
    [
      "<table><caption>T</caption><tr><th>a<th>b<tr><td>x|y<td><code>|</code><p>z</table>",
      "T\n\n| a | b |\n| --- | --- |\n| x\\|y | `\\|`<br>z |",
    ],
    ["<table><tr><td>a<td>b</table>", "|  |  |\n| --- | --- |\n| a | b |"],
    [
      "<table><tr><th colspan=2>a<th>b<tr><td rowspan=2>c<td>d<td>e<tr><td>f<td>g</table>",
      "| a |  | b |\n| --- | --- | --- |\n| c | d | e |\n|  | f | g |",
    ],
    ["<table><tr><th>a<th>b<tr><td colspan=999999999>c</table>", "| a | b |\n| --- | --- |\n| c |  |"],
  ]);
});

Deno.test("a table for layout gives its blocks", () => {
  check([
    ["<table><tr><td>Menu<td><h1>Title</h1><p>Text</table>", "Menu\n\n# Title\n\nText"],
    ["<table><tr><th>a<th>b<tr><td>c<td><pre>d\n e</pre></table>", "a\n\nb\n\nc\n\n```\nd\n e\n```"],
    ["<table><tr><td><pre>1\n2</pre><td><pre>a\nb</pre></table>", "```\na\nb\n```"],
    ["<table><tr><td>a<td><table><tr><th>b<th>c</table></table>", "a\n\n| b | c |\n| --- | --- |"],
    ["<table role=presentation><tr><td>a<td>b</table>", "a\n\nb"],
  ]);
  ok(!markdownOf(`<table><tr><td>Menu<td>${"<p>A paragraph of the article.".repeat(12)}</table>`).includes("|"));
});

Deno.test("text is struck out by a style, a class or a role too", () => {
  check([
    ['It is <span style="text-decoration: line-through;">80 €</span> 70 €', "It is ~~80 €~~ 70 €"],
    ['<span class="text-sm line-through">80</span><span>70</span>', "~~80~~ 70"],
    ['<ul><li style="text-decoration-line:underline line-through">a<li role="deletion">b</ul>', "- ~~a~~\n- ~~b~~"],
    ['<a href="/" style="text-decoration:line-through">a</a> b', "~~[a](https://example.com/)~~ b"],
    ['<span class="hover:line-through strike-price">a</span> <span class="counter-strike">b</span>', "a b"],
  ]);
});

Deno.test("a task list keeps its boxes", () => {
  check([
    ['<ul><li><input type="checkbox" disabled checked> Works on Linux</ul>', "- [x] Works on Linux"],
    ['<ul><li><p><label><input type="checkbox"></label> a</ul>', "- [ ] a"],
    ['<ul><li>a <input type="checkbox"><li><input type="radio" checked>b<li>[x] c</ul>', "- a\n- b\n- \\[x] c"],
  ]);
});

Deno.test("without links, a link keeps its words and an image its address", () => {
  const document = parseHtml(
    '<p>See <a href="/a" title="t">the <b>[guide]</b></a>(1) <a href="/b"><img src="/i.png"></a>',
  );
  strictEqual(toMarkdown(document, { links: false }), "See the **[guide]**(1) ![](/i.png)");
});
