/** Telling the user about start URLs that are skipped. The user asked for those by name, unlike links. */
import type { Skip } from "../../crawl/mod.ts";
import { say } from "../terminal.ts";

/** A long list with one mistake throughout must not flood the terminal. */
const MOST_REPORTED = 20;

export class StartSkips {
  /** How many start URLs the policy has refused. */
  refused = 0;
  #reported = 0;

  /** Takes every skip of the crawl, and reports the ones that would surprise the user. */
  add({ start, url, reason, rule }: Skip): void {
    if (!start || reason === "max-pages" || reason === "duplicate") return;
    if (reason === "policy") this.refused++;
    if (this.#reported >= MOST_REPORTED) return;
    this.#reported++;
    say(`The start URL ${url} is skipped (${reason}): ${rule}`);
  }
}
