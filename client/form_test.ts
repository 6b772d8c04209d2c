import { deepStrictEqual, match, ok, strictEqual, throws } from "node:assert";
import { parseHtml } from "../html/mod.ts";
import { formRequest } from "./form.ts";

const PAGE = "https://example.com/shop/login?next=1";
const decode = (bytes) => new TextDecoder().decode(bytes);

function submit(html, values = {}, { selector = "form", page } = {}) {
  return formRequest(parseHtml(html, { url: `${PAGE}#top` }).querySelector(selector), values, page);
}
const queryOf = (...args) => new URL(submit(...args).url).search.slice(1);
const sent = (fields, values) => queryOf(`<form>${fields}</form>`, values);

Deno.test("a login is sent with its hidden fields, its button, and where it came from", () => {
  const html = `<form method=PoSt action="session#x"><input type=hidden name=csrf value="a+b/c=">
    <input name=user><input type=password name=password><button name=do value=in>Log in</button></form>`;
  const { body, ...request } = submit(html, { user: "Zoë B", password: "p&w~\n" });
  deepStrictEqual(request, {
    url: "https://example.com/shop/session",
    method: "POST",
    headers: { "referer": PAGE, "origin": "https://example.com", "content-type": "application/x-www-form-urlencoded" },
  });
  strictEqual(decode(body), "csrf=a%2Bb%2Fc%3D&user=Zo%C3%AB+B&password=p%26w%7E&do=in");
});

Deno.test("each control sends its default", () => {
  const cases = {
    "<input name=a value='x&#10;y'><input value=nameless><input type=odd name=b>": "a=xy&b=",
    "<textarea name=a>\none\ntwo&#13;</textarea>": "a=one%0D%0Atwo%0D%0A",
    "<input type=checkbox name=a checked><input type=checkbox name=b>": "a=on",
    "<input type=radio name=a value=1 checked><input type=radio name=a value=2 checked>": "a=2",
    "<select name=a><option disabled>0<option> one  two <option>3</select>": "a=one+two",
    "<select name=a><option selected disabled>0<option>1</select><select name=b size=2><option>1</select>": "",
    "<select name=a multiple><option selected>1<option>2<option selected value=3>x</select>": "a=1&a=3",
    "<input name=a disabled><fieldset disabled><legend><input name=b></legend><input name=c></fieldset>": "b=",
    "<datalist><input name=a></datalist><template><input name=b></template><svg><input name=c /></svg>": "",
    "<input type=reset name=a><button type=button name=b></button><input type=submit name=c><button name=d>":
      "c=Submit",
    "<button name=a disabled></button><button name=cancel></button>": "",
    "<input type=image name=go><input type=file name=f value=x>": "go.x=0&go.y=0&f=",
    "<input type=hidden name=_CHARSET_><p dir=RTL><input name=a dirname=a.dir>": "_CHARSET_=UTF-8&a=&a.dir=rtl",
    "<input type=number name=a value=x><input type=email name=b value=' x '><input type=color name=c>":
      "a=&b=x&c=%23000000",
    "<input type=range name=a><input type=range name=b min=0 max=1 step=0.1 value=0.31>": "a=50&b=0.3",
  };
  for (const [fields, query] of Object.entries(cases)) strictEqual(sent(fields), query, fields);
});

Deno.test("values fill texts, check boxes, select options and press buttons", () => {
  const boxes = "<input type=checkbox name=a value=1 checked><input type=checkbox name=a value=2>";
  strictEqual(sent(boxes, { a: 2 }), "a=2");
  strictEqual(sent(boxes, { a: ["2", "1"] }), "a=1&a=2");
  strictEqual(sent(boxes, { a: false }), "");
  const remember = "<input type=hidden name=a value=0><input type=checkbox name=a value=1>";
  deepStrictEqual([true, false, 0].map((a) => sent(remember, { a })), ["a=0&a=1", "a=0", "a=0"]);
  strictEqual(
    sent("<input type=radio name=a value=true checked><input type=radio name=a value=false>", { a: false }),
    "a=false",
  );
  strictEqual(sent("<select name=a multiple><option value=1>One<option>2</select>", { a: ["2", "One"] }), "a=1&a=2");
  strictEqual(sent("<input name=a><input name=a><input type=hidden name=b>", { a: ["x", "y"], b: 0 }), "a=x&a=y&b=0");
  const buttons = "<button name=do value=x></button><button name=do value=y></button><button name=other></button>";
  deepStrictEqual([{ do: "y" }, { other: true }, { do: false }].map((values) => sent(buttons, values)), [
    "do=y",
    "other=",
    "",
  ]);
});

