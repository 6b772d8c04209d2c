/** What a pass has found about each item: which page wins it, or what its absence means. No I/O. */
import { isLive, type ItemBelief } from "./belief.ts";
import type { Giver, ItemsByKey, KnownItem } from "./by_key.ts";
import type { KnownPage } from "./known.ts";
import type { PageFindings } from "./page_findings.ts";
import type { Finding } from "./standing.ts";

export interface ItemFinding {
  finding: Finding;
  /** The page whose values count, if the finding is `read`. */
  winner?: Giver;
  /** The other pages that gave the item. */
  losers: Giver[];
}

/** What a host's lists have shown. */
interface Lists {
  /** How many there are or were, and how many gave items in this pass. */
  count: number;
  withItems: number;
  /** When the list that the user's choices have kept us from for longest was last read. */
  oldestReadAt: number;
  /** Whether any page of the host may have given items that we didn't see. */
  hasUnread: boolean;
}

/** So many items with one new key have lost their own keys, as when every SKU reads "N/A". */
const LEAST_COLLISIONS = 5;
const FORGOTTEN: Finding = { kind: "forgotten", link: "unknown" };
const VANISHED: Finding = { kind: "unlisted", link: "unlisted", reason: "unlisted" };

function itemsGiven({ visit }: KnownPage): number {
  return visit?.outcome.kind === "page" ? visit.reading!.items ?? 0 : 0;
}

function isList(page: KnownPage): boolean {
  return itemsGiven(page) > 1;
}

/** A page that gave no item in this pass goes by what it gave before. */
function ranksAsList(page: KnownPage): boolean {
  if (itemsGiven(page) > 0) return isList(page);
  return (page.belief?.reading?.items ?? 0) > 1;
}

/** The last page of a paged list is still a list on the night on which it has one item. */
function isOrWasList(page: KnownPage): boolean {
  return isList(page) || page.belief?.wasList === true;
}

/** A page that has one new item in the place of all its old ones may only have changed its form. */
function isStillTheList(page: KnownPage): boolean {
  if (isList(page)) return true;
  const { believed, digests: [only] } = page.items();
  return believed.some((item) => isLive(item) && item.key === only?.key);
}

/** Whether the page may well give its items, though we can't see them. */
function isUnreadable({ kind, link }: Finding): boolean {
  return (kind === "unread" || kind === "notice") && link !== "unlisted";
}

/** Whether an earlier pass found that the item's page no longer gives it. */
function hasLeft({ unlistedSince }: ItemBelief, { belief: page }: KnownPage): boolean {
  return unlistedSince !== undefined && page?.unlistedSince === undefined;
}

/**
 * An item takes the finding of a page that was not read. But if the item had left its page already, a link to that page
 * doesn't show it to be back. Example: A left /list on Monday, and /list fails on Wednesday. A's week still counts
 * from Monday.
 */
function unseen(ofPage: Finding, item: ItemBelief, page: KnownPage): Finding {
  return hasLeft(item, page) && ofPage.link === "linked" ? { ...ofPage, link: "unknown" } : ofPage;
}

export class ItemFindings {
  readonly #lists = new Map<string, Lists>();
  /** The ids of keys that stand for no one item. */
  readonly #collisions = new Set<string>();
  readonly #givesSoundItems = new Map<KnownPage, boolean>();

  constructor(readonly items: ItemsByKey, readonly pages: PageFindings) {
    for (const page of items.pages) this.#countList(page);
  }

  /** Call it with every item, before `of` is called with any. */
  survey({ id, believed, givers }: KnownItem): void {
    const hasCollided = givers.length >= LEAST_COLLISIONS;
    // After its first night such a key is known, and its pages disagree about it.
    if (hasCollided && (!believed || believed.belief.disputedSince !== undefined)) this.#collisions.add(id);
  }

