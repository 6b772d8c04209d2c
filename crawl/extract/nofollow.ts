/** The two ways in which a whole page gives rules to robots, such as nofollow. `agent` is our product token, in lower case. */
import type { Scan } from "../../html/scan.ts";

/** What stands before a colon is a robot's name, unless it is a rule that takes a value, or the start of a date's time. */
const NOT_A_ROBOT_NAME = /^(unavailable_after|max-)|\s/;

/** The words of a list of rules. In `max-image-preview: none`, "none" is a value and not the rule that forbids all. */
function rulesIn(text: string): string[] {
  return text.toLowerCase().replace(/: ?none/g, "").split(/[\s,;]+/);
}

/** Reads `X-Robots-Tag`. In `noindex, otherbot: nofollow, none`, the rules from the name on are for that robot only. */
export function headerRules(header: string, agent: string): string[] {
  if (header === "") return [];
  const rules: string[] = [];
  let addressedToUs = true;
  for (const part of header.toLowerCase().split(",")) {
    const words = part.split(":", 2).map((word) => word.trim());
    const name = words.length === 2 ? words[0] : "";
    if (NOT_A_ROBOT_NAME.test(name)) continue;
    if (name) addressedToUs = name === agent || name === "*";
    if (addressedToUs) rules.push(...words.at(-1)!.match(/[\w-]+/g) ?? []);
  }
  return rules;
}

/** Reads `<meta name="robots">`, and the meta tag that has our own name. */
export function metaRules(meta: Scan["meta"], agent: string): string[] {
  return meta.filter(([name]) => name === "robots" || name === agent).flatMap(([_name, content]) => rulesIn(content));
}

function forbidsFollowing(rules: string[]): boolean {
  return rules.includes("nofollow") || rules.includes("none");
}

export function headerForbidsFollowing(header: string, agent: string): boolean {
  return forbidsFollowing(headerRules(header, agent));
}

export function metaForbidsFollowing(meta: Scan["meta"], agent: string): boolean {
  return forbidsFollowing(metaRules(meta, agent));
}
