/** What the comparison is given: all that was believed, and all that the pass has seen. */
import type { Expectations } from "../extract/spider.ts";
import type { ItemBelief, PageBelief } from "./belief.ts";
import type { CompareMode } from "./changed.ts";
import type { PageDigests } from "./digests.ts";
import type { Obstacle, Visit } from "./visit.ts";

/** The items that were believed of a page, and the digests of those that it gave in this pass. */
export interface PageItems extends PageDigests {
  believed: ItemBelief[];
}

/** A page that has a belief, a visit, or both. */
export interface KnownPage {
  host: string;
  key: string;
  url: string;
  belief?: PageBelief;
  visit?: Visit;
  /** Whether a start URL, or a link that counts, has led to it in this pass. */
  isLinked: boolean;
  /** A function, so that a million items can stay packed until their turn. */
  items(): PageItems;
}

/** What the comparison needs to know about one host. */
export interface HostFacts {
  /** The host's own pass. */
  pass: number;
  isStart: boolean;
  /** Whether the user takes what this pass has found as true. */
  isAccepted: boolean;
  wasInDoubt: boolean;
  /** Whether it has URLs left in its queue. */
  isUnfinished?: boolean;
  /** Present if a page limit or a pause has left some of its linked pages unvisited. */
  cutBy?: Obstacle;
}

/** How many rows a pass has evidence on, and how many of those are troubled. */
export interface TroubleCount {
  rows: number;
  troubled: number;
}

export interface PassSettings {
  now: number;
  /** When this run began. */
  runStartedAt: number;
  /** The crawl's pass, and the first pass whose changes the user has not been shown. */
  pass: number;
  changesSince: number;
  /** `some` is for a pass that revisits, and `stored` for a replay. Neither can tell what is no longer linked. */
  visits: "all" | "some" | "stored";
  /** What the spider gives. Only `keyed` items are rows of their own. */
  items: "none" | "keyless" | "keyed";
  keyScope: "host" | "crawl";
  compare: CompareMode;
  expect?: Expectations;
  hosts: Map<string, HostFacts>;
  /** Whether the crawl's bounds would still let it reach a known page. */
  isInScope(page: KnownPage): boolean;
  /** The count over the crawl's other hosts, if those are compared apart. */
  elsewhere?: TroubleCount;
}