  of(item: KnownItem): ItemFinding {
    const [winner, ...losers] = this.rankedGivers(item);
    const believed = isLive(item.believed?.belief) ? item.believed : undefined;
    const lastWinner = believed && believed.page !== winner?.page ? believed.page : undefined;
    if (winner && lastWinner && !hasLeft(believed!.belief, lastWinner) && this.#keepsItem(lastWinner, winner)) {
      return { finding: this.#outOfSight(believed!.belief, lastWinner, winner), losers: [] };
    }
    if (winner && !believed && this.#hasLostItsKey(winner)) return { finding: FORGOTTEN, losers: [] };
    if (winner) return { finding: { ...this.pages.of(winner.page), kind: "read" }, winner, losers };
    return this.#fromFailure(item) ?? { finding: this.#absence(item), losers: [] };
  }

  /**
   * The pages that gave the item and are believed, with the winner first. A page comes again only with other values. Of
   * those, the believed ones win, so that a list in another order is no change.
   */
  rankedGivers({ givers, believed }: KnownItem): Giver[] {
    const believable = givers.filter(({ page }) => this.#isBelievable(page));
    if (believable.length <= 1) return believable;
    const rankOnPage = ({ digest, index }: Giver): number => digest.fields === believed?.belief.fields ? -1 : index;
    believable.sort((first, second) =>
      this.#compare(first.page, second.page) || rankOnPage(first) - rankOnPage(second)
    );
    return believable.filter(({ page, digest }, i) => {
      const previous = believable[i - 1];
      return page !== previous?.page || digest.fields !== previous.digest.fields;
    });
  }

  /** An item without a key, where the page's keyed items have all vanished, is one of those under a broken selector. */
  #hasLostItsKey({ page, digest }: Giver): boolean {
    if (digest.keyedBy !== "place" || page.visit!.reading!.keying !== page.belief?.reading?.keying) return false;
    return !this.#hasSoundItems(page) && page.items().believed.some((item) => isLive(item) && !item.keyedBy);
  }

  #isBelievable(page: KnownPage): boolean {
    const { kind } = page.visit!.outcome;
    const finding = this.pages.of(page);
    // What `onFailure` says of a 404 is the spider's word on the item.
    if (kind === "missing") return finding.kind !== "unvisited";
    const isStillGone = page.belief && !isLive(page.belief) && finding.link === "unlisted";
    return kind === "page" && finding.kind === "read" && !isStillGone;
  }

  /** A linked page goes first, then a page that is no list, then the lowest key. The order of arrival never matters. */
  #compare(first: KnownPage, second: KnownPage): number {
    if (first === second) return 0;
    const isUnlisted = (page: KnownPage): boolean => this.pages.of(page).link === "unlisted";
    if (isUnlisted(first) !== isUnlisted(second)) return isUnlisted(first) ? 1 : -1;
    if (ranksAsList(first) !== ranksAsList(second)) return ranksAsList(first) ? 1 : -1;
    return first.key < second.key ? -1 : 1;
  }

