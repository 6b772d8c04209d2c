/** The flags of the commands that fetch, and the fetcher's options that they stand for. */
import type { CookieOptions } from "../crawl/cookies.ts";
import { PURPOSES } from "../crawl/extract/opt_outs.ts";
import type { PurposeOptions } from "../crawl/extract/screen.ts";
import type { RenderOptions } from "../crawl/rendering.ts";
import type { FetcherOptions, FetchOptions } from "../mod.ts";
import { type Args, asUsage, UsageError } from "./args.ts";
import { withFileErrors } from "./files.ts";
import type { Flag } from "./flags.ts";
import { RENDER_FLAGS, renderOptions } from "./rendering.ts";

/** The flags that bear on whether and when a URL may be fetched. */
export const GATE_FLAGS: Flag[] = [
  "user-agent",
  "interval",
  "server-interval",
  "max-wait",
  "timeout",
  "ignore-robots",
  "state",
  "policy",
  "use",
  "purpose",
];

/** The flags of a command that fetches pages. */
export const FETCH_FLAGS: Flag[] = [
  ...GATE_FLAGS,
  "jitter",
  "max-attempts",
  "max-bytes",
  "max-redirects",
  "header",
  "cache",
  "lease",
  "default-encoding",
  "cookies",
  "cookie-file",
  "sign-key",
  "signature-agent",
  ...RENDER_FLAGS,
];

const CACHE_MODES = ["default", "no-cache", "reload", "no-store", "force-cache", "only-if-cached"] as const;
const HEADER_LINE = /^\s*(?<name>[\w-]+)\s*:(?<value>[ -~]*)$/;

export function purposeOf(args: Args): PurposeOptions["purpose"] {
  return args.choices("purpose", PURPOSES)?.at(-1);
}

function headersOf(args: Args): Headers | undefined {
  const lines = args.list("header");
  if (!lines) return undefined;
  const headers = new Headers();
  for (const line of lines) {
    const header = HEADER_LINE.exec(line)?.groups;
    if (!header) throw new UsageError("--header takes 'Name: value', in ASCII");
    if (header.name.toLowerCase() === "user-agent") throw new UsageError("Give the User-Agent with --user-agent");
    asUsage(() => headers.append(header.name, header.value));
  }
  return headers;
}

function encodingOf(args: Args): string | undefined {
  const label = args.text("default-encoding");
  if (label === undefined) return undefined;
  try {
    return new TextDecoder(label).encoding;
  } catch {
    throw new UsageError(`--default-encoding takes the name of an encoding, such as windows-1252, not "${label}"`);
  }
}

async function signerOf(args: Args): Promise<FetcherOptions["sign"]> {
  const path = args.text("sign-key");
  const signatureAgent = args.text("signature-agent");
  if (path === undefined) {
    if (signatureAgent !== undefined) throw new UsageError("--signature-agent goes with --sign-key");
    return undefined;
  }
  const { createSigner, readSigningKey } = await import("../client/signing.ts");
  const text = await withFileErrors(path, Deno.readTextFile(path));
  const key = await readSigningKey(text).catch((error) => {
    throw new Error(`${path}: ${error.message}`);
  });
  return await createSigner({ key, signatureAgent }).catch((error) => {
    throw new UsageError(error.message);
  });
}

/** The options that the flags for fetching give. */
export type FetchFlags =
  & Omit<FetcherOptions, "userAgent" | "cookies">
  & CookieOptions
  & RenderOptions
  & PurposeOptions
  & Pick<FetchOptions, "cache" | "headers">;

/** The options of the fetcher, and of each of its calls, that flags give. The User-Agent comes from the gate. */
export async function fetchOptions(args: Args): Promise<FetchFlags> {
  return {
    headers: headersOf(args),
    intervalMs: args.secondsAsMs("interval"),
    serverIntervalMs: args.secondsAsMs("server-interval"),
    jitter: args.number("jitter"),
    perHost: args.count("per-host"),
    concurrency: args.count("concurrency"),
    respectRobots: args.has("ignore-robots") ? false : undefined,
    maxAttempts: args.count("max-attempts"),
    maxWaitMs: args.secondsAsMs("max-wait"),
    timeoutMs: args.secondsAsMs("timeout", { least: 0.001 }),
    maxBytes: args.size("max-bytes"),
    maxRedirects: args.count("max-redirects", { least: 0 }),
    leaseMs: args.secondsAsMs("lease", { least: 0.1 }),
    cache: args.choices("cache", CACHE_MODES)?.at(-1),
    defaultEncoding: encodingOf(args),
    cookies: args.switch("cookies"),
    cookieFile: args.text("cookie-file"),
    sign: await signerOf(args),
    ...renderOptions(args),
    purpose: purposeOf(args),
  };
}
