import { deepStrictEqual, match, ok, strictEqual } from "node:assert";
import { keyDirectory, readSigningKey } from "../client/mod.ts";
import { run, scratch } from "../tests/helpers.ts";

Deno.test("keygen writes a private key, prints its directory, and never overwrites", async () => {
  using dir = scratch();
  const { code, stdout, stderr } = await run(dir, ["keygen"]);
  strictEqual(code, 0, stderr);
  const text = Deno.readTextFileSync(dir("doorstep-key.json"));
  const key = await readSigningKey(text);
  deepStrictEqual(JSON.parse(stdout), keyDirectory(key));
  match(stderr, /\.well-known\/http-message-signatures-directory/);
  ok(!(stdout + stderr).includes(key.d));
  if (Deno.build.os !== "windows") strictEqual(Deno.statSync(dir("doorstep-key.json")).mode & 0o777, 0o600);

  const again = await run(dir, ["keygen", "doorstep-key.json"]);
  deepStrictEqual([again.code, again.stdout], [1, ""]);
  match(again.stderr, /exists already/);
  strictEqual(Deno.readTextFileSync(dir("doorstep-key.json")), text);
  strictEqual((await run(dir, ["keygen", "one", "two"])).code, 2);
});
