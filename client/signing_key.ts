/** The Ed25519 keys of Web Bot Auth. No error here shows a key, or passes on a message of the runtime that might. */
import { Buffer } from "node:buffer";
import { hash } from "node:crypto";

/** A private Ed25519 key, as a JSON Web Key (RFC 8037). */
export interface SigningKey {
  /** The family of the key. */
  kty: "OKP";
  /** The curve. */
  crv: "Ed25519";
  /** The public half, in base64url. */
  x: string;
  /** The secret half, in base64url. */
  d: string;
}

/** What a bot serves at `/.well-known/http-message-signatures-directory`. */
export interface KeyDirectory {
  /** The public keys. `kid` is the `keyid` that signatures name. */
  keys: { kty: "OKP"; crv: "Ed25519"; x: string; kid: string }[];
}

const ALGORITHM = "Ed25519";
const BASE64URL_OF_32_BYTES = /^[\w-]{43}$/;
const PEM_LABEL = /-----BEGIN ([A-Z\d ]+)-----/;
const PKCS8_PEM = /-----BEGIN PRIVATE KEY-----([^-]*)-----END PRIVATE KEY-----/;
/** How PKCS#8 names RSA: the object identifier 1.2.840.113549.1.1.1. */
const RSA_IDENTIFIER = Buffer.from("06092a864886f70d010101", "hex");

const PROBLEMS = {
  public: "is a public key. Signing needs the private key",
  rsa: "is an RSA key. Web Bot Auth needs an Ed25519 key, which `doorstep keygen` makes",
  otherKind: "is not an Ed25519 key. `doorstep keygen` makes one",
  encrypted: "is encrypted. Decrypt it with `openssl pkey -in FILE -out NEW-FILE`",
  openSsh: "is in OpenSSH's format. Make one with `doorstep keygen` or `openssl genpkey -algorithm ed25519`",
  damaged: "is damaged or incomplete",
  unknown: "is neither a JSON Web Key nor a private key in PEM",
};

function keyError(problem: keyof typeof PROBLEMS): Error {
  return new Error(`The signing key ${PROBLEMS[problem]}`);
}

/** Checks that a value has the shape of a private key, and leaves out its other fields. */
function toSigningKey(value: unknown): SigningKey {
  if (typeof value !== "object" || value === null) throw keyError("unknown");
  const { kty, crv, x, d, keys } = value as Record<string, unknown>;
  if (Array.isArray(keys)) {
    throw new Error("The signing key is a directory of keys. Signing needs one private key");
  }
  if (kty === undefined) throw keyError("unknown");
  if (kty === "RSA") throw keyError("rsa");
  if (kty !== "OKP" || crv !== ALGORITHM) throw keyError("otherKind");
  if (d === undefined) throw keyError("public");
  if (typeof x !== "string" || !BASE64URL_OF_32_BYTES.test(x)) throw keyError("damaged");
  if (typeof d !== "string" || !BASE64URL_OF_32_BYTES.test(d)) throw keyError("damaged");
  return { kty, crv, x, d };
}

async function exportKey(privateKey: CryptoKey): Promise<SigningKey> {
  return toSigningKey(await crypto.subtle.exportKey("jwk", privateKey));
}

/** Makes a new private key. Keep it as JSON, in a file that only you can read. */
export async function generateSigningKey(): Promise<SigningKey> {
  const { privateKey } = await crypto.subtle.generateKey(ALGORITHM, true, ["sign", "verify"]) as CryptoKeyPair;
  return await exportKey(privateKey);
}

/** The key's thumbprint (RFC 7638), for which the fields must be in this order. */
export function keyIdOf({ crv, kty, x }: SigningKey): string {
  return hash("sha256", JSON.stringify({ crv, kty, x }), "base64url");
}

/** The public directory of a key, with which sites check its signatures. It holds nothing secret. */
export function keyDirectory(key: SigningKey): KeyDirectory {
  const { kty, crv, x } = toSigningKey(key);
  return { keys: [{ kty, crv, x, kid: keyIdOf(key) }] };
}

/** Makes a key ready for signing. It refuses one whose halves don't match, since no site could verify its signatures. */
export async function importSigningKey(key: SigningKey): Promise<CryptoKey> {
  const { d, ...publicHalf } = toSigningKey(key);
  try {
    const privateKey = await crypto.subtle.importKey("jwk", { ...publicHalf, d }, ALGORITHM, false, ["sign"]);
    const publicKey = await crypto.subtle.importKey("jwk", publicHalf, ALGORITHM, false, ["verify"]);
    const message = new Uint8Array(1);
    const signature = await crypto.subtle.sign(ALGORITHM, privateKey, message);
    if (await crypto.subtle.verify(ALGORITHM, publicKey, signature, message)) return privateKey;
  } catch {
    throw keyError("damaged");
  }
  throw new Error("The signing key is damaged: its public half, x, doesn't belong to its secret half, d");
}

function readJwk(text: string): SigningKey {
  let value: unknown;
  try {
    value = JSON.parse(text);
  } catch {
    throw keyError("damaged");
  }
  return toSigningKey(value);
}

/** Why a text without a PKCS#8 block is of no use. */
function pemProblem(text: string): keyof typeof PROBLEMS {
  const label = PEM_LABEL.exec(text)?.[1];
  if (label === undefined) return "unknown";
  if (label.startsWith("RSA")) return "rsa";
  if (label.startsWith("ENCRYPTED")) return "encrypted";
  if (label.startsWith("OPENSSH")) return "openSsh";
  if (label === "PUBLIC KEY" || label === "CERTIFICATE") return "public";
  if (label === "PRIVATE KEY") return "damaged";
  return "otherKind";
}

async function readPem(text: string): Promise<SigningKey> {
  const base64 = PKCS8_PEM.exec(text)?.[1];
  if (base64 === undefined) throw keyError(pemProblem(text));
  const der = Buffer.from(base64, "base64");
  if (der.includes(RSA_IDENTIFIER)) throw keyError("rsa");
  try {
    return await exportKey(await crypto.subtle.importKey("pkcs8", der, ALGORITHM, true, ["sign"]));
  } catch {
    throw new Error("The signing key is damaged, or is not an Ed25519 key");
  }
}

/** Reads the text of a key file: the JSON of `doorstep keygen`, or the PEM of `openssl genpkey -algorithm ed25519`. */
export async function readSigningKey(text: string): Promise<SigningKey> {
  if (typeof text !== "string") throw new TypeError("readSigningKey takes the text of a key file");
  // This also removes a byte order mark.
  const trimmed = text.trim();
  const key = trimmed.startsWith("{") ? readJwk(trimmed) : await readPem(trimmed);
  await importSigningKey(key);
  return key;
}
