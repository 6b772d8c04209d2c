import { deepStrictEqual, ok, strictEqual, throws } from "node:assert";
import { shiftedClock } from "../../tests/helpers.ts";
import { CookieJar } from "./jar.ts";
import { MAX_COOKIES, MAX_COOKIES_PER_DOMAIN } from "./store.ts";

const SITE = "https://www.example.com/";
const DAY_MS = 86_400_000;
const set = (jar, url, ...lines) => jar.setCookies(new URL(url), lines);
const sent = (jar, url = SITE) => jar.cookieHeader(new URL(url));

function jarWith(url, ...lines) {
  const jar = new CookieJar();
  set(jar, url, ...lines);
  return jar;
}

Deno.test("a line is read as a browser reads it", () => {
  const cases = {
    " a = b c ; Unknown=1": "a=b c",
    'a="b=c"': 'a="b=c"',
    "a=": "a=",
    "token": "token",
    "a=voil\xc3\xa0": "a=voil\xc3\xa0",
    "=": undefined,
    "a=b\r\nX: y": undefined,
    "a=\u20ac": undefined,
    "a=1; Max-Age=0": undefined,
    "a=1; Max-Age=1x; Expires=soon": "a=1",
    "a=1; Max-Age=60; Expires=Thu, 01 Jan 1970 00:00:00 GMT": "a=1",
    "a=1; Expires=Thu, 01 Jan 1970 00:00:00 GMT; Expires=soon": undefined,
    "a=1; Path=/x; PATH=/": "a=1",
    "a=1; Domain=": "a=1",
    "a=1; Domain=ample.com": undefined,
    "a=1; Domain=sub.www.example.com": undefined,
    "__Secure-a=1": undefined,
    "__Secure-a=1; Secure": "__Secure-a=1",
    "__Host-a=1; Secure; Path=/": "__Host-a=1",
    "__HOST-a=1; Secure": undefined,
    "__Host-a=1; Secure; Path=/; Domain=www.example.com": undefined,
    "=__Host-a=1": undefined,
    [`a=${"x".repeat(4095)}`]: `a=${"x".repeat(4095)}`,
    [`a=${"x".repeat(4096)}`]: undefined,
    [`a=1; Path=/${"x".repeat(1024)}`]: "a=1",
  };
  for (const [line, header] of Object.entries(cases)) strictEqual(sent(jarWith(SITE, line)), header, line);
});

Deno.test("paths choose and order the cookies, and a replaced cookie keeps its place", () => {
  const jar = jarWith(`${SITE}shop/list`, "a=1; Path=/", "b=1; Path=/", "c=1", "a=2; Path=/");
  strictEqual(sent(jar, `${SITE}shop/item`), "c=1; a=2; b=1");
  strictEqual(sent(jar, `${SITE}shop`), "c=1; a=2; b=1");
  strictEqual(sent(jar, `${SITE}shopping`), "a=2; b=1");
  set(jar, SITE, "a=; Max-Age=-1");
  strictEqual(sent(jar, "https://www.example.com:8443/"), "b=1");
});

Deno.test("cookies expire, after 400 days at the latest", () => {
  using clock = shiftedClock();
  const jar = jarWith(SITE, "minute=1; Max-Age=60", `long=1; Max-Age=${"9".repeat(400)}`, "session=1");
  clock.shiftMs = 399 * DAY_MS;
  strictEqual(sent(jar), "long=1; session=1");
  clock.shiftMs = 401 * DAY_MS;
  strictEqual(sent(jar), "session=1");
});

Deno.test("a Domain cookie reaches the hosts of the crawl and the host that set it, and no other", () => {
  const jar = jarWith("https://login.example.com/", "shared=1; Domain=.Example.COM", "own=1");
  const hosts = ["login.example.com", "www.example.com", "example.com", "x.login.example.com", "badexample.com"];
  const headers = () => hosts.map((host) => sent(jar, `https://${host}/`));
  deepStrictEqual(headers(), ["shared=1; own=1", "shared=1", "shared=1", "shared=1", undefined]);
  jar.mayShareWith = ({ hostname }) => ["www.example.com", "badexample.com"].includes(hostname);
  deepStrictEqual(headers(), ["shared=1; own=1", "shared=1", undefined, undefined, undefined]);
});

Deno.test("a cookie for a public suffix goes back to its own host only, and an address has no domain", () => {
  for (const suffix of ["com", "co.uk", "com.au", "github.io", "com."]) {
    const jar = jarWith(`https://one.${suffix}/`, `a=1; Domain=${suffix}`);
    jar.mayShareWith = () => true;
    deepStrictEqual([sent(jar, `https://one.${suffix}/`), sent(jar, `https://two.${suffix}/`)], ["a=1", undefined]);
  }
  const jar = jarWith("http://127.0.0.1/", "a=1; Domain=0.0.1", "b=1; Domain=127.0.0.1");
  strictEqual(sent(jar, "http://127.0.0.1/"), "b=1");
});

Deno.test("plain http neither gets, sets nor replaces a Secure cookie, except on loopback", () => {
  const plain = "http://www.example.com/";
  const jar = jarWith(SITE, "a=1; Secure");
  set(jar, plain, "a=2", "a=3; Domain=example.com", "a=; Max-Age=0", "b=1; Secure", "c=1");
  deepStrictEqual([sent(jar), sent(jar, plain)], ["a=1; c=1", "c=1"]);
  for (const url of ["http://localhost/", "http://a.localhost/", "http://127.0.0.2:81/", "http://[::1]/"]) {
    strictEqual(sent(jarWith(url, "a=1; Secure"), url), "a=1");
  }
});

Deno.test("past a limit, the least recently used cookies go", () => {
  const jar = jarWith(SITE, "login=1; Secure");
  for (let i = 0; i < 300; i++) set(jar, SITE, `c${i}=1`);
  const pairs = sent(jar).split("; ");
  deepStrictEqual([pairs.length, pairs[0], pairs.at(-1)], [MAX_COOKIES_PER_DOMAIN, "login=1", "c299=1"]);

  for (let i = 0; i < MAX_COOKIES; i++) {
    set(jar, `https://site${i}.example/`, "a=1");
    if (i % 1000 === 0) sent(jar);
  }
  deepStrictEqual([sent(jar, "https://site0.example/"), sent(jar, "https://site500.example/")], [undefined, "a=1"]);
  ok(sent(jar).includes("login=1"));
});

Deno.test("a jar shows no value, and refuses a bad option", () => {
  const jar = jarWith(SITE, "a=secret");
  ok(!(Deno.inspect(jar, { showHidden: true, depth: 9 }) + JSON.stringify(jar)).includes("secret"));
  deepStrictEqual([jar.identity, new CookieJar({ identity: "me" }).identity], ["cookies", "me"]);
  throws(() => new CookieJar({ identiy: "me" }), /no option "identiy"/);
  throws(() => new CookieJar({ identity: "" }), /identity/);
  throws(() => new CookieJar({ mayShareWith: true }), /function/);
});
