/** The cookie jar of a crawl or of a single fetch, where the options ask for one. */
import { resolve } from "node:path";
import type { CookieStore } from "../mod.ts";

/** The options that switch cookies on. A spider's `login` does so too. */
export interface CookieOptions {
  /** `true` keeps cookies for the run. Or give a `CookieJar` of your own. */
  cookies?: boolean | CookieStore;
  /** A file in curl's and wget's format, or a browser extension's JSON. It is loaded first, and saved at the end. */
  cookieFile?: string;
}

/** A jar, and what to do with it when the run ends. */
export interface OpenCookies {
  jar: CookieStore & { mayShareWith?: (url: URL) => boolean };
  save(): Promise<void>;
}

/**
 * `loginName` names the job, if it logs in. Pages are cached apart for each login and for each cookie file, so that no
 * job is served what another was shown.
 */
export async function openCookies(
  { cookies, cookieFile }: CookieOptions,
  loginName: string | undefined,
): Promise<OpenCookies | undefined> {
  const saveNothing = (): Promise<void> => Promise.resolve();
  if (typeof cookies === "object") {
    if (cookieFile !== undefined) throw new TypeError("Give a jar as cookies, or a cookieFile, but not both");
    return { jar: cookies, save: saveNothing };
  }
  if (!cookies && cookieFile === undefined && loginName === undefined) return undefined;
  const { CookieJar } = await import("../client/cookies/jar.ts");
  const identity = JSON.stringify({ login: loginName, file: cookieFile && resolve(cookieFile) });
  if (cookieFile === undefined) return { jar: new CookieJar({ identity }), save: saveNothing };
  const jar = await CookieJar.load(cookieFile, { identity, create: true });
  return { jar, save: () => jar.save(cookieFile) };
}
