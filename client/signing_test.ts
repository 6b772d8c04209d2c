import { deepStrictEqual, match, notStrictEqual, ok, rejects, strictEqual } from "node:assert";
import { Buffer } from "node:buffer";
import { createPublicKey, generateKeyPairSync, verify } from "node:crypto";
import {
  createSigner,
  credentialsOf,
  generateSigningKey,
  keyDirectory,
  readSigningKey,
  signatureHeaders,
} from "./signing.ts";

/** The public test key of RFC 9421, B.1.4. */
const KEY = {
  kty: "OKP",
  crv: "Ed25519",
  x: "JrQLj5P_89iXES9-vFgrIy29clF9CC_oPPsw3c5D0bs",
  d: "n4Ni-HpISpVObnQMW0wOhCKROaIKqKtW_2ZYb2p9KcU",
};
const KEY_ID = "poqkLGiymh_W0uP6PZFw-dvez3QJT5SolqXBCW38r0U";
const KEY_BASE64 = Buffer.concat([
  Buffer.from("302e020100300506032b657004220420", "hex"),
  Buffer.from(KEY.d, "base64url"),
]).toString("base64");
const pem = (label, body = KEY_BASE64) => `-----BEGIN ${label}-----\n${body}\n-----END ${label}-----\n`;

Deno.test("the signature is the draft's known answer", async () => {
  const credentials = await credentialsOf({ key: KEY, signatureAgent: "https://signature-agent.test" });
  const nonce = "e8N7S2MFd/qrd6T2R3tdfAuuANngKI7LFtKYI/vowzk4lAZYadIX6wW25MwG7DCT9RUKAJ0qVkU0mEeLElW1qg==";
  const parameters = { created: 1735689600, expires: 1735693200, nonce };
  deepStrictEqual(await signatureHeaders(credentials, new URL("https://example.com/path"), parameters), {
    "signature-agent": '"https://signature-agent.test"',
    "signature-input": `sig1=("@authority" "signature-agent");created=1735689600;keyid="${KEY_ID}";alg="ed25519";` +
      `expires=1735693200;nonce="${nonce}";tag="web-bot-auth"`,
    "signature": "sig1=:jdq0SqOwHdyHr9+r5jw3iYZH6aNGKijYp/EstF4RQTQdi5N5YYKrD+mCT1HA1nZDsi6nJKuHxUi/5Syp3rLWBA==:",
  });
});

Deno.test("a new key's directory verifies the dictionary form, and a signature with no agent", async () => {
  const key = await generateSigningKey();
  const publicKey = createPublicKey({ key: keyDirectory(key).keys[0], format: "jwk" });
  const request = { url: new URL("http://Example.com:8080/a"), method: "GET" };
  function verifies(headers, ...lines) {
    const parameters = headers["signature-input"].slice("sig1=".length);
    const base = ['"@authority": example.com:8080', ...lines, `"@signature-params": ${parameters}`].join("\n");
    return verify(null, Buffer.from(base), publicKey, Buffer.from(headers.signature.split(":")[1], "base64"));
  }

  const sign = await createSigner({ key, signatureAgent: "https://Bot.example/", form: "dictionary" });
  const start = Math.floor(Date.now() / 1000);
  const headers = await sign(request);
  strictEqual(headers["signature-agent"], 'sig1="https://bot.example"');
  ok(verifies(headers, '"signature-agent";key="sig1": "https://bot.example"'));
  const { created, expires } =
    /created=(?<created>\d+).*expires=(?<expires>\d+)/.exec(headers["signature-input"]).groups;
  ok(created >= start && created <= Date.now() / 1000);
  strictEqual(expires - created, 60);
  notStrictEqual((await sign(request)).signature, headers.signature);

  const withoutAgent = await (await createSigner({ key }))(request);
  ok(verifies(withoutAgent) && !("signature-agent" in withoutAgent));
});

Deno.test("a directory has the public half only", () => {
  deepStrictEqual(keyDirectory(KEY), { keys: [{ kty: "OKP", crv: "Ed25519", x: KEY.x, kid: KEY_ID }] });
});

Deno.test("a key is read from JSON and from PEM, with a BOM and CRLF too", async () => {
  for (const text of [JSON.stringify({ ...KEY, alg: "EdDSA" }, null, 2), pem("PRIVATE KEY")]) {
    deepStrictEqual(await readSigningKey(text), KEY);
    deepStrictEqual(await readSigningKey(`\ufeff${text.replaceAll("\n", "\r\n")}`), KEY);
  }
});

Deno.test("a key of no use is refused with the reason, and is not shown", async () => {
  const pkcs8 = (type, options) =>
    generateKeyPairSync(type, options).privateKey.export({ type: "pkcs8", format: "pem" });
  const cases = {
    [JSON.stringify({ ...KEY, d: undefined })]: /is a public key/,
    [JSON.stringify(keyDirectory(KEY))]: /is a directory/,
    [JSON.stringify({ ...KEY, kty: "RSA" })]: /RSA/,
    [JSON.stringify({ ...KEY, crv: "X25519" })]: /not an Ed25519 key/,
    [JSON.stringify({ ...KEY, d: KEY.d.slice(0, -1) })]: /damaged/,
    [JSON.stringify({ ...KEY, x: (await generateSigningKey()).x })]: /damaged/,
    [`{"d": ${KEY.d}}`]: /damaged/,
    [pem("PUBLIC KEY")]: /is a public key/,
    [pem("RSA PRIVATE KEY")]: /RSA/,
    [pem("ENCRYPTED PRIVATE KEY")]: /encrypted/,
    [pem("OPENSSH PRIVATE KEY")]: /OpenSSH/,
    [pem("PRIVATE KEY", KEY_BASE64.slice(0, -8))]: /damaged/,
    [pkcs8("rsa", { modulusLength: 1024 })]: /RSA/,
    [pkcs8("x25519")]: /not an Ed25519 key/,
    [KEY.d]: /neither/,
    "": /neither/,
  };
  for (const [text, message] of Object.entries(cases)) {
    const error = await readSigningKey(text).catch((error) => error);
    match(error.message, message);
    ok(![KEY.d, KEY_BASE64].some((secret) => Deno.inspect(error).includes(secret.slice(0, 8))));
  }
});

Deno.test("a signer refuses bad options", async () => {
  const agents = ["http://bot.example", "bot.example", "https://bot.example/keys", "https://me:pw@bot.example", ""];
  for (const signatureAgent of agents) await rejects(createSigner({ key: KEY, signatureAgent }), /https origin/);
  await rejects(createSigner({ key: KEY, form: "list" }), /"string" or "dictionary"/);
  await rejects(createSigner({ key: KEY, agent: "https://bot.example" }), /no option "agent"/);
  await rejects(createSigner({ key: JSON.stringify(KEY) }), /readSigningKey/);
});
