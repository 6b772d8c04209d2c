import { strictEqual } from "node:assert";
import { nextNode } from "./nodes.ts";
import { parseHtml } from "./parse.ts";
import { toText } from "./text.ts";

function check(cases) {
  for (const [html, expected] of cases) strictEqual(toText(parseHtml(html)), expected, html);
}

function textOfFirst(name, html) {
  const document = parseHtml(html);
  let node = document.firstChild;
  while (node.localName !== name) node = nextNode(node, document);
  return toText(node);
}

Deno.test("white space collapses across elements, and unknown elements are inline", () => {
  check([
    ["  one \n\t<b> two </b> three ", "one two three"],
    ["Now $<ins>19</ins>.99", "Now $19.99"],
    ["un<x-part>broken</x-part>", "unbroken"],
    ["10&nbsp;kg", "10\u00a0kg"],
    ["hy&shy;phen", "hyphen"],
    ["<button>Yes</button><button>No</button>", "Yes No"],
  ]);
});

Deno.test("blocks have their own lines", () => {
  check([
    ["<h1>Title</h1> <div><p>One</p></div>two<ul><li>a<li>b</ul>", "Title\nOne\ntwo\na\nb"],
    ["a <br> b<br><br>c<br>", "a\nb\n\nc"],
    ["<div>a<br></div><div>b</div>", "a\nb"],
    ['a<span style="display: block">b</span><div style="display:inline">c</div>d', "a\nb\ncd"],
  ]);
});

Deno.test("preformatted text is kept as it is", () => {
  check([
    ["<p>a</p><pre>  if x:\n\n\t<b>y</b>  \n</pre><p>b</p>", "a\n  if x:\n\n\ty  \nb"],
    ['<div style="white-space: pre-wrap">a  b\nc</div>', "a  b\nc"],
    ['<div style="white-space: pre-line">a  b \n c</div>', "a b\nc"],
  ]);
  strictEqual(textOfFirst("code", "<pre><code>a\n  b</code></pre>"), "a\n  b");
});

Deno.test("a row is a line, with a tab between its cells", () => {
  check([
    ["<table><tr><th>a<th>b<tr><td> 1 <td> 2 </table>", "a\tb\n1\t2"],
    ["<table><tr><td>1<td><td>3<tr><td><td>5<td></table>", "1\t\t3\n\t5"],
    ["<table><tr><td><p>a</p><td><p>b</p><tr><td><p>c</p><td><div>d</div></table>", "a\tb\nc\td"],
    ["<table><tr><td>Menu<td><h1>Title</h1><p>Text</table>", "Menu\nTitle\nText"],
  ]);
});

Deno.test("hidden content is left out", () => {
  const hidden = [
    "<p hidden>x</p>",
    '<p style="color: red; DISPLAY : None !important; display: block">x</p>',
    '<p style="visibility:hidden">x</p>',
    "<script>x</script><style>x</style><template>x</template><!-- x -->",
    "<dialog>x</dialog><div popover>x</div><iframe>x</iframe><video>x</video>",
    "<svg><title>x</title><style>x</style></svg>",
  ];
  check(hidden.map((html) => [`<title>x</title><div>a</div>${html}`, "a"]));
});

Deno.test("folded and streamed content is not hidden", () => {
  check([
    ["<dialog open>a</dialog>", "a"],
    ["<details><summary>a</summary>b</details>", "a\nb"],
    ['<p hidden="until-found">a</p>', "a"],
    ['<div hidden id="S:1">a</div>', "a"],
    ['<body style="display:none">a', "a"],
    ['<p style="--display:none; content: display">a</p>', "a"],
  ]);
});

Deno.test("the given node never counts as hidden", () => {
  strictEqual(textOfFirst("title", "<title> A \n page </title>"), "A page");
  strictEqual(textOfFirst("script", '<script>{"a": "b  c"}</script>'), '{"a": "b  c"}');
  strictEqual(textOfFirst("template", "<template><p>a<p>b</template>"), "a\nb");
  strictEqual(textOfFirst("p", "<p hidden>a<b hidden>x</b></p>"), "a");
  strictEqual(textOfFirst("sup", "2<sup>31</sup>"), "31");
});

Deno.test("raised and lowered text doesn't join a number", () => {
  check([
    ["2<sup>31</sup>-1", "2^31-1"],
    ["2<sup>n+1</sup> 10<sup>-3</sup> 2<sup>3</sup>4", "2^(n+1) 10^-3 2^3 4"],
    ["$19<sup>99</sup>", "$19^99"],
    ["<sup>$</sup>19<sup>.99</sup> or 19,<sup>99</sup> €", "$19.99 or 19,99 €"],
    ["in 2019.<sup>12</sup> A fact<sup><a href=#1>[1]</a></sup>", "in 2019.^12 A fact[1]"],
    ["1<sup>st</sup> 2<sup>ème</sup> Acme<sup>®</sup>", "1st 2ème Acme®"],
    ["XIX<sup>e</sup> x<sup>a</sup>", "XIXe x^a"],
    ["<sup>1</sup>2020 was dry", "1 2020 was dry"],
    ["H<sub>2</sub>O 101<sub>2</sub>", "H2O 101_2"],
    ["<del>29</del><ins>19</ins>", "29 19"],
    ["<ruby>漢<rp>(</rp><rt>かん</rt><rp>)</rp></ruby>", "漢(かん)"],
    ["<math><msup><mn>2</mn><mn>31</mn></msup><mo>+</mo><mfrac><mn>1</mn><mn>2</mn></mfrac></math>", "2^31+1/2"],
  ]);
});

Deno.test("cents that a style raises don't join the whole number", () => {
  check([
    ['$<span>19</span><span style="vertical-align:0.7ex">99</span>', "$19^99"],
    ['<span style="vertical-align:.65ex">$</span>19<span style="vertical-align: super">.99</span>', "$19.99"],
    ['19<span style="position:relative; top:-0.5em">99</span> €', "19^99 €"],
    ['19<small style="vertical-align:top; font-size:60%">99</small> €', "19^99 €"],
    ['19<span class="price__cents">99</span> €', "19^99 €"],
    ["$<b>1,299</b><b><i>00</i></b>", "$1,299^00"],
    ['2<span role="superscript">8</span> 101<span role="subscript">2</span>', "2^8 101_2"],
    ["20<b>26</b> $1<b>,299</b> $<b>1</b><b>9</b> $19.<b>99</b>", "2026 $1,299 $19 $19.99"],
    ['a<span style="vertical-align:top">b</span><span style="vertical-align:1px">c</span>', "abc"],
  ]);
});