  /** Whether last pass's winner, which has not given the item, would win again if we could read it. */
  #keepsItem(lastWinner: KnownPage, rival: Giver): boolean {
    const finding = this.pages.of(lastWinner);
    const isOutOfSight = isUnreadable(finding) || finding.kind === "unvisited" || finding.kind === "limit";
    return isOutOfSight && isLive(lastWinner.belief) && this.#compare(lastWinner, rival.page) < 0;
  }

  /** For an item that stays with its last winner. Since a rival gives it, nothing here counts towards its being gone. */
  #outOfSight({ fields, disputedSince }: ItemBelief, lastWinner: KnownPage, rival: Giver): Finding {
    const finding = { ...this.pages.of(lastWinner), link: this.pages.of(rival.page).link };
    if (finding.kind === "notice") return { ...finding, kind: "unread" };
    // Its page was left alone, but another page, which used to agree with it, shows that it may have changed.
    const isContradicted = finding.kind === "unvisited" && disputedSince === undefined &&
      rival.digest.fields !== fields;
    return isContradicted ? { ...finding, kind: "limit", reason: "not-revisited" } : finding;
  }

  /** What a stale copy or `onFailure` gives makes a row of its own, but never replaces what a page has given. */
  #fromFailure({ believed, givers }: KnownItem): ItemFinding | undefined {
    const winner = givers.find(({ page }) => page.visit!.outcome.kind === "unread");
    if (!winner) return undefined;
    const isOfFailure = winner.digest.keyedBy === "failure" || believed?.page.belief?.kind === "error";
    if (believed && !isOfFailure) return undefined;
    const { outcome, reading } = winner.page.visit!;
    const reason = outcome.kind === "unread" && reading!.outcome === "stale" ? outcome.reason : undefined;
    return { finding: { kind: "read", link: this.pages.of(winner.page).link, reason }, winner, losers: [] };
  }

  /** For an item that no page has given. */
  #absence({ believed }: KnownItem): Finding {
    if (!believed) return FORGOTTEN;
    const { belief, page } = believed;
    const own = this.pages.of(page);
    if (page.visit?.outcome.kind === "withheld" && own.kind === "read") return { ...own, kind: "forgotten" };
    if (own.kind !== "read" && own.kind !== "shrunk" && own.kind !== "removed") return unseen(own, belief, page);
    const others = (belief.alsoOn ?? []).flatMap((key) => this.pages.page(key) ?? []);
    const unreadable = others.map((other) => this.pages.of(other)).find(isUnreadable);
    if (unreadable) return unseen(unreadable, belief, page);
    if (own.kind === "removed") return isOrWasList(page) ? this.#vanished(belief, page) : own;
    return this.#absenceFromReadPage(belief, page, own);
  }

  #absenceFromReadPage(belief: ItemBelief, page: KnownPage, { kind, link }: Finding): Finding {
    const lists = this.#lists.get(page.host)!;
    // Such an item is only a part of its page's row, and the page has said what it has now.
    const hasLostItsPlace = belief.keyedBy === "failure" || belief.keyedBy === "place" && itemsGiven(page) > 0;
    if (hasLostItsPlace || page.belief?.kind === "error") return { kind: "removed", link };
    if (this.#hasSoundItems(page)) {
      const hasAnotherKey = page.belief?.reading?.keying !== page.visit!.reading!.keying;
      if (hasAnotherKey && page.belief?.reading?.keying !== undefined) return { kind: "forgotten", link };
      const isOnlyList = lists.count === 1 && page.belief?.wasList && !lists.hasUnread;
      return isOnlyList && isStillTheList(page) ? { kind: "removed", link } : this.#vanished(belief, page);
    }
    const isEmptyAmongOthers = isOrWasList(page) && itemsGiven(page) === 0 && lists.withItems > 0;
    if (isEmptyAmongOthers) return this.#vanished(belief, page);
    return { kind: "no-item", link, reason: kind === "shrunk" ? "notice" : "no-item" };
  }

  /** The item may have slid to a list that `revisit` or a limit has passed over. It isn't gone until that list is read. */
  #vanished({ unlistedSince = 0 }: ItemBelief, { host }: KnownPage): Finding {
    return this.#lists.get(host)!.oldestReadAt < unlistedSince ? { ...VANISHED, link: "unknown" } : VANISHED;
  }

  /** Whether the page gives items that show its selectors to be working. */
  #hasSoundItems(page: KnownPage): boolean {
    if (!this.#givesSoundItems.has(page)) {
      const { digests } = page.items();
      const isSound = digests.some(({ key, keyedBy }) => !keyedBy && !this.#collisions.has(this.items.idOf(page, key)));
      this.#givesSoundItems.set(page, isSound || page.visit?.reading?.hadDuplicates === true);
    }
    return this.#givesSoundItems.get(page)!;
  }

  #countList(page: KnownPage): void {
    const lists = this.#lists.get(page.host) ?? { count: 0, withItems: 0, oldestReadAt: Infinity, hasUnread: false };
    this.#lists.set(page.host, lists);
    const finding = this.pages.of(page);
    const isLeftAlone = finding.kind === "unvisited" || finding.kind === "limit";
    const isNewFailure = !page.belief && page.visit?.outcome.kind === "unread";
    if (isUnreadable(finding) || isLeftAlone && page.belief?.kind === "page" || isNewFailure) lists.hasUnread = true;
    if (!isOrWasList(page) || page.belief && !isLive(page.belief) && finding.kind !== "read") return;
    lists.count++;
    if (itemsGiven(page) > 0 && finding.kind === "read") lists.withItems++;
    if (isLeftAlone) lists.oldestReadAt = Math.min(lists.oldestReadAt, page.belief?.reading?.fetchedAt ?? 0);
  }
}
