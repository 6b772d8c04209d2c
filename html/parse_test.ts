import { deepStrictEqual, ok, strictEqual, throws } from "node:assert";
import { dumpTree, HAS_DATA, scoreTrees } from "../tests/html_data.ts";
import { parseHtml } from "./mod.ts";
import { MATHML_NAMESPACE, SVG_NAMESPACE } from "./nodes.ts";

/** Each case is a page's body as it is written, and as its tree is written out again. */
function checkBodies(cases) {
  for (const [source, expected] of Object.entries(cases)) {
    strictEqual(parseHtml(`<!doctype html><body>${source}`).body.innerHTML, expected, source);
  }
}

function numbered(count, piece) {
  return Array.from({ length: count }, (_, i) => piece(i)).join("");
}

Deno.test("every tree of html5lib's tests is built", { ignore: !HAS_DATA }, () => {
  const { total, failures } = scoreTrees();
  ok(total > 1000);
  deepStrictEqual(failures, []);
});

Deno.test("what a page leaves out is put in", () => {
  strictEqual(parseHtml("").innerHTML, "<html><head></head><body></body></html>");
  strictEqual(
    parseHtml("<!--a--><title>t</title> x</body><body id=b><html lang=en></html><!--z-->").innerHTML,
    `<!--a--><html lang="en"><head><title>t</title> </head><body id="b">x</body></html><!--z-->`,
  );
  checkBodies({
    "<p>a<p>b<div>c</div></p>": "<p>a</p><p>b</p><div>c</div><p></p>",
    "<ul><li>a<ul><li>b</ul><li>c</ul>": "<ul><li>a<ul><li>b</li></ul></li><li>c</li></ul>",
    "<dl><dt>a<dd>b<dt>c</dl>": "<dl><dt>a</dt><dd>b</dd><dt>c</dt></dl>",
    "<h1>a<h2>b</h1>c": "<h1>a</h1><h2>b</h2>c",
    "<ruby>a<rt>b<rp>c</ruby>": "<ruby>a<rt>b</rt><rp>c</rp></ruby>",
    "<form><form><div></form>a</div>b": "<form><div>a</div></form>b",
  });
});

Deno.test("tags, attributes and comments are read as in a browser", () => {
  checkBodies({
    "<P ID=a id=b/ c = 'd'e>": `<p id="a" c="d" e=""></p>`,
    "1 < 2 <3 a</>b": "1 &lt; 2 &lt;3 ab",
    "<!--a--!><!--><?b><![CDATA[c]]><!--d--": "<!--a--><!----><!--?b--><!--[CDATA[c]]--><!--d-->",
    "a\r\nb\rc\0<i title='\0'>": `a\nb\nc<i title="\ufffd"></i>`,
    "<pre>\n\na</pre><textarea>\n<b>&amp;</textarea>": "<pre>\na</pre><textarea>&lt;b&gt;&amp;</textarea>",
    "<script><!--<script></script>--></script>a": "<script><!--<script></script>--></script>a",
    "<noscript><p>a</p></noscript>": "<noscript><p>a</p></noscript>",
    "a<b c='d": "a",
  });
});

Deno.test("a table gets its missing parts, and what has no place in it goes in front", () => {
  checkBodies({
    "<table><td>a<td>b<tr><th>c": "<table><tbody><tr><td>a</td><td>b</td></tr><tr><th>c</th></tr></tbody></table>",
    "<table>a<tr>b<i>c</i> </table>": "ab<i>c</i><table><tbody><tr> </tr></tbody></table>",
    "<table><col><caption>a": "<table><colgroup><col></colgroup><caption>a</caption></table>",
    "<table><input type=hidden><input>": `<input><table><input type="hidden"></table>`,
  });
});

Deno.test("misnested formatting is mended", () => {
  checkBodies({
    "<b>1<i>2</b>3</i>": "<b>1<i>2</i></b><i>3</i>",
    "<b>1<p>2</b>3": "<b>1</b><p><b>2</b>3</p>",
    "<a>1<a>2": "<a>1</a><a>2</a>",
    "<p><b><b><b><b><p>x": "<p><b><b><b><b></b></b></b></b></p><p><b><b><b>x</b></b></b></p>",
  });
});

Deno.test("a select may hold any markup, and shows a copy of its selected option", () => {
  checkBodies({
    "<select><div><option><b>a</b><option>b</select>":
      "<select><div><option><b>a</b></option><option>b</option></div></select>",
    "<select><option>a<hr><input>": "<select><option>a</option><hr></select><input>",
    "<select><selectedcontent></selectedcontent><option>a<option selected>b":
      `<select><selectedcontent>b</selectedcontent><option>a</option><option selected="">b</option></select>`,
  });
});

Deno.test("a template's content is apart from its children", () => {
  const template = parseHtml("<template><td>a</template>").querySelector("template");
  deepStrictEqual(template.childNodes, []);
  strictEqual(template.content.get("td"), "a");
  strictEqual(template.outerHTML, "<template><td>a</td></template>");
});

