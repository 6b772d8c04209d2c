import { deepStrictEqual, match, strictEqual } from "node:assert";
import { Buffer } from "node:buffer";
import { startFakeSite } from "../fake_site.ts";
import { AGENT, jsonLines, run, scratch } from "../tests/helpers.ts";
import { Args } from "./args.ts";
import { startUrls } from "./url_list.ts";

const A = "http://h.test/a";
const B = "http://h.test/b";
const SHOPS = [{ url: A, data: { Name: "Acme" } }, { url: B, data: { Name: "Bolt" } }];

/** Reads a list, and gives its starts, and the messages and the error as one text. */
async function read(content, ...flags) {
  using dir = scratch();
  Deno.writeFileSync(dir("list"), Buffer.from(content));
  const result = { starts: [], said: "" };
  Deno.stderr.writeSync = (bytes) => {
    result.said += Buffer.from(bytes).toString();
    return bytes.length;
  };
  try {
    result.starts = [...await startUrls(new Args(["--urls", dir("list"), ...flags], ["urls", "column"]))];
  } catch (error) {
    result.said += `Error: ${error.message}`;
  } finally {
    delete Deno.stderr.writeSync;
  }
  return result;
}

Deno.test("a table is read as spreadsheets save it", async () => {
  const texts = [
    `URL,Name\n${A},Acme\n${B},Bolt`,
    `\ufeffName;link\r\nAcme;${A}\r\n;\r\n\r\nBolt;${B}\r\n`,
    `Name\tWebsite\rAcme\t${A}\rBolt\t${B}\r`,
    `sep=|\nName|url\nAcme|${A}\nBolt|${B}\n`,
    `Shop links,,\n,,\nurl,Name,\n${A},Acme,\n${B},Bolt,\n`,
    `Shops, May 2026\n"URL", "Name"\n"${A}", "Acme"\n# closed\n ${B} , Bolt\n`,
    `Source: our own list\n,Name,Product URL\n,Acme,${A}\n,Bolt,${B}\n`,
  ];
  for (const text of texts) deepStrictEqual(await read(text), { starts: SHOPS, said: "" }, text);
});

Deno.test("cells keep their quotes, delimiters and line breaks, and every column gets a name", async () => {
  const { starts, said } = await read(`#,url,n,n,,__proto__\r\n1,"${A},1","x ""y""\r\nz",2,3,4,5\r\n2,${B};v=1,q\r\n`);
  deepStrictEqual(starts.map((start) => JSON.stringify(start)), [
    `{"url":"${A},1","data":{"#":"1","n":"x \\"y\\"\\nz","n_2":"2","column_5":"3","__proto__":"4","column_7":"5"}}`,
    `{"url":"${B};v=1","data":{"#":"2","n":"q","n_2":"","__proto__":""}}`,
  ]);
  match(said, /row 2, has more cells than the header/);
  deepStrictEqual((await read(`url;price\n${A},1;9,99\n`)).starts, [{ url: `${A},1`, data: { price: "9,99" } }]);
});

Deno.test("a table longer than one read is whole", async () => {
  const rows = Array.from({ length: 5000 }, (_, i) => `${A}${i},"é\n${i}"\n`);
  const { starts } = await read("url,note\n" + rows.join(""));
  deepStrictEqual(starts, rows.map((_, i) => ({ url: A + i, data: { note: `é\n${i}` } })));
});

Deno.test("bad rows are reported by number, and the rest goes on", async () => {
  const text = `Name,URL\nNone,\n"Two\nlines",h.test/x\nBig${"g".repeat(16_000)},${A}\nBolt,${B}\n`;
  const { starts, said } = await read(text);
  deepStrictEqual(starts, [SHOPS[1]]);
  match(said, /row 2.*empty\n.*row 3.*Did you mean https:\/\/h.test\/x.*\n.*row 4.*16000 bytes/);
  const titled = await read(`http://h.test/,May\nURL,Name\n${A},Acme\n${B},Bolt`);
  deepStrictEqual(titled.starts, SHOPS);
  match(titled.said, /row 1.*above the header/);
});

