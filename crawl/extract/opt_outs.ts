/** What a page's headers and meta tags say that it may not be used for. The fetcher reads the same in robots.txt. */
import type { Scan } from "../../html/scan.ts";
import { type OptOut, parseRobots, type Purpose } from "../../mod.ts";
import { headerRules, metaRules } from "./nofollow.ts";

export const PURPOSES: Purpose[] = ["search", "ai-input", "ai-train", "tdm"];

/** Training a model is a kind of text and data mining, so a reservation of that covers both. */
export const TDM_PURPOSES: Purpose[] = ["ai-train", "tdm"];

/** The rules of meta robots and X-Robots-Tag that refuse a use. */
const ROBOTS_RULES = new Map<string, Purpose[]>([
  ["noindex", ["search"]],
  ["none", ["search"]],
  ["noai", ["ai-input", "ai-train"]],
]);
const USAGE_HEADERS = ["Content-Signal", "Content-Usage"] as const;
const LONGEST_QUOTE = 200;

function refusing(purposes: Purpose[], rule: string): OptOut[] {
  return purposes.map((purpose) => ({ purpose, rule }));
}

/** Such a header has the value of the line of its name in robots.txt, without a path. */
function refusedByHeader(name: string, value: string): Purpose[] {
  const robots = parseRobots(`User-agent: *\n${name}: / ${value}`, "*");
  return robots.optOuts("/").map(({ purpose }) => purpose);
}

function inUsageHeaders(headers: Headers): OptOut[] {
  return USAGE_HEADERS.flatMap((name) => {
    const value = headers.get(name);
    if (value === null) return [];
    return refusing(refusedByHeader(name, value), `header ${name}: ${value.slice(0, LONGEST_QUOTE)}`);
  });
}

function inRobotsRules(rules: string[], place: string): OptOut[] {
  return rules.flatMap((rule) => refusing(ROBOTS_RULES.get(rule) ?? [], `${place}: ${rule}`));
}

/** TDMRep: a meta tag overrides the header, and any value but 0 and 1 says nothing. */
function inTdmReservation(headers: Headers, meta: Scan["meta"]): OptOut[] {
  const inMeta = meta.filter(([name]) => name === "tdm-reservation").map(([_name, content]) => content.trim());
  if (inMeta.includes("1")) return refusing(TDM_PURPOSES, "meta tdm-reservation: 1");
  if (inMeta.includes("0")) return [];
  // A header that was sent twice arrives joined by a comma.
  const isReserved = headers.get("tdm-reservation")?.split(",").some((value) => value.trim() === "1");
  return isReserved ? refusing(TDM_PURPOSES, "header tdm-reservation: 1") : [];
}

/** `agents` are the product tokens by which the page may address us, in lower case. */
export function optOutsOfPage(headers: Headers, meta: Scan["meta"], agents: string[]): OptOut[] {
  const robotsTag = headers.get("x-robots-tag") ?? "";
  const addressed = [...new Set(agents)].flatMap((agent) => [
    ...inRobotsRules(headerRules(robotsTag, agent), "header X-Robots-Tag"),
    ...inRobotsRules(metaRules(meta, agent), "meta robots"),
  ]);
  return [...inUsageHeaders(headers), ...addressed, ...inTdmReservation(headers, meta)];
}

/** Each purpose that is refused once, in a fixed order. */
export function purposesIn(optOuts: OptOut[]): Purpose[] {
  return PURPOSES.filter((purpose) => optOuts.some((optOut) => optOut.purpose === purpose));
}

export function checkPurpose(purpose: Purpose | undefined): void {
  if (purpose === undefined || PURPOSES.includes(purpose)) return;
  throw new TypeError(`purpose is one of ${PURPOSES.join(", ")}, not ${JSON.stringify(purpose)}`);
}
