/** Runs by name. The crawlers take turns in each round, so that a busy spell of the machine slows them all alike. */
import { isPage, show } from "./bench.ts";
import { median, type Run } from "./runs.ts";

export class Rounds {
  readonly #runs = new Map<string, Run[]>();

  add(name: string, run: Run): void {
    this.#runs.set(name, [...this.#runs.get(name) ?? [], run]);
  }

  median(name: string): Run {
    return median(this.#runs.get(name)!);
  }

  /** Shows the medians. `noteOn` may add to a line. */
  show(noteOn: (run: Run) => string = confirmedPages): void {
    for (const name of this.#runs.keys()) show(name, this.median(name), noteOn(this.median(name)));
  }
}

function confirmedPages({ hits, stateMegabytes }: Run): string {
  const confirmed = hits.filter((hit) => isPage(hit) && hit.status === 304).length;
  return `${confirmed} were 304${stateMegabytes ? `, state ${stateMegabytes.toFixed(1)} MB` : ""}`;
}
