/** Reads what the comparison is given: the beliefs of some hosts, with the visits of their latest pass. */
import type { PassStore } from "../frontier/pass_store.ts";
import { causeOf, type ListedUrl, type UrlRecord } from "../frontier/records/url.ts";
import type { TrapCuts } from "../stats.ts";
import type { History } from "./history.ts";
import type { KnownPage, PageItems } from "./known.ts";
import { PackedTexts } from "./packed_texts.ts";
import { countTrapCut } from "./trap_cuts.ts";
import type { Obstacle, Visit } from "./visit.ts";

export interface LoadedPass {
  /** In the order of their hosts and keys. */
  pages: KnownPage[];
  /** The URL records that earlier passes have left. */
  unmet: Pick<ListedUrl, "host" | "key">[];
  /** By host. */
  trapCuts: Map<string, TrapCuts>;
}

const NO_ITEMS: PageItems = { believed: [], marks: [], filled: {} };
const noItems = (): PageItems => NO_ITEMS;
const PAGES_READ_AT_ONCE = 200;

/** What became of a URL that has had no turn. It is absent if the page may still be asked for directly. */
function visitWithoutTurn(record: UrlRecord, whyQueued: Obstacle): Visit | undefined {
  if (record.state === "queued") return { route: {}, outcome: { kind: "unread", ...whyQueued } };
  const cause = causeOf(record);
  if (!cause || cause.reason === "nofollow" || cause.reason === "depth") return undefined;
  return { route: {}, outcome: { kind: "unread", reason: cause.reason, message: cause.rule } };
}

function parsedOnce(read: () => string): () => PageItems {
  const items = JSON.parse(read());
  return () => items;
}

/** Gives each page its `items`. */
async function loadItems(history: History, pages: KnownPage[]): Promise<void> {
  const packed = new PackedTexts();
  const readers = new Map<KnownPage, () => string>();
  const read = (host: string, id: string | undefined) => id === undefined ? undefined : history.readBelief(host, id);
  const withItems = pages.filter(({ belief, visit }) => belief?.items ?? visit?.reading?.marks);
  for (let start = 0; start < withItems.length; start += PAGES_READ_AT_ONCE) {
    const batch = withItems.slice(start, start + PAGES_READ_AT_ONCE);
    const texts = await Promise.all(batch.map(({ host, belief, visit }) => {
      return Promise.all([read(host, belief?.items), read(host, visit?.reading?.marks)]);
    }));
    for (const [i, [believed = "[]", given = `{"marks":[],"filled":{}}`]] of texts.entries()) {
      readers.set(batch[i], packed.add(`{"believed":${believed},${given.slice("{".length)}`));
    }
  }
  for (const [page, reader] of readers) page.items = packed.isSmall ? parsedOnce(reader) : () => JSON.parse(reader());
}

/** `hosts` are in order. `whyQueued` says why a host has URLs left. */
export async function loadPass(
  store: PassStore,
  history: History,
  hosts: string[],
  whyQueued: (host: string) => Obstacle,
): Promise<LoadedPass> {
  const byHost = new Map<string, Map<string, KnownPage>>();
  await Promise.all(hosts.map(async (host) => {
    const pages = new Map<string, KnownPage>();
    byHost.set(host, pages);
    if (!history.ledgers.has(host)) return;
    for (const [key, belief] of await history.pagesOf(host)) {
      pages.set(key, { host, key, url: belief.url ?? key, belief, isLinked: false, items: noItems });
    }
  }));

  const unmet: LoadedPass["unmet"] = [];
  const trapCuts: LoadedPass["trapCuts"] = new Map();
  for (const { host, key, url, record } of await store.urlsOf(hosts)) {
    const pages = byHost.get(host)!;
    if (record.pass !== store.host(host).record.pass) {
      unmet.push({ host, key });
      continue;
    }
    countTrapCut(trapCuts, { host, key, url, record });
    const belief = pages.get(key)?.belief;
    if (!belief && record.visit === undefined) continue;
    const visit = record.visit as Visit | undefined ?? visitWithoutTurn(record, whyQueued(host));
    pages.set(key, { host, key, url, belief, visit, isLinked: !record.isUnlinked, items: noItems });
  }

  const byKey = (first: KnownPage, second: KnownPage): number => first.key < second.key ? -1 : 1;
  const pages = hosts.flatMap((host) => [...byHost.get(host)!.values()].sort(byKey));
  await loadItems(history, pages);
  return { pages, unmet, trapCuts };
}