Deno.test("a table that can't be read safely is an error that names the cause", async () => {
  const two = `Page,Image\n${A},${B}\n`;
  match((await read(two)).said, /^Error.*"Page", "Image".*--column/);
  deepStrictEqual((await read(two, "--column", "IMAGE")).starts, [{ url: B, data: { Page: A } }]);
  match((await read(two, "--column", "link")).said, /^Error.*no column "link".*"Page", "Image"/);
  match((await read(Buffer.from(`url,name\n${A},Café\n`, "latin1"))).said, /^Error.*row 2, is not UTF-8/);
  match((await read(Buffer.from(two, "utf16le"))).said, /^Error.*UTF-16/);
  match((await read(`url,name\n${A},x\n${A},"Acme\n${B},Bolt\n`)).said, /^Error.*row 3.*quote/);
  match((await read(`url,name\n${A},"Acme\n${B},"Bolt"\n`)).said, /^Error.*row 2.*quote/);
});

Deno.test("without a header, the user is told how the list was read", async () => {
  const table = await read(`Acme,${A}\nBolt,${B}\n`);
  deepStrictEqual(table.starts[1], { url: B, data: { column_1: "Bolt" } });
  match(table.said, /no header.*commas.*column 2/);
  deepStrictEqual((await read("http://h.test,Acme\n")).starts, [{ url: "http://h.test", data: { column_2: "Acme" } }]);

  const ambiguous = `${A},Acme\n${B},Bolt\n`;
  const plain = await read(ambiguous);
  deepStrictEqual(plain.starts, [`${A},Acme`, `${B},Bolt`]);
  match(plain.said, /one URL a line.*--column 1/);
  deepStrictEqual((await read(ambiguous, "--column", "1")).starts[0], { url: A, data: { column_2: "Acme" } });
});

Deno.test("a plain list keeps the commas in its URLs, under a header or a comment too", async () => {
  const urls = [`${A},1,2`, B, `${B};v=1`, `${A}?x=1`];
  deepStrictEqual(await read(`# url, name\n${urls.join("\t# ours, theirs\n")}`), { starts: urls, said: "" });
  deepStrictEqual(await read(`"${A},1"\n"${B},2"`), { starts: [`${A},1`, `${B},2`], said: "" });
  deepStrictEqual((await read(`Shop links, May\n${urls.join("\n")}`)).starts, urls);
  for (const flags of [[], ["--column", "url"]]) {
    const { starts, said } = await read(`URL\n${urls.join("\n")}`, ...flags);
    deepStrictEqual(starts, urls);
    match(said, /^\S+ line 1, is read as the header.\n$/);
  }
  const { starts, said } = await read(Buffer.from(`Shops, May\n${A} # café\n${B}é\n${A}, see notes\n${B}\n`, "latin1"));
  deepStrictEqual(starts, [A, B]);
  match(said, /line 1.*\n.*line 3.*not UTF-8.*\n.*line 4/);
});

Deno.test("a table's other columns reach the row, and policy draft takes the table too", async () => {
  using dir = scratch();
  await using site = startFakeSite();
  const stdin = `Shop;Page;Logo\nAcme;${site.url}/about;http://cdn.test/a.png\n`;
  const list = ["--urls", "-", "--column", "page", "--user-agent", AGENT];
  const crawl = await run(dir, [...list, "--depth", 0, "--interval", 0], { stdin });
  deepStrictEqual(jsonLines(crawl.stdout).map(({ data }) => data), [{ Shop: "Acme", Logo: "http://cdn.test/a.png" }]);
  const draft = await run(dir, ["policy", "draft", ...list], { stdin });
  deepStrictEqual(Object.keys(JSON.parse(draft.stdout).domains), ["127.0.0.1"]);
  strictEqual((await run(dir, [site.url, "--column", "page"])).code, 2);
});
