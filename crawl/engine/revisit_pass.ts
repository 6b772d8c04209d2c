/**
 * A pass that visits only some of the known pages. It first reads the sitemaps and any new start URLs; the queue passes
 * over every link to a known page. When nothing else is left, the pages that are most worth a visit are queued.
 */
import type { Scope } from "../discovery/scope.ts";
import type { Queue } from "../frontier/queue.ts";
import { isLive, type PageBelief } from "../history/belief.ts";
import type { History } from "../history/history.ts";
import { isMissing } from "../history/visit.ts";
import { candidateOf, listKnownPages, MostUrgent, type RankedPage } from "../history/most_urgent.ts";
import { LONGEST_WAIT_DAYS } from "../history/revisit.ts";

/** Whether the site has said what is at a URL. A sitemap is read in every pass, and a URL that failed is tried again. */
function isSettled(page: PageBelief): boolean {
  if (page.kind === "error") return isLive(page) && isMissing(page.reading?.status);
  return isLive(page) && page.kind !== "sitemap";
}

/** Makes the queue pass over links to the known pages. */
export async function passOverKnownPages(queue: Queue, history: History): Promise<void> {
  const lastVisits = new Map<string, number>();
  for await (const page of history.allPages()) {
    if (isSettled(page)) lastVisits.set(page.key, page.history?.at ?? 0);
  }
  queue.lastVisitOf = (key) => lastVisits.get(key);
}

/** The start URL that would lead to them may not be visited. */
export async function queueKnownSitemaps(queue: Queue, history: History): Promise<void> {
  for (const host of history.ledgers.keys()) {
    for (const { key, url = key, route } of (await history.pagesOf(host)).values()) {
      if (route.kind !== "sitemap") continue;
      await queue.add([{ host, url, depth: route.depth ?? 0, parent: route.from, priority: 0, kind: "sitemap" }]);
    }
  }
}

function isOverdue({ belief, urgency }: RankedPage): boolean {
  return belief.history !== undefined && urgency.why === "overdue";
}

/** Queues the chosen pages. It can be repeated after a crash, since a page that this pass has met keeps its place. */
export async function queueMostUrgent(
  queue: Queue,
  { history, scope }: { history: History; scope: Scope },
  onNotice: (message: string) => void,
): Promise<void> {
  const { store } = queue;
  const count = store.crawl.value.revisit!.count;
  const chosen = new MostUrgent(count);
  let overdue = 0;
  for await (const page of listKnownPages(store, history)) {
    if (!scope.stillCovers(new URL(page.url), page.belief.route)) continue;
    chosen.add(page);
    if (isOverdue(page)) overdue++;
  }
  const pages = chosen.take();
  const leftWaiting = overdue - pages.filter(isOverdue).length;
  if (leftWaiting > 0) {
    onNotice(
      `Warning: ${leftWaiting} pages have waited over ${LONGEST_WAIT_DAYS} days, and are not among the ${count} to revisit`,
    );
  }
  await queue.add(pages.map(({ host, belief }) => ({ ...candidateOf(host, belief), asked: "again" })));
  await store.change([], (transaction) => {
    transaction.editCrawl().revisit = { count, isChosen: true };
  });
}
