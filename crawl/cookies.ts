/** The cookie jar of a crawl or of a single fetch, where the options ask for one. */
import { resolve } from "node:path";
import type { CookieJar } from "../client/cookies/jar.ts";
import type { CookieStore, FetcherOptions } from "../mod.ts";
import { hostGrants } from "./rendering.ts";

/** The options that switch cookies on. A spider's `login` does so too. */
export interface CookieOptions {
  /** `true` keeps cookies for the run. Or give a `CookieJar` of your own. */
  cookies?: boolean | CookieStore;
  /** A file in curl's and wget's format, or a browser extension's JSON. It is loaded first, and saved at the end. */
  cookieFile?: string;
}

type Settings = CookieOptions & Pick<FetcherOptions, "onNotice"> & Parameters<typeof hostGrants>[0];

/** The hosts of a run, among which `Domain=` cookies stay. */
export interface RunHosts {
  /** Whether the run fetches pages from a URL's host. */
  covers(url: URL): boolean;
  /** The hosts that the spider's login has talked to so far, with their ports. */
  loginHosts(): Iterable<string>;
}

/** A jar, and what to do with it when the run ends. */
export interface OpenCookies {
  jar: CookieStore;
  /** Saves the cookie file, and warns if its session has expired. */
  save(): Promise<void>;
}

const MOST_COOKIES_NAMED = 5;

/**
 * Two start URLs may be two sites under a public suffix, so being in one run doesn't make hosts share. But the user has
 * tied to the run a host that the login talks to, or that `allowHosts` or `renderHosts` names.
 */
function sharingRule(settings: Settings, hosts: RunHosts): CookieJar["mayShareWith"] {
  const grantFor = hostGrants(settings);
  function isTiedToRun(url: URL): boolean {
    const isLoginHost = [...hosts.loginHosts()].some((host) => host.replace(/:\d+$/, "") === url.hostname);
    return isLoginHost || grantFor(url) !== undefined;
  }
  return (url, { setBy = url.hostname, isSameSite }) => {
    if (isTiedToRun(url)) return true;
    if (!hosts.covers(url)) return false;
    const setter = new URL(url);
    setter.hostname = setBy;
    return isSameSite || isTiedToRun(setter);
  };
}

function warnOfLostCookies(jar: CookieJar, { cookieFile, onNotice = console.error }: Settings): void {
  const lost = jar.lostCookies();
  if (lost.length === 0) return;
  const names = lost.slice(0, MOST_COOKIES_NAMED).map(({ name, domain }) => `${name} (${domain})`);
  if (lost.length > names.length) names.push(`and ${lost.length - names.length} more`);
  onNotice(
    `Warning: cookies in ${cookieFile} have expired, or the site has ended them: ${names.join(", ")}. ` +
      "The pages may be those that a guest sees. Log in and export the file again, or delete cookies that don't matter.",
  );
}

/**
 * `loginName` names the job, if it logs in. Pages are cached apart for each login and for each cookie file, so that no
 * job is served what another was shown.
 */
export async function openCookies(
  settings: Settings,
  loginName: string | undefined,
  hosts: RunHosts,
): Promise<OpenCookies | undefined> {
  const { cookies, cookieFile } = settings;
  if (!cookies && cookieFile === undefined && loginName === undefined) return undefined;
  const saveNothing = (): Promise<void> => Promise.resolve();
  const mayShareWith = sharingRule(settings, hosts);
  if (typeof cookies === "object") {
    if (cookieFile !== undefined) throw new TypeError("Give a jar as cookies, or a cookieFile, but not both");
    const jar: CookieStore & Partial<Pick<CookieJar, "mayShareWith">> = cookies;
    jar.mayShareWith ??= mayShareWith;
    return { jar, save: saveNothing };
  }
  const { CookieJar } = await import("../client/cookies/jar.ts");
  const identity = JSON.stringify({ login: loginName, file: cookieFile && resolve(cookieFile) });
  if (cookieFile === undefined) return { jar: new CookieJar({ identity, mayShareWith }), save: saveNothing };
  // A job that logs in gets a new session by itself.
  const warnsOfExpiry = loginName === undefined;
  const jar = await CookieJar.load(cookieFile, { identity, mayShareWith, create: true, warnsOfExpiry });
  return {
    jar,
    save(): Promise<void> {
      warnOfLostCookies(jar, settings);
      return jar.save(cookieFile);
    },
  };
}
