/**
 * A pass that visits only some of the known pages. It first reads the sitemaps and any new start URLs; the queue passes
 * over every link to a known page. When nothing else is left, the pages that are most worth a visit are queued.
 */
import { LONGEST_WAIT_DAYS } from "../history/revisit.ts";
import type { Scope } from "../discovery/scope.ts";
import { candidateOf, listKnownPages, MostUrgent, type RankedPage } from "../frontier/known_pages.ts";
import type { Queue } from "../frontier/queue.ts";
import { listUrlRecords, sitemapUrlOf } from "../frontier/records/url.ts";

/** The start URL that would lead to them may not be visited. */
export async function queueKnownSitemaps(queue: Queue): Promise<void> {
  const { state, name } = queue.store;
  for await (const listed of listUrlRecords(state, name)) {
    const url = sitemapUrlOf(listed);
    if (url) await queue.add([{ host: listed.host, url, depth: 0, priority: 0, kind: "sitemap" }]);
  }
}

/** The crawl's bounds may have changed since a page was found. Globs don't apply to start URLs. */
function isInScope(scope: Scope, { url: href, record }: RankedPage): boolean {
  const url = new URL(href);
  return scope.coversWithWww(url) && (record.reachedBy?.kind === "start" || !scope.checkGlobs(url));
}

/** Queues the chosen pages. It can be repeated after a crash, since a page that this pass has met keeps its place. */
export async function queueMostUrgent(queue: Queue, scope: Scope, onNotice: (message: string) => void): Promise<void> {
  const { store } = queue;
  const count = store.crawl.value.revisit!.count;
  const chosen = new MostUrgent(count);
  const hosts = new Set<string>();
  let overdue = 0;
  for await (const page of listKnownPages(store, { nextPass: false })) {
    hosts.add(page.host);
    if (!isInScope(scope, page)) continue;
    chosen.add(page);
    if (page.history && page.urgency.why === "overdue") overdue++;
  }
  const pages = chosen.take();
  const leftWaiting = overdue - pages.filter(({ history, urgency }) => history && urgency.why === "overdue").length;
  if (leftWaiting > 0) {
    onNotice(
      `Warning: ${leftWaiting} pages have waited over ${LONGEST_WAIT_DAYS} days, and are not among the ${count} to revisit`,
    );
  }
  // What isn't visited is not gone, and the totals of such a pass say nothing.
  await Promise.all(hosts.values().map((host) => queue.updateHost(store.host(host), { blind: true, partial: true })));
  await queue.add(pages.map((page) => ({ ...candidateOf(page), isChosen: true })));
  await store.change([], (transaction) => {
    transaction.editCrawl().revisit = { count, isChosen: true };
  });
}
