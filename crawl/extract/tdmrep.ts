/** `/.well-known/tdmrep.json`, in which a site reserves the right to mine its paths (the W3C group's TDMRep). */
import { firstMatchingPattern } from "../../mod.ts";
import { isItem } from "./pipeline.ts";

/** Gives the rule by which a URL is reserved, if it is. */
export type Reservations = (url: URL) => string | undefined;

export const TDMREP_PATH = "/.well-known/tdmrep.json";
const LONGEST_QUOTE = 200;
const NO_RESERVATIONS: Reservations = () => undefined;

function parseList(text: string): unknown[] {
  try {
    return [JSON.parse(text)].flat();
  } catch {
    // Many sites answer any path with a web page.
    return [];
  }
}

/** The first location that matches decides, and not the longest as in robots.txt. */
export function parseTdmRep(text: string): Reservations {
  const rules = parseList(text).filter(isItem).filter(({ location }) => typeof location === "string" && location);
  if (rules.length === 0) return NO_RESERVATIONS;
  const locations = rules.map(({ location }) => location as string);
  const indexOfRule = firstMatchingPattern(locations);
  return (url) => {
    const index = indexOfRule(url);
    const value = rules[index]?.["tdm-reservation"];
    if (value !== 1 && value !== "1") return undefined;
    return `tdmrep.json: tdm-reservation 1 for ${locations[index].slice(0, LONGEST_QUOTE)}`;
  };
}
