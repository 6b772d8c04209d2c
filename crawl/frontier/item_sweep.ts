/** The end of a pass for items that have a key: an item is gone when no page gives it any more. */
import { hasLeftPage, type Sight } from "../history/sight.ts";
import { bytesForUrl } from "./commit_size.ts";
import { PendingChanges } from "./pending_changes.ts";
import type { Queue } from "./queue.ts";
import { listSnapshotsByItem, removalOf, type StoredSnapshot } from "./records/snapshot.ts";
import { wasSeenIn, WITHHELD_HASH } from "./records/url.ts";

/** By host: what its pass could see, or `undefined` if the pass is in doubt. Hosts that are not finished are absent. */
export type Verdicts = Map<string, Sight | undefined>;

/** What the sweep goes by. `keying` names the way in which this run makes keys, if it tracks items at all. */
export interface ItemSweep {
  verdicts: Verdicts;
  keying?: string;
}

/**
 * - `stands`: the page gives the item, or may still do so.
 * - `left`: the page has stopped giving it.
 * - `obsolete`: there is a newer snapshot, or this one comes from a pass that was never judged good.
 * - `pending`: it comes from a pass that is not judged good yet, or notes a removal. It doesn't keep the item alive.
 */
type SnapshotFate = "stands" | "left" | "obsolete" | "pending";

function pageKeyOf({ pageKey, url }: StoredSnapshot): string {
  return pageKey ?? url;
}

async function fateOf(
  queue: Queue,
  { verdicts, keying }: ItemSweep,
  snapshot: StoredSnapshot,
  pagesGivingIt: Set<string>,
): Promise<SnapshotFate> {
  const { pass, goodPass = 0 } = queue.store.host(snapshot.host).record;
  const sight = verdicts.get(snapshot.host);
  if (snapshot.change === "gone") return snapshot.pass === pass ? "pending" : "obsolete";
  if (snapshot.pass === pass) return sight || goodPass === pass ? "stands" : "pending";
  if (snapshot.pass > goodPass) return "obsolete";
  if (!sight) return "stands";
  if (snapshot.keying !== keying || pagesGivingIt.has(pageKeyOf(snapshot))) return "obsolete";
  const record = await queue.lookUp(snapshot.host, pageKeyOf(snapshot));
  // Its page opts out, so the item is forgotten. It is not gone.
  if (record?.hash === WITHHELD_HASH) return "obsolete";
  if (hasLeftPage(sight, snapshot.pass, wasSeenIn(record, pass))) return "left";
  // It is kept for as long as its page is.
  return record ? "stands" : "obsolete";
}

/** Deletes one item's old snapshots, and queues its report if it is gone. */
async function sweepItem(queue: Queue, sweep: ItemSweep, snapshots: StoredSnapshot[]): Promise<void> {
  const { store } = queue;
  const current = snapshots.filter(({ host, pass }) => pass === store.host(host).record.pass);
  const pagesGivingIt = new Set(current.map(pageKeyOf));
  const fates = await Promise.all(snapshots.map((snapshot) => fateOf(queue, sweep, snapshot, pagesGivingIt)));
  const left = snapshots.filter((_, i) => fates[i] === "left");
  const obsolete = snapshots.filter((_, i) => fates[i] === "obsolete");
  // One snapshot is deleted last, in the same commit as the report. So a crash neither loses the report nor repeats it.
  const toReport = fates.includes("stands") ? undefined : left.pop();
  await Promise.all(
    [...obsolete, ...left].map(({ stateKey }) => store.state.commit({ write: [[stateKey, undefined]] })),
  );
  if (!toReport) return;

  const { host, url, keyFields, stateKey } = toReport;
  await store.change([{ host }], (transaction) => {
    const removal = removalOf(toReport, store.host(host).record.pass);
    transaction.setRecord(stateKey, undefined);
    transaction.setRecord(removal.key, removal.value);
    queue.enqueue(transaction, store.host(host), { url, depth: 0, priority: 0, kind: "gone", report: { keyFields } });
  }, bytesForUrl(url) + 6 * JSON.stringify(toReport).length);
}

/** Call it after the hosts' own sweeps, and before their records name this pass as good. */
export async function sweepItems(queue: Queue, sweep: ItemSweep): Promise<void> {
  const changes = new PendingChanges();
  for await (const snapshots of listSnapshotsByItem(queue.store.state, queue.store.name)) {
    await changes.add(sweepItem(queue, sweep, snapshots));
  }
  await changes.finish();
}

/** By host: how many different keys its items have in its current pass. */
export async function countKeys({ store }: Queue): Promise<Map<string, number>> {
  const counts = new Map<string, number>();
  for await (const snapshots of listSnapshotsByItem(store.state, store.name)) {
    const current = snapshots.filter(({ host, pass, change }) =>
      pass === store.host(host).record.pass && change !== "gone"
    );
    for (const host of new Set(current.map(({ host }) => host))) counts.set(host, (counts.get(host) ?? 0) + 1);
  }
  return counts;
}
