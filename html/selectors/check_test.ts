import { ok, throws } from "node:assert";
import { parseHtml } from "../mod.ts";
import { checkSelector } from "./check.ts";

Deno.test("a bad selector's error points at the fault", () => {
  const message = "Bad selector: unknown pseudo-class :frist, at character 6\n  ul li:frist\n       ^";
  throws(() => checkSelector("ul li:frist", { extract: true }), { name: "SyntaxError", message });
  throws(() => parseHtml("").querySelector("ul li:frist"), { name: "SyntaxError", message });
});

Deno.test("each kind of fault is named", () => {
  const problems = {
    "": "expected a selector",
    "a,": "expected a selector",
    "> a": "expected a selector",
    "a)": "unexpected character",
    "a/**/b": "unexpected character",
    "#1": "expected an id",
    "[href=/a]": "a value in quotes",
    "[a=b c]": 'expected "]"',
    "[a='b\nc']": "expected a closing '",
    "svg|a": "namespace prefixes",
    ":is(a, :nope)": "unknown pseudo-class :nope",
    ":constructor": "unknown pseudo-class",
    ":nth-child(x)": "expected a position",
    ":nth-of-type(1 of a)": 'expected ")"',
    "a::href": "unknown pseudo-element",
    "a::attr": "as in ::attr(href)",
    "a::text b": "nothing may follow",
    ":not(a::text)": "can't stand in brackets",
    [":not(".repeat(10_000)]: "more than 500 parts",
    ["a".repeat(100_001)]: "longer than",
  };
  for (const [selector, problem] of Object.entries(problems)) {
    throws(() => checkSelector(selector, { extract: true }), (error) => {
      ok(error instanceof SyntaxError && error.message.includes(problem), error.message);
      return error.message.length < 400;
    });
  }
});

Deno.test("endings are valid only where text is wanted", () => {
  for (const selector of ["a::text", "a::attr(href)", "::url"]) {
    checkSelector(selector, { extract: true });
    throws(() => checkSelector(selector, { extract: false }), /elements are needed here/);
    throws(() => parseHtml("").querySelectorAll(selector), /elements are needed here/);
  }
});
