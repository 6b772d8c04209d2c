/** Deletes the stored texts and items that no page or snapshot names any more. */
import type { PassRef } from "./records/crawl.ts";
import { hasContent, sweepContent } from "./records/content.ts";
import { listSnapshotsByItem } from "./records/snapshot.ts";
import { listUrlRecords } from "./records/url.ts";

/** Call it while no page is under way, since a page's text is stored before the record that names it. */
export async function deleteUnusedContent({ state, name }: PassRef): Promise<void> {
  if (!await hasContent(state, name)) return;
  const startedAt = Date.now();
  const usedIds = new Set<string | undefined>();
  for await (const { record } of listUrlRecords(state, name)) {
    usedIds.add(record.compared);
    usedIds.add(record.before?.compared);
  }
  for await (const snapshots of listSnapshotsByItem(state, name)) {
    for (const { content, contentBefore } of snapshots) {
      usedIds.add(content);
      usedIds.add(contentBefore);
    }
  }
  await sweepContent(state, name, ({ id }, storedAt) => !usedIds.has(id) && storedAt <= startedAt);
}
