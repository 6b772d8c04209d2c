/** What a pass has found about each page: what the page answered, and whether anything still leads to it. No I/O. */
import { LONG_BREAK_MS } from "../frontier/pass.ts";
import { isLive } from "./belief.ts";
import type { KnownPage, PassSettings } from "./known.ts";
import { givesOwnItem, hasBrokenOff, hasGainedSign, hasShrunk } from "./notice.ts";
import { type Finding, isWeekOld } from "./standing.ts";
import type { StaleReason } from "../skip.ts";
import type { Obstacle, Visit, VisitOutcome } from "./visit.ts";

/** A finding without the question of links. */
type Evidence = Omit<Finding, "link">;

/** An obstacle that is not here makes a page `unread`. */
const KIND_OF_OBSTACLE: Partial<Record<StaleReason, Finding["kind"]>> = {
  "excluded": "out-of-scope",
  "login": "out-of-scope",
  "unwanted-type": "out-of-scope",
  "max-pages": "limit",
  "budget-spent": "limit",
  "policy": "limit",
  "trap": "limit",
  "opt-out": "limit",
  "unfinished": "limit",
  "not-cached": "unvisited",
  // It is another spelling of a page that has a belief of its own.
  "duplicate": "forgotten",
};

const READ: Evidence = { kind: "read" };
const READ_LONG_AGO: Evidence = { kind: "read", reason: "interrupted", message: "It was read before a long break" };
const REMOVED: Evidence = { kind: "removed" };
const UNVISITED: Evidence = { kind: "unvisited" };
const FORGOTTEN: Evidence = { kind: "forgotten" };
const NOTICE: Evidence = { kind: "notice", reason: "notice", message: "The site shows a notice in its place" };
const SHRUNK: Evidence = { kind: "shrunk", reason: "notice", message: "It has lost most of its text" };
const BROKEN_OFF: Evidence = { kind: "unread", reason: "cut-short", message: "It breaks off before its end tag" };
const DETOUR: Evidence = { kind: "notice", reason: "redirect", message: "It redirects for now" };
const UNLISTED: Evidence = { kind: "unlisted", reason: "unlisted", message: "Nothing links to it" };
const OUT_OF_SCOPE: Evidence = {
  kind: "out-of-scope",
  reason: "out-of-scope",
  message: "It is not in the crawl's scope",
};
const NOT_FOLLOWED: Evidence = { kind: "limit", reason: "nofollow", message: "It is linked only with nofollow" };
/** The fetcher follows fewer, so a longer chain is a circle. */
const LONGEST_REDIRECT_CHAIN = 50;

function answerOfObstacle({ reason, message }: Obstacle): Evidence {
  return { kind: KIND_OF_OBSTACLE[reason] ?? "unread", reason, message };
}

/** Whether the page once gave something that an error must not replace. */
function hadContent({ belief }: KnownPage): boolean {
  return belief !== undefined && belief.kind !== "error" && belief.kind !== "withheld";
}

function wasPage({ belief }: KnownPage): boolean {
  return belief?.kind === "page";
}

/** The time of the first visit after the last long break between these times. */
function endOfLastBreak(times: number[]): number {
  times.sort((first, second) => first - second);
  return times.findLast((time, i) => time - times[i - 1] >= LONG_BREAK_MS) ?? 0;
}

/** Stands for the text that a page was believed to have. */
function believedText({ belief }: KnownPage): string | undefined {
  return belief?.reading?.look?.text ?? belief?.reading?.hash;
}

export class PageFindings {
  readonly #pages: Map<string, KnownPage>;
  /** By host: what was read before this time is out of date. */
  readonly #breakEnds = new Map<string, number>();
  /** By host and text: the text that its pages had before. It is `null` if they had different ones. */
  readonly #formerTexts = new Map<string, string | undefined | null>();
  /** By host: the answer of the first page that could not be read, although it could before. */
  readonly #firstUnread = new Map<string, Evidence>();
  readonly #answers = new Map<KnownPage, Evidence | undefined>();
  readonly #absences = new Map<KnownPage, Evidence>();

