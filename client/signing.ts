/** Web Bot Auth: signs requests by RFC 9421, so that a site can tell which bot sent them. */
import { Buffer } from "node:buffer";
import { randomBytes } from "node:crypto";
import { importSigningKey, keyIdOf, type SigningKey } from "./signing_key.ts";

export { generateSigningKey, type KeyDirectory, keyDirectory, readSigningKey, type SigningKey } from "./signing_key.ts";

/** Options for {@linkcode createSigner}. */
export interface SignerOptions {
  /** The private key, from {@linkcode readSigningKey} or {@linkcode generateSigningKey}. */
  key: SigningKey;
  /** The https origin that serves the key's directory. Without it, a site must know the key already. */
  signatureAgent?: string | URL;
  /**
   * How `Signature-Agent` is written. The default, `"string"`, is what Cloudflare requires. `"dictionary"` is what the
   * newer drafts ask for.
   */
  form?: "string" | "dictionary";
}

/** Gives the headers that sign one request. It fits the fetcher's option `sign`. */
export type Signer = (request: { url: URL; method: string }) => Promise<Record<string, string>>;

/** What differs from one signature to the next. The times are in whole seconds since 1970. */
export interface SignatureParameters {
  created: number;
  expires: number;
  nonce: string;
}

/** A signer's options, checked and ready for use. */
export interface Credentials {
  privateKey: CryptoKey;
  keyId: string;
  agentOrigin: string | undefined;
  form: "string" | "dictionary";
}

const LABEL = "sig1";
/** A signature covers the host and not the path, so whoever sees one can use it again until it expires. */
const LIFETIME_SECONDS = 60;
const NONCE_BYTES = 64;

function originOf(signatureAgent: string | URL): string {
  const url = URL.parse(signatureAgent);
  // A host may have a quote in it, which would end the header's string.
  const isHttpsOrigin = url?.protocol === "https:" && url.href === `${url.origin}/` && !url.host.includes('"');
  if (!isHttpsOrigin) {
    throw new TypeError("The signature agent must be an https origin with no path, such as https://bot.example");
  }
  return url.origin;
}

export async function credentialsOf(options: SignerOptions): Promise<Credentials> {
  const { key, signatureAgent, form = "string", ...others } = options;
  const [unknown] = Object.keys(others);
  if (unknown !== undefined) throw new TypeError(`createSigner has no option "${unknown}"`);
  if (form !== "string" && form !== "dictionary") throw new TypeError(`A signer's form is "string" or "dictionary"`);
  if (typeof key !== "object") throw new TypeError("createSigner needs a key, as readSigningKey gives it");
  const agentOrigin = signatureAgent === undefined ? undefined : originOf(signatureAgent);
  const privateKey = await importSigningKey(key);
  return { privateKey, keyId: keyIdOf(key), agentOrigin, form };
}

/** RFC 9421, §2.5 and §3.1. */
export async function signatureHeaders(
  { privateKey, keyId, agentOrigin, form }: Credentials,
  url: URL,
  { created, expires, nonce }: SignatureParameters,
): Promise<Record<string, string>> {
  const headers: Record<string, string> = {};
  const components = [{ name: '"@authority"', value: url.host }];
  if (agentOrigin !== undefined) {
    const value = `"${agentOrigin}"`;
    const isDictionary = form === "dictionary";
    headers["signature-agent"] = isDictionary ? `${LABEL}=${value}` : value;
    components.push({ name: isDictionary ? `"signature-agent";key="${LABEL}"` : '"signature-agent"', value });
  }
  const parameters = [
    `(${components.map(({ name }) => name).join(" ")})`,
    `created=${created}`,
    `keyid="${keyId}"`,
    'alg="ed25519"',
    `expires=${expires}`,
    `nonce="${nonce}"`,
    'tag="web-bot-auth"',
  ].join(";");
  const lines = [...components.map(({ name, value }) => `${name}: ${value}`), `"@signature-params": ${parameters}`];
  const signature = await crypto.subtle.sign("Ed25519", privateKey, new TextEncoder().encode(lines.join("\n")));
  headers["signature-input"] = `${LABEL}=${parameters}`;
  headers["signature"] = `${LABEL}=:${Buffer.from(signature).toString("base64")}:`;
  return headers;
}

/** Makes the function for the fetcher's option `sign`. Each signature is good for one host, for a minute. */
export async function createSigner(options: SignerOptions): Promise<Signer> {
  const credentials = await credentialsOf(options);
  return ({ url }) => {
    const created = Math.floor(Date.now() / 1000);
    const nonce = randomBytes(NONCE_BYTES).toString("base64");
    return signatureHeaders(credentials, url, { created, expires: created + LIFETIME_SECONDS, nonce });
  };
}
