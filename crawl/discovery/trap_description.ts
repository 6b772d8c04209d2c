/** What a crawl's default limits on traps make of a URL, as far as the URL alone can tell. */
import { carriedUrl, nameOf, parametersOf, repeatedName, withParameters } from "./query.ts";
import { allParametersOf, isSessionId } from "./session_ids.ts";
import { addsRepeat, exceededTrapLimit, TRAP_LIMITS, trapCause, type TrapLimits, wrapsTooDeep } from "./traps.ts";

/** `--trap same-pages=N` for the rule `samePages 20`. It is absent if the rule begins with no limit's name. */
export function trapOptionFor(rule: string): string | undefined {
  const [limit] = rule.split(" ");
  if (!Object.hasOwn(TRAP_LIMITS, limit)) return undefined;
  return `--trap ${limit.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`)}=N`;
}

function describe(limit: keyof TrapLimits, effect: string): string {
  return `${trapCause(limit, TRAP_LIMITS).rule}: a crawl ${effect}. ${trapOptionFor(limit)} changes that`;
}

/** A sentence that begins with the limit, or `undefined` if none bears on the URL. */
export function describeTrap(href: string): string | undefined {
  const url = new URL(href);
  const exceeded = exceededTrapLimit(url, undefined, TRAP_LIMITS);
  if (exceeded) return describe(exceeded, "follows no link to this URL");

  const parameters = parametersOf(href);
  const carrier = parameters.find((parameter) => carriedUrl(parameter) !== undefined);
  const wayBack = carrier && URL.parse(carriedUrl(carrier)!, href)?.href;
  if (wayBack && wrapsTooDeep(wayBack, href, TRAP_LIMITS.nestedUrls)) {
    return describe("nestedUrls", `skips it if ${wayBack} was itself linked with a way back`);
  }
  const shorter = withParameters(href, [...new Set(parameters)]);
  if (addsRepeat(shorter, href, TRAP_LIMITS.repeatedParams)) {
    return describe("repeatedParams", `doesn't follow a link to this URL from ${shorter}`);
  }

  const sessionId = allParametersOf(href).find((parameter) => isSessionId(parameter, []));
  if (sessionId) return describe("sessionIdLength", `takes it for the same page whatever its ${nameOf(sessionId)} is`);
  if (carrier) return describe("returnLinks", `skips it if other values of ${nameOf(carrier)} all gave one page`);
  const name = repeatedName(parameters);
  if (name) return describe("sameVariants", `skips it if other URLs that repeat ${name} only copied simpler ones`);
  return undefined;
}
