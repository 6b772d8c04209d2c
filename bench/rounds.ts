/** Runs by name. The crawlers take turns in each round, so that a busy spell of the machine slows them all alike. */
import { isPage, OTHER_VERSION, show, THIS_VERSION } from "./bench.ts";
import { measure, median, type Run } from "./runs.ts";
import type { Sites } from "./sites.ts";

export class Rounds {
  readonly #runs = new Map<string, Run[]>();

  add(name: string, run: Run): void {
    this.#runs.set(name, [...this.#runs.get(name) ?? [], run]);
  }

  /** Runs a first pass in `dir`, and then a second, which is added as "NAME again". */
  async addTwoPasses(name: string, sites: Sites, dir: string, command: string[]): Promise<void> {
    this.add(name, await measure(sites, dir, command));
    this.add(`${name} again`, await measure(sites, dir, command));
  }

  median(name: string): Run {
    return median(this.#runs.get(name)!);
  }

  /** Shows the medians. `noteOn` may add to a line. */
  show(noteOn: (run: Run) => string = confirmedPages): void {
    for (const name of this.#runs.keys()) show(name, this.median(name), noteOn(this.median(name)));
    for (const name of this.#runs.keys()) this.#showRatio(name);
  }

  /** For a run of this version that the other version has made too. */
  #showRatio(name: string): void {
    const otherName = name.replace(THIS_VERSION, OTHER_VERSION);
    if (otherName === name || !this.#runs.has(otherName)) return;
    const ours = this.median(name);
    const theirs = this.median(otherName);
    const time = (ours.seconds / theirs.seconds).toFixed(2);
    const cpu = (ours.cpuSeconds / theirs.cpuSeconds).toFixed(2);
    console.log(`  ${name} takes ${time} of the other version's time, and ${cpu} of its CPU`);
  }
}

function confirmedPages({ hits, stateMegabytes }: Run): string {
  const confirmed = hits.filter((hit) => isPage(hit) && hit.status === 304).length;
  return `${confirmed} were 304${stateMegabytes ? `, state ${stateMegabytes.toFixed(1)} MB` : ""}`;
}
