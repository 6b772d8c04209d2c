/** Reads what the comparison is given: the beliefs of some hosts, with the visits of their latest pass. */
import type { PassStore } from "../frontier/pass_store.ts";
import { causeOf, type ListedUrl, type UrlRecord } from "../frontier/records/url.ts";
import type { TrapCuts } from "../stats.ts";
import type { PageBelief } from "./belief.ts";
import type { History } from "./history.ts";
import type { KnownPage, PageItems } from "./known.ts";
import { PackedList } from "./packed_list.ts";
import { PageBeliefs } from "./page_beliefs.ts";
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

const NO_ITEMS: PageItems = { believed: [], digests: [], filled: {} };
const PAGES_READ_AT_ONCE = 200;

/** What became of a URL that has had no turn. It is absent if the page may still be asked for directly. */
function visitWithoutTurn(record: UrlRecord, whyQueued: Obstacle): Visit | undefined {
  if (record.state === "queued") return { route: {}, outcome: { kind: "unread", ...whyQueued } };
  const cause = causeOf(record);
  if (!cause || cause.reason === "nofollow" || cause.reason === "depth") return undefined;
  return { route: {}, outcome: { kind: "unread", reason: cause.reason, message: cause.rule } };
}

/** Where the pages of one host have their parts. */
interface Parts {
  beliefs: PageBeliefs;
  visits: PackedList<Visit>;
  items: PackedList<PageItems>;
}

/** A page that only points at its parts, so that those of a large host can stay packed. */
class LoadedPage implements KnownPage {
  isLinked = false;
  visitIndex?: number;
  itemsIndex?: number;

  constructor(readonly host: string, readonly key: string, public url: string, readonly parts: Parts) {}

  get belief(): PageBelief | undefined {
    return this.parts.beliefs.get(this.key);
  }

  get visit(): Visit | undefined {
    return this.visitIndex === undefined ? undefined : this.parts.visits.at(this.visitIndex);
  }

  items(): PageItems {
    return this.itemsIndex === undefined ? NO_ITEMS : this.parts.items.at(this.itemsIndex);
  }
}

/** Gives each page its items. */
async function loadItems(history: History, pages: LoadedPage[]): Promise<void> {
  const read = (host: string, id: string | undefined) => id === undefined ? undefined : history.readBelief(host, id);
  const withItems = pages.filter(({ belief, visit }) => belief?.items ?? visit?.reading?.digests);
  for (let start = 0; start < withItems.length; start += PAGES_READ_AT_ONCE) {
    const batch = withItems.slice(start, start + PAGES_READ_AT_ONCE);
    const texts = await Promise.all(batch.map(({ host, belief, visit }) => {
      return Promise.all([read(host, belief?.items), read(host, visit?.reading?.digests)]);
    }));
    for (const [i, [believed = "[]", given = `{"digests":[],"filled":{}}`]] of texts.entries()) {
      batch[i].itemsIndex = batch[i].parts.items.addJson(`{"believed":${believed},${given.slice("{".length)}`);
    }
  }
}

/** `hosts` are in order. `whyQueued` says why a host has URLs left. */
export async function loadPass(
  store: PassStore,
  history: History,
  hosts: string[],
  whyQueued: (host: string) => Obstacle,
): Promise<LoadedPass> {
  const visits = new PackedList<Visit>();
  const items = new PackedList<PageItems>();
  const byHost = new Map<string, { parts: Parts; pages: Map<string, LoadedPage> }>();
  await Promise.all(hosts.map(async (host) => {
    const beliefs = history.ledgers.has(host) ? await history.pagesOf(host) : new PageBeliefs();
    const parts = { beliefs, visits, items };
    const pages = beliefs.values().map(({ key, url = key }) => [key, new LoadedPage(host, key, url, parts)] as const);
    byHost.set(host, { parts, pages: new Map(pages) });
  }));

  const unmet: LoadedPass["unmet"] = [];
  const trapCuts: LoadedPass["trapCuts"] = new Map();
  for await (const { host, key, url, record } of store.urlsOf(hosts)) {
    const { parts, pages } = byHost.get(host)!;
    if (record.pass !== store.host(host).record.pass) {
      unmet.push({ host, key });
      continue;
    }
    countTrapCut(trapCuts, { host, key, url, record });
    if (!pages.has(key) && record.visit === undefined) continue;
    const page = pages.get(key) ?? new LoadedPage(host, key, url, parts);
    pages.set(key, page);
    const visit = record.visit as Visit | undefined ?? visitWithoutTurn(record, whyQueued(host));
    // Most URLs are their own key, and then need no second string.
    page.url = url === key ? page.key : url;
    page.visitIndex = visit && visits.add(visit);
    page.isLinked = !record.isUnlinked;
  }

  const byKey = (first: KnownPage, second: KnownPage): number => first.key < second.key ? -1 : 1;
  const pages = hosts.flatMap((host) => [...byHost.get(host)!.pages.values()].sort(byKey));
  await loadItems(history, pages);
  return { pages, unmet, trapCuts };
}