  constructor(pages: KnownPage[], readonly settings: PassSettings) {
    this.#pages = new Map(pages.map((page) => [page.key, page]));
    for (const [host, ofHost] of Map.groupBy(pages, (page) => page.host)) {
      const times = ofHost.flatMap(({ visit }) => visit?.at ?? []).filter((time) => time < settings.runStartedAt);
      this.#breakEnds.set(host, endOfLastBreak([...times, settings.runStartedAt]));
    }
    for (const page of pages) this.#noteText(page);
    for (const page of pages) {
      const hidden = hadContent(page) && page.visit ? this.#hiddenBy(page) : undefined;
      if (hidden && !this.#firstUnread.has(page.host)) this.#firstUnread.set(page.host, hidden);
    }
  }

  page(key: string): KnownPage | undefined {
    return this.#pages.get(key);
  }

  of(page: KnownPage): Finding {
    const answer = this.#answerOf(page);
    if (page.isLinked) return { ...answer ?? NOT_FOLLOWED, link: "linked" };
    const absence = this.#absenceOf(page);
    const link = absence.kind === "unlisted" ? "unlisted" : "unknown";
    if (!isLive(page.belief) && page.belief) return { ...answer ?? REMOVED, link };
    // There is nothing to wait for: it never gave a row, or only the row of an error.
    if (link === "unlisted" && page.belief && !wasPage(page) && !answer) return { ...REMOVED, link };
    const isRemovalDue = page.belief?.waitsSince !== undefined && absence.kind === "unlisted";
    return { ...answer ?? (isRemovalDue ? REMOVED : absence), link };
  }

  #noteText(page: KnownPage): void {
    const text = page.visit?.reading?.look?.text;
    if (text === undefined || !wasPage(page)) return;
    const id = `${page.host} ${text}`;
    const former = believedText(page);
    const differs = this.#formerTexts.has(id) && this.#formerTexts.get(id) !== former;
    this.#formerTexts.set(id, differs ? null : former);
  }

  /** What the page has answered, or `undefined` if it was not asked. */
  #answerOf(page: KnownPage): Evidence | undefined {
    if (!this.#answers.has(page)) this.#answers.set(page, page.visit && this.#judgeVisit(page, page.visit));
    return this.#answers.get(page);
  }

  #judgeVisit(page: KnownPage, visit: Visit): Evidence {
    const { outcome, reading } = visit;
    if (this.#isOutdatedCopy(page, visit)) return UNVISITED;
    switch (outcome.kind) {
      case "page":
        return this.#noticeOn(page) ?? this.#breakIn(page) ?? this.#confirmation(page, visit);
      case "sitemap":
        return READ;
      case "withheld":
        // A notice is often marked `noindex`. That is not the page's own word, so the page keeps its rows.
        return reading && this.#noticeOn(page) === NOTICE ? NOTICE : READ;
      case "moved":
        return this.#judgeRedirect(page, outcome);
      case "missing":
        if (wasPage(page)) return REMOVED;
        return reading ? READ : FORGOTTEN;
      case "unread":
        if (hadContent(page)) return answerOfObstacle(outcome);
        if (reading) return READ;
        return page.belief ? { ...answerOfObstacle(outcome), kind: "limit" } : FORGOTTEN;
    }
  }

