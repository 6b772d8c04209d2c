import { strictEqual } from "node:assert";
import { parseHtml } from "./mod.ts";

Deno.test("text and attributes are escaped, except in elements that hold raw text", () => {
  const source = `<p title="&quot;&amp;&lt;'">&lt;&nbsp;"<br><!--a--></p><style>a>b&c</style>`;
  const { body } = parseHtml(`<body>${source}`);
  strictEqual(body.innerHTML, source);
  strictEqual(body.outerHTML, `<body>${source}</body>`);
  strictEqual(body.querySelector("br").outerHTML, "<br>");
});

Deno.test("an SVG element is neither void nor raw for having the name of one that is", () => {
  const source = "<svg><style>a&gt;b</style><link></link></svg>";
  strictEqual(parseHtml(source).body.innerHTML, source);
});
