/** Telling the user about start URLs that are skipped. The user asked for those by name, unlike links. */
import type { Skip } from "../../crawl/mod.ts";
import { say } from "../terminal.ts";

/** A long list with one mistake throughout must not flood the terminal. */
const MOST_REPORTED = 20;
const LONGEST_DATA = 200;

function messageOf({ start, url, reason, rule, data }: Skip): string | undefined {
  if (!start || reason === "max-pages") return undefined;
  if (reason !== "duplicate") return `The start URL ${url} is skipped (${reason}): ${rule}`;
  // Its page is read all the same, so only its own columns can be lost.
  if (!data) return undefined;
  const columns = JSON.stringify(data).slice(0, LONGEST_DATA);
  return `Warning: the row ${columns} for ${url} is merged with another, and its columns are not used: ${rule}`;
}

export class StartSkips {
  /** How many start URLs the policy has refused. */
  refused = 0;
  #count = 0;

  /** Takes every skip of the crawl, and reports the ones that would surprise the user. */
  add(skip: Skip): void {
    const message = messageOf(skip);
    if (!message) return;
    if (skip.reason === "policy") this.refused++;
    this.#count++;
    if (this.#count <= MOST_REPORTED) say(message);
    if (this.#count === MOST_REPORTED + 1) {
      say("More start URLs are skipped or merged. See: doorstep log --outcome skipped,refused");
    }
  }
}