Deno.test("SVG and MathML keep their namespaces and their case", () => {
  const { body } = parseHtml("<svg viewbox=0><path/><foreignobject><p>a</p></foreignobject><![CDATA[<]]><b><math><mi>");
  strictEqual(
    body.innerHTML,
    `<svg viewBox="0"><path></path><foreignObject><p>a</p></foreignObject>&lt;</svg><b><math><mi></mi></math></b>`,
  );
  strictEqual(body.querySelector("path").namespaceURI, SVG_NAMESPACE);
  strictEqual(body.querySelector("mi").namespaceURI, MATHML_NAMESPACE);
});

Deno.test("a page of frames has no body", () => {
  const document = parseHtml("<frameset>x<frame src=a></frameset>");
  strictEqual(document.body, null);
  strictEqual(dumpTree(document), `| <html>\n|   <head>\n|   <frameset>\n|     <frame>\n|       src="a"`);
});

Deno.test("the doctype decides on quirks mode, where a table doesn't end a paragraph", () => {
  const transitional = `<!DOCTYPE HTML PUBLIC "-//W3C//DTD HTML 4.01 Transitional//EN"`;
  const isQuirky = {
    "": true,
    "<!doctype html>": false,
    "\ufeff<!doctype html>": false,
    "<!doctype html x>": true,
    [`${transitional}>`]: true,
    [`${transitional} "loose.dtd">`]: false,
  };
  for (const [doctype, expected] of Object.entries(isQuirky)) {
    const document = parseHtml(`${doctype}<p><table>`);
    strictEqual(document.compatMode, expected ? "BackCompat" : "CSS1Compat", doctype);
    strictEqual(document.querySelector("p > table") !== null, expected, doctype);
  }
});

Deno.test("the first base with an href sets the base URL", () => {
  const baseOf = (source) => parseHtml(source, { url: new URL("https://h.test/a/b") }).body.baseURI;
  strictEqual(baseOf(""), "https://h.test/a/b");
  strictEqual(baseOf("<template><base href=/t/></template><base><base href=c/><base href=/d/>"), "https://h.test/a/c/");
  strictEqual(baseOf("<base href='http://['>"), "https://h.test/a/b");
  strictEqual(baseOf("<base href='javascript:x'>"), "https://h.test/a/b");
});

Deno.test("bytes are refused with a clear error", () => {
  throws(() => parseHtml(new Uint8Array(1)), /takes a string/);
});

Deno.test("nesting is exact up to the limit", () => {
  strictEqual(parseHtml("<div>".repeat(510)).body.innerHTML, "<div>".repeat(510) + "</div>".repeat(510));
});

Deno.test("past the limit no text is lost, and the end tags close what they should", () => {
  for (const open of ["<div>", "<b>", "<table><td>", "<svg><desc>", "<form><span></form>", "<a><div>"]) {
    const document = parseHtml(numbered(5000, (i) => `${open}${i} `));
    strictEqual(document.body.textContent, numbered(5000, (i) => `${i} `), open);
    let depth = 0;
    for (let node = document.lastChild; node; node = node.lastChild) depth++;
    ok(depth < 1100, open);
  }
  const balanced = parseHtml(`<div id=outer>${"<div>".repeat(5000)}${"</div>".repeat(5000)}<p></div><hr>`);
  strictEqual(balanced.querySelectorAll("#outer > p, body > hr").length, 2);
});

Deno.test("records that each forget an end tag keep their structure past the limit", () => {
  const document = parseHtml("<div class=record><h3><a>name</a></h3>".repeat(2000));
  ok(document.querySelectorAll(".record > h3 > a").length > 1990);
});

Deno.test("unclosed formatting can't make a tree far larger than its page", () => {
  const paragraphs = "<p>x".repeat(20_000);
  for (const unclosed of [numbered(400, (i) => `<b id=${i}>`), `<b title="${"t".repeat(100_000)}">`]) {
    const { body } = parseHtml(`<p>${unclosed}${paragraphs}`);
    strictEqual(body.textContent, "x".repeat(20_000));
    ok(body.innerHTML.length < 3_000_000);
  }
});

Deno.test("any number of attributes is kept, each name once", () => {
  const attributes = numbered(1000, (i) => ` a${i}=${i}`);
  const { body } = parseHtml(`<p${attributes} a7=again>${numbered(1000, (i) => `<body b${i % 500}=${i}>`)}`);
  strictEqual(body.firstChild.attributes.length, 1000);
  strictEqual(body.firstChild.getAttribute("a7"), "7");
  strictEqual(body.attributes.length, 500);
  strictEqual(body.getAttribute("b7"), "7");
});

Deno.test("tags that are written the same give elements that don't affect each other", () => {
  const page =
    `<p title="a>b">1</p><p title="a>c">2</p><svg><a href="x"></a></svg><a href="x"></a><image alt=""><image alt="">`;
  const document = parseHtml(page);
  deepStrictEqual(document.getAll("p::attr(title)"), ["a>b", "a>c"]);
  const [inSvg, inHtml] = document.querySelectorAll("a");
  strictEqual(inSvg.namespaceURI, "http://www.w3.org/2000/svg");
  strictEqual(inHtml.namespaceURI, "http://www.w3.org/1999/xhtml");
  strictEqual(document.querySelectorAll("img").length, 2);
});

Deno.test("console.log shows an element as its start tag", () => {
  deepStrictEqual(Deno.inspect(parseHtml("<p class=price>5").querySelector("p")), '<p class="price">');
});
