import { deepStrictEqual, match, ok, rejects, strictEqual } from "node:assert";
import { Buffer } from "node:buffer";
import { scratch } from "../../tests/helpers.ts";
import { CookieJar } from "./jar.ts";
import { MAX_COOKIES } from "./store.ts";

const SITE = new URL("https://example.com/");
const LINE = "example.com\tFALSE\t/\tFALSE\t0\ta\t1";
const sent = (jar, url = SITE) => jar.cookieHeader(new URL(url));
const readJson = (path) => JSON.parse(Deno.readTextFileSync(path));

function load(path, content, options) {
  Deno.writeFileSync(path, Buffer.from(content));
  return CookieJar.load(path, options);
}

Deno.test("the Netscape format is read as each program writes it", async () => {
  using dir = scratch();
  const cases = {
    [`\ufeff# Netscape HTTP Cookie File\r\n\r\n${LINE}\r\n`]: "a=1",
    [`#HttpOnly_${LINE}`]: "a=1",
    [`# ${LINE}`]: undefined,
    "example.com  false  /  true  0  a  one  two ": "a=one  two",
    "example.com\tFALSE\t/\tFALSE\t0\ta\t\nexample.com\tFALSE\t/\tFALSE\t\tb": "a=; b=",
    "Example.com:8080\tFALSE\t/\tFALSE\t4102444800.25\ta\tvoilà": "a=voil\xc3\xa0",
    ".example.com\tTRUE\t/\tFALSE\t4102444800000\ta\t1": "a=1",
    "example.com\tFALSE\t/\tFALSE\t253402300799\ta\t1": "a=1",
    "example.com\tFALSE\t/\tFALSE\t1600000000000\ta\t1": undefined,
    "example.com\tFALSE\t/\tFALSE\t1600000000\ta\t1": undefined,
    ".com\tTRUE\t/\tFALSE\t0\ta\t1": undefined,
    "": undefined,
  };
  for (const [text, header] of Object.entries(cases)) strictEqual(sent(await load(dir("c"), text)), header, text);
  strictEqual(sent(await load(dir("c"), Buffer.from(`\ufeff${LINE}`, "utf16le"))), "a=1");
  for (const host of ["::1", "[::1]:8080", "::1:45989"]) {
    const jar = await load(dir("c"), LINE.replace("example.com", host));
    strictEqual(sent(jar, "http://[::1]/"), "a=1");
    await jar.save(dir("c"));
    ok(Deno.readTextFileSync(dir("c")).includes(`\n${host}\t`));
  }
});

Deno.test("a file's Domain cookie stays among the hosts of the crawl", async () => {
  using dir = scratch();
  const mayShareWith = ({ hostname }) => hostname === "www.example.com";
  const jar = await load(dir("c"), ".example.com\tTRUE\t/\tTRUE\t0\ta\t1", { mayShareWith });
  const urls = ["https://www.example.com/", "http://www.example.com/", "https://ads.example.com/", SITE];
  deepStrictEqual(urls.map((url) => sent(jar, url)), ["a=1", undefined, undefined, undefined]);
});

Deno.test("a fault is told by its place and never by its content, and the file is not saved over", async () => {
  using dir = scratch();
  const cases = {
    [`${LINE}\r\n\r\nCookie: a=secret`]: /line 3 doesn't have the seven fields/,
    "example.com\tsecret\t/\tFALSE\t0\ta\t1": /line 1 needs TRUE or FALSE/,
    "example.com\tFALSE\t/\tFALSE\tsecret\ta\t1": /line 1 needs a number/,
    "secret/x\tFALSE\t/\tFALSE\t0\ta\t1": /line 1 doesn't begin with a host/,
    [`${LINE}secret\0`]: /line 1 has a control character/,
    '[{"value": secret}]': /not valid JSON/,
    '[\n{"value": "secret",}]': /line 2 is not valid JSON/,
    '{"a": "secret"}': /neither an array/,
    '[{"name": "a", "value": "secret"}]': /cookie 1 needs a string as its "domain"/,
    '[{"name": "a", "value": "secret\\n", "domain": "example.com"}]': /cookie 1 has a control character/,
  };
  for (const [text, message] of Object.entries(cases)) {
    const error = await load(dir("c"), text).catch((error) => error);
    match(error.message, message);
    ok(!Deno.inspect(error).includes("secret"));
    await rejects(new CookieJar().save(dir("c")), message);
    strictEqual(Deno.readTextFileSync(dir("c")), text);
  }
  await rejects(CookieJar.load(dir("missing")), /There is no cookie file/);
  await rejects(CookieJar.load(dir(), { create: true }), /not a regular file/);
});

