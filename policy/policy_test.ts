import { deepStrictEqual, notStrictEqual, strictEqual, throws } from "node:assert";
import { ROOT } from "../tests/helpers.ts";
import { draftPolicy, parsePolicy, policySchema } from "./mod.ts";

const defaults = { user_agent: "PriceBot/1.0", max_rps: 0.5 };

Deno.test("a name covers its host alone, and the nearest wildcard covers subdomains", () => {
  const domains = {
    "Shop.Example.com": { max_rps: 2 },
    "*.partner.example": {},
    "*.eu.partner.example": {},
    "bücher.example": {},
  };
  const policy = parsePolicy({ defaults, domains });
  const entries = {
    "shop.example.com": "shop.example.com",
    "SHOP.example.com.": "shop.example.com",
    "a.shop.example.com": undefined,
    "a.b.partner.example": "*.partner.example",
    "a.eu.partner.example": "*.eu.partner.example",
    "partner.example": undefined,
    "evilpartner.example": undefined,
    "xn--bcher-kva.example": "xn--bcher-kva.example",
    "constructor": undefined,
  };
  for (const [host, domain] of Object.entries(entries)) strictEqual(policy.rulesFor(host)?.domain, domain, host);
  deepStrictEqual([policy.rulesFor("shop.example.com").max_rps, policy.rulesFor("a.partner.example").max_rps], [
    2,
    0.5,
  ]);
});

Deno.test("a mistake is named with its place and the likely fix", () => {
  const domain = (rules) => ({ defaults, domains: { "a.test": rules } });
  const cases = [
    [domain({ max_rsp: 1 }), /domains\["a.test"\]: "max_rsp" is not a known key. Did you mean "max_rps"/],
    [domain({ respectRobots: false }), /Did you mean "respect_robots"/],
    [domain({ max_rps: "0.5" }), /\.max_rps: it must be a number .*, not "0.5"/],
    [domain({ max_rps: 0 }), /above 0/],
    [domain({ max_pages_per_day: 1.5 }), /whole number/],
    [domain({ allowed_use: "metrics" }), /a list of names/],
    [domain({ respect_robots: null }), /true or false/],
    [domain({ api_key_env: "sk-secret" }), /not the key itself$/],
    [{ defaults: { ...defaults, api_key_env: "K" } }, /move it to the domain/],
    [{ defaults, domain: {} }, /Did you mean "domains"/],
    [{ defaults: {} }, /defaults.user_agent is missing/],
    [{ defaults, domains: { "https://a.test:8080/x": {} } }, /such as "a.test"/],
    [{ defaults, domains: { "a.test": {}, "A.test": {} } }, /listed twice/],
    ['{"defaults": {"user_agent": "A",\n"max_rps": 1, "max_rps": 9}}', /line 2: "max_rps" appears twice/],
    ['{"defaults": {},}', /is not JSON: .*no comma after/],
    ["\ufffd\ufffd{\0", /UTF-16/],
    ["[]", /must be an object/],
  ];
  for (const [source, message] of cases) throws(() => parsePolicy(source), { message });
});

Deno.test("the version follows the content, not the way that it was saved", () => {
  const text = JSON.stringify({ defaults }, null, 2);
  const { version } = parsePolicy(text, "p.json");
  strictEqual(parsePolicy(`\ufeff${text.replaceAll("\n", "\r\n\t")}`, "p.json").version, version);
  strictEqual(parsePolicy({ defaults: { max_rps: 0.5, ...defaults } }, "p.json").version, version);
  notStrictEqual(parsePolicy(text.replace("0.5", "0.4"), "p.json").version, version);
});

Deno.test("a draft lists each host once, and the published schema is the current one", () => {
  deepStrictEqual(
    Object.keys(draftPolicy(["http://B.test:81/", "https://a.test/", "http://b.test/x"], "A/1").domains),
    ["a.test", "b.test"],
  );
  deepStrictEqual(JSON.parse(Deno.readTextFileSync(`${ROOT}docs/policy.schema.json`)), policySchema());
});