  /** A replay reads the cache, which may be behind what is believed, as after a night with `no-store`. */
  #isOutdatedCopy({ belief }: KnownPage, { reading }: Visit): boolean {
    if (this.settings.visits !== "stored" || !belief) return false;
    return !isLive(belief) || (reading?.fetchedAt ?? 0) < (belief.reading?.fetchedAt ?? 0);
  }

  /** A page that was read has new values. But they are not current if they were read long ago, or only from the cache. */
  #confirmation({ host, belief }: KnownPage, { at, reading }: Visit): Evidence {
    const isOldCopy = this.settings.visits === "stored" && reading!.fetchedAt === belief?.reading?.fetchedAt;
    if (isOldCopy) return { kind: "read", reason: belief!.staleReason, message: belief!.message };
    return at! < this.#breakEnds.get(host)! ? READ_LONG_AGO : READ;
  }

  #noticeOn(page: KnownPage): Evidence | undefined {
    const before = page.belief?.reading;
    const { look, hash, items = 0 } = page.visit!.reading!;
    if (!wasPage(page) || !look || hash === before?.hash || look.text === before?.look?.text) return undefined;
    const hasBecomeLikeOthers = this.#formerTexts.get(`${page.host} ${look.text}`) === null;
    if (hasBecomeLikeOthers || hasGainedSign(before?.look, look)) {
      const { believed, digests } = page.items();
      return givesOwnItem(believed, digests) ? undefined : NOTICE;
    }
    if (items > 0 || !hasShrunk(before?.look, look)) return undefined;
    const { isAccepted, wasInDoubt } = this.settings.hosts.get(page.host)!;
    const hasStayedSo = isWeekOld(page.belief!.noticeSince, this.settings.now) && !wasInDoubt;
    return isAccepted || hasStayedSo ? undefined : SHRUNK;
  }

  #breakIn({ host, belief, visit }: KnownPage): Evidence | undefined {
    const { look } = visit!.reading!;
    const isBroken = look !== undefined && hasBrokenOff(belief?.reading?.look, look);
    return isBroken && !this.settings.hosts.get(host)!.isAccepted ? BROKEN_OFF : undefined;
  }

  /** A page has moved only if there is a page where it leads. A move to a failure or a notice is that failure or notice. */
  #judgeRedirect(page: KnownPage, { to, isPermanent }: VisitOutcome & { kind: "moved" }): Evidence {
    if (hadContent(page)) {
      const target = to === undefined ? undefined : this.#pages.get(to);
      const obstacle = target && this.#obstacleAt(target, 1);
      if (obstacle) return obstacle;
      const isUsualRedirect = page.belief!.kind === "redirect" && page.belief!.to === to;
      if (!isPermanent && !isUsualRedirect) return DETOUR;
    }
    return wasPage(page) || page.belief?.kind === "error" && isLive(page.belief) ? REMOVED : READ;
  }

  /** Why the target of a redirect is no page, if it is none. */
  #obstacleAt(target: KnownPage, redirects: number): Evidence | undefined {
    const { outcome, reading } = target.visit ?? {};
    if (outcome?.kind === "unread") {
      const answer = answerOfObstacle(outcome);
      return answer.kind === "out-of-scope" ? undefined : answer;
    }
    if (outcome?.kind === "page" && !wasPage(target) && reading?.look?.sign) return NOTICE;
    if (outcome?.kind === "moved") {
      const next = outcome.to === undefined ? undefined : this.#pages.get(outcome.to);
      return next && redirects <= LONGEST_REDIRECT_CHAIN ? this.#obstacleAt(next, redirects + 1) : undefined;
    }
    const answer = this.#answerOf(target);
    return answer?.kind === "notice" ? answer : undefined;
  }

  /** What keeps us from seeing all the links of a page that was met, if anything does. */
  #hiddenBy(page: KnownPage): Evidence | undefined {
    const outcome = page.visit?.outcome;
    if (!outcome) return NOT_FOLLOWED;
    const hasLinks = outcome.kind === "page" || outcome.kind === "sitemap" || outcome.kind === "withheld";
    if (hasLinks && outcome.cut) return answerOfObstacle(outcome.cut);
    const answer = this.#answerOf(page)!;
    if (answer.kind === "notice") return { ...answer, kind: "unread" };
    const hidesLinks = answer.kind === "unread" || answer.kind === "limit" || answer.kind === "out-of-scope";
    return hidesLinks ? answer : undefined;
  }

  /**
   * Why no link has led to a page. It goes up the pages that used to lead there, to the first that was met tonight.
   * Example: /list/2 led to /list/3, and that to /p/31. If /list/2 was read, both are unlisted. If it answered 403, both
   * are unread. That is a loop and no recursion, since a chain of "next" links may be 10,000 long.
   */
  #absenceOf(page: KnownPage): Evidence {
    const chain = new Set<KnownPage>();
    let found: Evidence | undefined;
    for (let next: KnownPage | undefined = page; !found; next = this.#parentOf(next!)) {
      // Pages of different passes may name each other as their parent.
      if (!next || chain.has(next)) break;
      chain.add(next);
      found = this.#absences.get(next) ?? this.#ownAbsence(next);
    }
    found ??= UNLISTED;
    for (const member of chain) this.#absences.set(member, found);
    return this.#underCut(page, found);
  }

  /** Where linked pages were left unvisited, any of them may lead to a page that seems unlisted. */
  #underCut({ host }: KnownPage, absence: Evidence): Evidence {
    const { cutBy } = this.settings.hosts.get(host)!;
    return absence.kind === "unlisted" && cutBy ? answerOfObstacle(cutBy) : absence;
  }

  #parentOf({ belief, visit }: KnownPage): KnownPage | undefined {
    const from = (belief ?? visit)!.route.from;
    return from === undefined ? undefined : this.#pages.get(from);
  }

  /** It is `undefined` if the page's parent was not linked either, and so has the answer. */
  #ownAbsence(page: KnownPage): Evidence | undefined {
    const { route } = (page.belief ?? page.visit)!;
    if (!this.settings.isInScope(page)) return OUT_OF_SCOPE;
    if (this.settings.visits !== "all") return UNVISITED;
    if (route.kind === "start" && route.from === undefined) return OUT_OF_SCOPE;
    // An earlier release kept no parents, so any page of the host may have been the one.
    if (route.from === undefined) return this.#firstUnread.get(page.host) ?? UNLISTED;
    const parent = this.#parentOf(page);
    if (!parent || parent.belief && !isLive(parent.belief)) return UNLISTED;
    return parent.isLinked ? this.#hiddenBy(parent) ?? UNLISTED : undefined;
  }
}
