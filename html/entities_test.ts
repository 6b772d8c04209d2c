import { strictEqual } from "node:assert";
import { splitOnSpace } from "./ascii.ts";
import { decodeEntities } from "./entities.ts";
import { ENTITY_TABLE } from "./entity_table.ts";

Deno.test("each of the standard's names is decoded whole", () => {
  const names = splitOnSpace(ENTITY_TABLE).map((word) => word.split("=")[0]);
  strictEqual(names.filter((name) => [...decodeEntities(`&${name}`)].length <= 2).length, 2231);
  strictEqual(decodeEntities("&CounterClockwiseContourIntegral;&nvlt;&Afr;"), "∳<\u20d2𝔄");
});

Deno.test("the longest name counts, and only old names go without a semicolon", () => {
  strictEqual(
    decodeEntities("&notin; &notit; &eacutex &euro &amp;lt; &nope; & &;"),
    "∉ ¬it; éx &euro &lt; &nope; & &;",
  );
});

Deno.test("in an attribute, a query's parameters stay as they are", () => {
  strictEqual(decodeEntities("?a&copy=1&region=2&amp;b&copy", true), "?a&copy=1&region=2&b©");
});

Deno.test("a number that names no character is replaced", () => {
  strictEqual(decodeEntities("&#65;&#x42&#X1F600;&#150;&#;&#x;"), "AB😀–&#;&#x;");
  strictEqual(decodeEntities(`&#0;&#xD800;&#x110000;&#${"9".repeat(400)};`), "\ufffd".repeat(4));
});
