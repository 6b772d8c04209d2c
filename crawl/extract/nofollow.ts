/** The two ways in which a whole page asks robots not to follow its links. `agent` is our product token, in lower case. */
import type { Scan } from "../../html/scan.ts";

/** What stands before a colon is a robot's name, unless it is a rule that takes a value, or the start of a date's time. */
const NOT_A_ROBOT_NAME = /^(unavailable_after|max-)|\s/;

/** The name by which a page may address us. In `Mozilla/5.0 (compatible; PriceBot/1.0)` it is the second product. */
export function productToken(userAgent: string): string {
  const match = /\bcompatible; ?([\w.-]+)/i.exec(userAgent) ?? /^\s*([\w.-]*)/.exec(userAgent)!;
  return match[1].toLowerCase();
}

/** Reads `X-Robots-Tag`. In `noindex, otherbot: nofollow, none`, the rules from the name on are for that robot only. */
export function headerForbidsFollowing(header: string, agent: string): boolean {
  let addressedToUs = true;
  for (const part of header.toLowerCase().split(",")) {
    const words = part.split(":", 2).map((word) => word.trim());
    const name = words.length === 2 ? words[0] : "";
    const rule = words.at(-1)!;
    if (NOT_A_ROBOT_NAME.test(name)) continue;
    if (name) addressedToUs = name === agent;
    if (addressedToUs && /\b(nofollow|^none)\b/.test(rule)) return true;
  }
  return false;
}

/** Reads `<meta name="robots">`, and the meta tag that has our own name. */
export function metaForbidsFollowing(meta: Scan["meta"], agent: string): boolean {
  return meta.some(([name, content]) => {
    if (name !== "robots" && name !== agent) return false;
    // In `max-image-preview: none`, "none" is a value and not the rule that forbids everything.
    const rules = content.replace(/: ?none/gi, "");
    return /(^|[\s,;])(nofollow|none)($|[\s,;])/i.test(rules);
  });
}
