/** What a crawl's last pass added, changed and lost. */
import { State } from "../../mod.ts";
import type { Item } from "../extract/page.ts";
import { keyOf } from "../extract/pipeline.ts";
import { readPass } from "../frontier/pass.ts";
import type { PassStore } from "../frontier/pass_store.ts";
import { readContent } from "../frontier/records/content.ts";
import { listSnapshotsByItem, type Snapshot } from "../frontier/records/snapshot.ts";
import { listUrlRecords, type PageState, wasGiven, wasPage, WITHHELD_HASH } from "../frontier/records/url.ts";
import { contentDiffers } from "./changed.ts";
import { unifiedDiff } from "./diff.ts";

/** One page or item that differs from the good pass before. */
export interface Change {
  /** The item's key where items are compared, and else the page's URL. */
  key: string;
  /** What became of it. */
  change: "added" | "changed" | "gone";
  /** For an item: all its fields, before and after. `null` on the side where there is no such item. */
  before?: Item | null;
  /** See `before`. */
  after?: Item | null;
  /** For an item: the page that gives it, or last gave it. */
  url?: string;
  /** Where text is compared: a unified diff. */
  diff?: string;
  /** Set if something can't be shown, because it was never stored or is past its retention. */
  notKept?: true;
}

/** How many changes of each kind. */
export type ChangeCounts = Record<Change["change"], number>;

/** A change, with its texts named by their ids. */
interface StoredChange extends Pick<Change, "key" | "change" | "url"> {
  host: string;
  beforeId?: string;
  afterId?: string;
}

/** What a pass has written counts only once that pass is judged good. */
function isBelieved(store: PassStore, host: string, pass: number): boolean {
  const record = store.hosts.get(host)?.record;
  return record?.pass === pass && record.goodPass === pass;
}

/** What became of a page, if anything did. */
export function changeOfPage(before: PageState, now: PageState): Change["change"] | undefined {
  if (now.hash === WITHHELD_HASH) return undefined;
  if (!wasGiven(before)) return wasPage(now) ? "added" : undefined;
  if (!wasPage(now)) return "gone";
  return contentDiffers(before, now) ? "changed" : undefined;
}

async function* pageChanges(store: PassStore): AsyncGenerator<StoredChange> {
  for await (const { host, url, record } of listUrlRecords(store.state, store.name)) {
    const { before, pass, compared } = record;
    const change = before && isBelieved(store, host, pass) ? changeOfPage(before, record) : undefined;
    if (change) yield { key: url, change, host, beforeId: before!.compared, afterId: compared };
  }
}

function keyText({ keyFields }: Snapshot): string {
  return keyOf(keyFields, Object.keys(keyFields)) ?? "";
}

async function* itemChanges(store: PassStore): AsyncGenerator<StoredChange> {
  for await (const snapshots of listSnapshotsByItem(store.state, store.name)) {
    // Several pages may give the item, and it is reported once.
    const snapshot = snapshots.find(({ change, host, pass }) => change && isBelieved(store, host, pass));
    if (!snapshot) continue;
    const { change, host, url, contentBefore, content } = snapshot;
    yield { key: keyText(snapshot), change: change!, host, url, beforeId: contentBefore, afterId: content };
  }
}

function storedChanges(store: PassStore): AsyncGenerator<StoredChange> {
  return store.crawl.value.compare === "items" ? itemChanges(store) : pageChanges(store);
}

export async function countChanges(store: PassStore): Promise<ChangeCounts> {
  const counts = { added: 0, changed: 0, gone: 0 };
  for await (const { change } of storedChanges(store)) counts[change]++;
  return counts;
}

async function describe(
  store: PassStore,
  { key, change, host, url, beforeId, afterId }: StoredChange,
): Promise<Change> {
  const { compare = "bytes" } = store.crawl.value;
  // A file that is no text is compared by its bytes.
  const hasNoText = compare === "text" && beforeId === undefined && afterId === undefined;
  if (compare === "bytes" || hasNoText) return { key, change };
  const read = (id: string | undefined) =>
    id === undefined ? undefined : readContent(store.state, store.name, { host, id });
  const before = change === "added" ? null : await read(beforeId);
  const after = change === "gone" ? null : await read(afterId);
  const isKept = before !== undefined && after !== undefined;
  if (compare === "text") {
    return isKept ? { key, change, diff: unifiedDiff(before ?? "", after ?? "", key) } : { key, change, notKept: true };
  }
  const itemChange = { key, change, before: JSON.parse(before ?? "null"), after: JSON.parse(after ?? "null"), url };
  return isKept ? itemChange : { ...itemChange, notKept: true };
}

/**
 * What the last pass of the named crawl added, changed and lost, by what that pass compared: items, text or bytes. Hosts
 * that are unfinished or in doubt give nothing; `listCrawls` says which those are. It changes nothing.
 */
export async function* listChanges(state: State | Deno.Kv | string, name: string): AsyncGenerator<Change> {
  await using opened = await State.use(state);
  const store = await readPass(opened.state, name);
  if (!store) throw new Error(`There is no crawl named ${name}`);
  for await (const change of storedChanges(store)) yield await describe(store, change);
}
