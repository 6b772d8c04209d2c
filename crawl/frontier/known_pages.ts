/** The pages that a crawl knows from earlier passes, as requests that can be made again without following links to them. */
import { byUrgency, type Urgency, urgencyOf, type VisitHistory } from "../history/revisit.ts";
import type { PassStore } from "./pass_store.ts";
import type { Candidate } from "./queue.ts";
import { baselineOf, type ListedUrl, listUrlRecords, wasPage } from "./records/url.ts";

/** A known page, and how much a visit to it is worth. */
export interface RankedPage extends ListedUrl {
  history?: VisitHistory;
  urgency: Urgency;
}

/** The request that gave the page. */
export function candidateOf({ host, key, url, record }: ListedUrl): Candidate {
  const { depth = 0, ...request } = record.reachedBy ?? {};
  return { ...request, host, url, key, depth, priority: 0 };
}

/** The pages that the last good pass had, each with its urgency. `nextPass`: as the pass after the latest would see them. */
export async function* listKnownPages(
  store: PassStore,
  { nextPass }: { nextPass: boolean },
): AsyncGenerator<RankedPage> {
  const now = Date.now();
  for await (const listed of listUrlRecords(store.state, store.name)) {
    const { pass, goodPass } = store.host(listed.host).record;
    const baseline = baselineOf(listed.record, { pass: nextPass ? pass + 1 : pass, goodPass });
    if (!wasPage(baseline)) continue;
    const { history } = baseline;
    yield { ...listed, history, urgency: urgencyOf(history, listed.record.lastModified, now) };
  }
}

/** Keeps the most urgent of the pages that it is given, in memory that depends only on how many are wanted. */
export class MostUrgent {
  readonly #pages: RankedPage[] = [];

  constructor(readonly count: number) {}

  add(page: RankedPage): void {
    this.#pages.push(page);
    if (this.#pages.length >= 2 * this.count + 1000) this.take();
  }

  /** The most urgent first. */
  take(): RankedPage[] {
    this.#pages.sort((first, second) => byUrgency(first.urgency, second.urgency));
    this.#pages.length = Math.min(this.#pages.length, this.count);
    return this.#pages;
  }
}
