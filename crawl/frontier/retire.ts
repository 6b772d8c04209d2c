/** Forgets that a URL was a page, without reporting it as gone. This is for URLs that only repeated other pages. */
import type { HostBaseline } from "../history/doubt.ts";
import { LONGEST_URL } from "../url_key.ts";
import { bytesForUrl } from "./commit_size.ts";
import type { PassStore } from "./pass_store.ts";
import { PendingChanges } from "./pending_changes.ts";
import { baselineOf, type PageState, wasPage } from "./records/url.ts";

const MOST_RECORD_BYTES = bytesForUrl("x".repeat(LONGEST_URL));

/** Otherwise the next verdict would miss the page, and might doubt the pass. */
function withoutPage(baseline: HostBaseline, page: PageState): HostBaseline {
  const pages = Math.max(0, baseline.pages - 1);
  const items = Math.max(0, baseline.items - (page.items ?? 0));
  return { ...baseline, pages, items, distinctPages: Math.min(baseline.distinctPages, pages) };
}

/** A URL that this pass has skipped keeps the record of that. One that this pass has queued or read is left alone. */
export async function retirePages(store: PassStore, hostName: string, keys: string[]): Promise<void> {
  const host = store.host(hostName);
  const changes = new PendingChanges();
  for (const key of keys) {
    await changes.add(store.change([{ host: hostName, key }], (transaction) => {
      const record = transaction.readUrl(host, key);
      const hostRecord = transaction.editHost(host);
      const wasMet = record?.pass === hostRecord.pass;
      if (!record || wasMet && record.state !== "skipped") return;
      const page = baselineOf(record, hostRecord);
      if (hostRecord.baseline && wasPage(page)) hostRecord.baseline = withoutPage(hostRecord.baseline, page);
      const { pass, state, url, why } = record;
      transaction.setUrl(host, key, wasMet ? { pass, state, url, why } : undefined);
    }, MOST_RECORD_BYTES));
  }
  await changes.finish();
}
