/** What a crawl believes about its pages and items. Only the comparison at the end of a pass changes a belief. */
import type { ItemDigest } from "./digests.ts";
import type { VisitHistory } from "./revisit.ts";
import type { StaleReason } from "../skip.ts";
import type { Reading, Route, Stamp } from "./visit.ts";

/** Whether a page or an item is current, stale or gone, and since when. With no field set, it is current. */
export interface Standing {
  goneAt?: number;
  staleReason?: StaleReason;
  /** When a pass first found it unlisted, and when one first found a notice in its place. */
  unlistedSince?: number;
  noticeSince?: number;
  /** The pass since which it counts towards a doubt. */
  troubledSince?: number;
  /** The user has accepted that it can't be read. */
  isAccepted?: true;
  /** The pass that found it removed together with too many others. */
  waitsSince?: number;
}

/** Names the stored values of an item: its page's payload, and its place there. */
export interface ValuesRef {
  payload?: string;
  index?: number;
}

/** What `changes` shows of a page or an item. Old news is left in place, so that a quiet night need write nothing. */
export interface News {
  /** The crawl's pass that found it. */
  pass: number;
  change?: "added" | "changed" | "gone";
  /** Whether it has become unlisted. */
  unlisted?: true;
  /** The values before the change. For a page, `payload` is its stored text. */
  before?: ValuesRef;
}

interface Belief extends Standing {
  news?: News;
  /** The time of the last comparison that had a row about it for `changedOnly`. */
  reportedAt?: number;
}

export interface PageBelief extends Belief {
  key: string;
  /** Absent if it is the key. */
  url?: string;
  route: Route;
  /** `error`: it has only ever given an error, which is then its row. The last three have no row. */
  kind: "page" | "error" | "redirect" | "sitemap" | "withheld";
  /** The last answer that was believed. */
  reading?: Reading;
  /** The 404 or 410 by which the site has removed it. */
  removal?: Reading;
  /** For a redirect: the key of its target. */
  to?: string;
  /** Why it is stale, as a sentence. */
  message?: string;
  /** The status of the last answer, if that was an error page such as a 403. */
  errorStatus?: number;
  /** Whether the cache may hold an answer that was not believed. */
  distrustsCache?: true;
  /** When it was last visited, and when it was last asked for without a link. */
  visitedAt?: number;
  askedAt?: number;
  history?: VisitHistory;
  /** The crawl's last pass in which its `changed` was true. */
  changedIn?: number;
  /** Whether it has ever given several items. */
  wasList?: true;
  /** The id of the stored beliefs of the items that belong to it. */
  items?: string;
  /** Whether any of those is marked, and whether any is not gone. */
  hasMarkedItems?: true;
  hasLiveItems?: true;
  /** The ids of what is stored for it, besides those in `reading` and `items`. */
  alsoUses?: string[];
  /** Stands for all that a table shows of it, but for the stamp. */
  shownAs?: string;
  /** Present if the last comparison has rows of this page or its items to give out. */
  report?: { rowWaits?: true; response?: string };
}

/** It is stored with the page that last gave the item, or that won it. */
export interface ItemBelief extends Omit<ItemDigest, "fields">, Belief, ValuesRef {
  /** Absent if an earlier release stored the item without its values. */
  fields?: string;
  /** The digests of fields that it had before the spider was edited. They guard the fields if the edit is taken back. */
  formerFields?: string;
  /** Absent while the item comes from its page's `reading`. */
  stamp?: Stamp;
  /** The names of its suspect fields, and when one last turned so. */
  suspect?: string[];
  suspectAt?: number;
  /** The keys of a few other pages that gave it too, and the pass since which any of those has had other values. */
  alsoOn?: string[];
  disputedSince?: number;
}

export function isLive(belief: Standing | undefined): boolean {
  return belief !== undefined && belief.goneAt === undefined;
}

/** The believed reading of a page that the site has, as far as we know. */
export function liveReadingOf(belief: PageBelief | undefined): Reading | undefined {
  return belief?.kind === "page" && isLive(belief) ? belief.reading : undefined;
}

/** The news that the user has not been shown after an earlier pass. */
export function recentNews({ news }: Belief, changesSince: number): News | undefined {
  return news && news.pass >= changesSince ? news : undefined;
}