Deno.test("what is saved is read back, from a new file of either format", async () => {
  using dir = scratch();
  for (const path of [dir("new", "c.txt"), dir("new", "c.json")]) {
    const jar = await CookieJar.load(path, { create: true });
    jar.setCookies(SITE, ["a=1; HttpOnly", "b=x\ty; Domain=example.com; Max-Age=600", "c=\xc3\xa0; Secure", "bare"]);
    await jar.save(path);
    const again = await CookieJar.load(path);
    strictEqual(sent(again), "a=1; b=x\ty; c=\xc3\xa0; bare");
    strictEqual(sent(again, "http://example.com/"), "a=1; b=x\ty; bare");
    strictEqual(sent(again, "https://www.example.com/"), "b=x\ty");
  }
  strictEqual(readJson(dir("new", "c.json")).length, 4);
  // wget would take a line with #HttpOnly_ for a comment.
  ok(Deno.readTextFileSync(dir("new", "c.txt")).includes(`\n${LINE}\n`));
});

Deno.test(
  "saving replaces the file behind a link with a private one",
  { ignore: Deno.build.os === "windows" },
  async () => {
    using dir = scratch();
    Deno.writeTextFileSync(dir("real"), LINE, { mode: 0o644 });
    Deno.symlinkSync(dir("real"), dir("link"));
    const before = Deno.statSync(dir("real"));
    await (await CookieJar.load(dir("link"))).save(dir("link"));
    const after = Deno.statSync(dir("real"));
    deepStrictEqual([after.mode & 0o777, after.ino === before.ino], [0o600, false]);
    ok(Deno.lstatSync(dir("link")).isSymlink);
    strictEqual([...Deno.readDirSync(dir())].length, 2);
  },
);

Deno.test("saving keeps other sites' cookies, another job's too, and forgets a deleted one", async () => {
  using dir = scratch();
  const other = "#HttpOnly_other.example:8080\tFALSE\t/\tFALSE\t0\tb\t1";
  const first = await load(dir("c"), `${LINE}\n${other}\nsecond.example\tFALSE\t/\tFALSE\t0\tc\told`);
  const second = await CookieJar.load(dir("c"));
  second.setCookies(new URL("https://second.example/"), ["c=new"]);
  await second.save(dir("c"));
  first.setCookies(SITE, ["a=; Max-Age=0"]);
  for (let i = 0; i <= MAX_COOKIES; i++) first.setCookies(new URL(`https://site${i}.example/`), ["d=1"]);
  await first.save(dir("c"));

  const saved = await CookieJar.load(dir("c"));
  deepStrictEqual([sent(saved), sent(saved, "https://second.example/")], [undefined, "c=new"]);
  strictEqual(sent(first, "https://other.example/"), "b=1");
  ok(Deno.readTextFileSync(dir("c")).includes(other));
});

Deno.test("an extension's export and Playwright's storage state are read, and keep their shape", async () => {
  using dir = scratch();
  const common = { name: "a", value: "1", domain: ".example.com", path: "/", secure: true, httpOnly: false };
  const fresh = { name: "b", value: "2", domain: "example.com", path: "/", secure: false, httpOnly: true };
  async function roundTrip(content) {
    const jar = await load(dir("c"), JSON.stringify(content));
    strictEqual(sent(jar, "https://www.example.com/"), "a=1");
    jar.setCookies(SITE, ["b=2; HttpOnly; SameSite=Strict"]);
    await jar.save(dir("c"));
    return readJson(dir("c"));
  }

  const exported = { ...common, hostOnly: false, expirationDate: 4102444800.5, sameSite: null, storeId: "0" };
  deepStrictEqual(await roundTrip([exported, { ...exported, name: "old", expirationDate: 1 }]), [
    exported,
    { ...fresh, hostOnly: true, session: true, sameSite: "strict" },
  ]);
  const stored = { ...common, expires: -1, sameSite: "Lax" };
  const origins = [{ origin: SITE.origin, localStorage: [{ name: "theme", value: "dark" }] }];
  deepStrictEqual(await roundTrip({ cookies: [stored], origins }), {
    cookies: [stored, { ...fresh, expires: -1, sameSite: "Strict" }],
    origins,
  });
});
