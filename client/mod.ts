/**
 * What plugs into the fetcher: a cookie jar for its option `cookies`, and Web Bot Auth for its option `sign`.
 *
 * ```ts
 * import { CookieJar, createSigner, generateSigningKey } from "@doorstep/fetch/client";
 *
 * const cookies = new CookieJar({ identity: "shop-account" });
 * const sign = await createSigner({ key: await generateSigningKey(), signatureAgent: "https://bot.example" });
 * ```
 *
 * @module
 */
export { CookieJar, type CookieJarOptions, type CookieSource, type LoadCookiesOptions } from "./cookies/jar.ts";
export {
  createSigner,
  generateSigningKey,
  type KeyDirectory,
  keyDirectory,
  readSigningKey,
  type Signer,
  type SignerOptions,
  type SigningKey,
} from "./signing.ts";