Deno.test("a value that doesn't fit is an error that names the field and shows no value", () => {
  const fields = `<input name=user><input type=hidden name=csrf value=secret><input name=off disabled>
    <select name=size><option>secret1</select><input type=radio name=r value=1><input type=radio name=r value=2>
    <input type=file name=file><input type=number name=count><button name=go></button><button name=stop></button>`;
  const cases = [
    { values: { usr: "secret" }, message: /no field "usr". Its fields are "user", "csrf", "off", "size", "r", "file"/ },
    { values: { user: undefined }, message: /"user" was given undefined/ },
    { values: { user: null }, message: /"user" takes a string/ },
    { values: { user: ["secret", "secret"] }, message: /"user" takes no more than 1/ },
    { values: { off: "secret" }, message: /"off" is disabled/ },
    { values: { size: "secret" }, message: /"size" has no option/ },
    { values: { r: "secret" }, message: /"r" has no choice/ },
    { values: { r: true }, message: /"r" has several choices/ },
    { values: { r: ["1", "2"] }, message: /"r" takes one value/ },
    { values: { file: "secret" }, message: /"file" is for a file/ },
    { values: { count: "secret" }, message: /"count" of type number/ },
    { values: { go: "secret" }, message: /"go" has no button/ },
    { values: { go: true, stop: true }, message: /"stop" is a second button/ },
  ];
  for (const { values, message } of cases) {
    throws(() => sent(fields, values), (error) => message.test(error.message) && !error.message.includes("secret"));
  }
  throws(() => submit("<div>", {}, { selector: "div" }), /not a <div>/);
  throws(() => submit("<form action='javascript:void(0)'>"), /by a script/);
  throws(() => submit("<form action='mailto:a@example.com'>"), /not an http/);
  throws(() => submit("<form method=dialog>"), /dialog/);
});

Deno.test("the URL comes from the action, the base and the button", () => {
  const base = "<base href=/other/>";
  strictEqual(submit(`${base}<form method=post action="">`).url, PAGE);
  strictEqual(
    submit(`${base}<form method=put action="find?old=1"><input name=q>`).url,
    "https://example.com/other/find?q=",
  );
  strictEqual(submit("<form>").url, "https://example.com/shop/login?");
  const button = "<button formaction=/b formmethod=post formenctype=TEXT/PLAIN>";
  const { url, headers, body } = submit(`<form action=/a><input name=q value="a b&c">${button}`);
  deepStrictEqual([url, headers["content-type"], decode(body)], ["https://example.com/b", "text/plain", "q=a b&c\r\n"]);
});

Deno.test("the form attribute says whose a control is", () => {
  const html = `<input name=a form=f><form id=f><input name=b form=g><input name=c><input name=d form=""></form>
    <form id=g></form><input name=e><button form=f name=go></button>`;
  strictEqual(queryOf(html), "a=&c=&go=");
  strictEqual(queryOf(`<p id=f></p>${html}`), "c=");
});

Deno.test("a form that is misnested in a table gets its controls, and no others", () => {
  const cases = {
    "<table><form><input type=hidden name=a><tr><td><input name=b><button></button></form></table><input name=x>":
      "a=&b=",
    "<input name=x><hr><table><form><input name=a><tr><td><input name=b></form></table><input name=y>": "a=&b=",
    "<table><tr><form><td><input name=a></td></form><tr><form><td><input name=x></td></form></table>": "a=",
    "<table><tr><td><form><input name=a><td><input name=b><input type=submit></form></table>": "a=&b=",
    "<table><form><tr><td><input name=a></table><input type=submit name=b value=1></form><input name=x>": "a=&b=1",
    "<table><tr><td><form><input name=a><input type=submit></form><td><input name=x></table>": "a=",
    "<table><tr><td><form><input name=a></form><td><input name=x></table>": "a=",
  };
  for (const [html, query] of Object.entries(cases)) strictEqual(queryOf(html), query, html);
});

Deno.test("the runtime reads a multipart body back", async () => {
  const html = `<form method=post enctype=multipart/form-data><textarea name=a></textarea><input name='b"'>
    <input type=file name=f>`;
  const { headers, body } = submit(html, { a: "é\n--x" });
  strictEqual((await new Response(body, { headers }).formData()).get("a"), "é\r\n--x");
  ok(decode(body).includes('name="b%22"\r\n\r\n\r\n--'));
  match(decode(body), /name="f"; filename=""\r\nContent-Type: application\/octet-stream\r\n\r\n\r\n--.*--\r\n$/);
});

Deno.test("a form is sent in the encoding of its page, or in the one that it asks for", () => {
  const fields = "<input name=a><input type=hidden name=_charset_>";
  const latin = "<meta http-equiv=Content-Type content='text/html; charset=ISO-8859-1'>";
  strictEqual(queryOf(`${latin}<form>${fields}`, { a: "é€表" }), "a=%E9%80%26%2334920%3B&_charset_=windows-1252");
  strictEqual(queryOf(`${latin}<form accept-charset="odd utf-16">${fields}`, { a: "é" }), "a=%C3%A9&_charset_=UTF-8");
  const page = { encoding: "shift_jis" };
  strictEqual(queryOf(`${latin}<form>${fields}`, { a: "表" }, { page }), "a=%95%5C&_charset_=Shift_JIS");
  throws(() => submit(`<form accept-charset=iso-2022-jp>${fields}`, { a: "表" }), /ISO-2022-JP/);
});

Deno.test("Referer and Origin follow the referrer policy", () => {
  function told(html, page) {
    const { referer, origin } = submit(html, {}, { page }).headers;
    return `${referer} ${origin}`;
  }
  const toOther = "<form method=post action=https://other.example/>";
  strictEqual(told("<form>"), `${PAGE} undefined`);
  strictEqual(told(toOther), "https://example.com/ https://example.com");
  strictEqual(told("<form method=post action=http://example.com/>"), "undefined null");
  strictEqual(told("<form method=post rel=noreferrer>"), "undefined null");
  const sameOrigin = { headers: new Headers({ "referrer-policy": "same-origin, odd" }) };
  strictEqual(told(toOther, sameOrigin), "undefined null");
  strictEqual(told(`<meta name=referrer content=unsafe-url>${toOther}`, sameOrigin), `${PAGE} https://example.com`);
});
