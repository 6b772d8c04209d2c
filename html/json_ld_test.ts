import { deepStrictEqual } from "node:assert";
import { readJsonLd } from "./json_ld.ts";

Deno.test("good blocks give their values, and a list gives its entries", () => {
  const tricky = { url: "https://h.test/*a*/", text: ',] --> ]]> \\ " é\n', list: [[1], -1.5e-7, null] };
  deepStrictEqual(readJsonLd([JSON.stringify(tricky), `[{"a": 1}, [2]]`, " \n"]), {
    values: [tricky, { a: 1 }, [2]],
    unreadable: 0,
  });
});

Deno.test("slightly broken blocks are read", () => {
  const blocks = [
    `{"a": ["b c",],}`,
    `// [note] "x"\n{"a": /* } */ ["b c"], // last\n}`,
    `{"a": ["b\nc"]}`,
    `<![CDATA[{"a": ["b c"]}]]>`,
    `/*<![CDATA[*/ {"a": ["b c"]} /*]]>*/`,
    `//<![CDATA[ {"a": ["b c"]} //]]>`,
    `<!-- {"a": ["b c"]} -->`,
    `\ufeff{"a":\u00a0["b c"]}};`,
  ];
  for (const block of blocks) deepStrictEqual(readJsonLd([block]), { values: [{ a: ["b c"] }], unreadable: 0 }, block);
  deepStrictEqual(readJsonLd([String.raw`{"a": "it\'s C:\dir"}, {"b": 2}`]).values, [{ a: "it's C:\\dir" }, { b: 2 }]);
});

Deno.test("a block that can't be read whole is counted, and gives nothing", () => {
  const blocks = [
    "{broken",
    "null",
    `{"a": 1 2}`,
    `{"a": "b"c"}`,
    `{"a": 1}, "b": 2}`,
    `{"a": 1} {"b":`,
    `{"a": [1}]`,
    "[".repeat(100_000) + "]".repeat(100_000),
  ];
  deepStrictEqual(readJsonLd([...blocks, "{}"]), { values: [{}], unreadable: blocks.length });
});
