/**
 * The comparison at the end of a pass: what was believed, against what was seen. It does no I/O. Everything that tells
 * the user about rows shows its result.
 *
 * It goes in three steps. First it finds what the pass says about each row (page_findings.ts, item_findings.ts). Then it
 * counts the findings, to rule on each host (doubt.ts). Last, each row gets its new belief (standing.ts, verdicts.ts).
 */
import { isLive, type ItemBelief, type PageBelief, type Standing } from "./belief.ts";
import { ItemsByKey, type KnownItem } from "./by_key.ts";
import { hasOtherSpider } from "./changed.ts";
import { filledShare, type HostTotals, newTotals, rule, type Ruling, type Trouble } from "./doubt.ts";
import { ItemFindings } from "./item_findings.ts";
import type { KnownPage, PassSettings, TroubleCount } from "./known.ts";
import { PageFindings } from "./page_findings.ts";
import { type Circumstances, type Finding, hasWaited, isPassedOver, isRemoved, isTroubled } from "./standing.ts";
import { CommonValues, findSuspects, NO_SUSPECTS, suspectNames } from "./suspects.ts";
import { type Assessment, isNewlySuspect, itemAfter, pageAfter } from "./verdicts.ts";

/** What is believed of a page and its items after the pass. */
export interface PageVerdict {
  page: KnownPage;
  finding: Finding;
  /** Absent if the page is forgotten. */
  belief?: PageBelief;
  items: ItemBelief[];
}

export interface PassResult {
  /** By host. */
  rulings: Map<string, Ruling>;
  totals: Map<string, HostTotals>;
  /** The count over these hosts. */
  count: TroubleCount;
  /** They are made one by one, so that they need not all be in memory. */
  verdicts(): Generator<PageVerdict>;
}

/** One row, as the thresholds count it. */
interface CountedRow {
  page: KnownPage;
  before: Standing | undefined;
  finding: Finding;
  trouble?: Trouble;
}

const NO_RULING: Ruling = { holdsSuspects: false, isInDoubt: false, removalsWait: false };
const HELD_BACK = { kind: "suspect", reason: "suspect", message: "Its new values are suspect" } as const;

export function comparePass(pages: KnownPage[], settings: PassSettings): PassResult {
  const comparison = new PassComparison(pages, settings);
  const { rulings, totals } = comparison;
  return { rulings, totals, count: sumOf(totals.values()), verdicts: () => comparison.verdicts() };
}

export function sumOf(counts: Iterable<TroubleCount>): TroubleCount {
  const sum = { rows: 0, troubled: 0 };
  for (const { rows, troubled } of counts) {
    sum.rows += rows;
    sum.troubled += troubled;
  }
  return sum;
}

function staleTroubleOf(before: Standing | undefined, finding: Finding): Trouble | undefined {
  if (!before || !isTroubled(before, finding)) return undefined;
  return isPassedOver(finding)
    ? { kind: "stale", reason: before.staleReason! }
    : { kind: "stale", reason: finding.reason!, message: finding.message };
}

class PassComparison {
  readonly totals = new Map<string, HostTotals>();
  readonly rulings = new Map<string, Ruling>();
  readonly #pages: PageFindings;
  readonly #items: ItemFindings;
  readonly #byKey: ItemsByKey;
  readonly #commonValues = new CommonValues();

  constructor(pages: KnownPage[], readonly settings: PassSettings) {
    for (const host of settings.hosts.keys()) this.totals.set(host, newTotals());
    this.#pages = new PageFindings(pages, settings);
    this.#byKey = new ItemsByKey(pages, settings.keyScope);
    this.#items = new ItemFindings(this.#byKey, this.#pages);
    for (const page of pages) this.#countGiven(page);
    for (const item of this.#byKey.all()) this.#survey(item);
    for (const { page, results } of this.#byKey.byPage((item) => this.#assess(item))) this.#countRows(page, results);
    this.#ruleOnHosts();
  }

  *verdicts(): Generator<PageVerdict> {
    for (const { page, results } of this.#byKey.byPage((item) => this.#judge(item))) {
      const items = results.map(({ belief }) => belief);
      const finding = this.#findingOfPage(page, items);
      const belief = pageAfter(page, { finding, items }, this.#circumstances(page.host), this.settings);
      yield { page, finding, belief, items: belief ? items : [] };
    }
  }

  #countGiven(page: KnownPage): void {
    if (page.visit?.outcome.kind !== "page" || this.#pages.of(page).kind !== "read") return;
    const totals = this.totals.get(page.host)!;
    totals.examples.page ??= page.url;
    const { digests, filled } = page.items();
    totals.items += digests.length;
    for (const [name, count] of Object.entries(filled)) totals.filled.set(name, (totals.filled.get(name) ?? 0) + count);
  }

  #survey(item: KnownItem): void {
    this.#items.survey(item);
    const [winner] = this.#items.rankedGivers(item);
    if (!winner) return;
    this.totals.get(winner.page.host)!.keys++;
    const belief = item.believed?.belief;
    if (belief && isLive(belief)) this.#commonValues.add(winner.page.host, belief, winner.digest);
  }

  #assess(item: KnownItem): Assessment | undefined {
    const { believed } = item;
    // A run without a spider, such as a trial, says nothing about items.
    if (this.settings.items === "none") {
      const finding = { kind: "unvisited", link: "unknown" } as const;
      return believed && { item, page: believed.page, finding, losers: [], suspects: NO_SUSPECTS };
    }
    const { finding, winner, losers } = this.#items.of(item);
    const page = winner?.page ?? believed?.page;
    if (!page) return undefined;
    const isComparable = winner !== undefined && page.visit!.outcome.kind === "page" && isLive(believed?.belief);
    if (!isComparable) return { item, page, finding, winner, losers, suspects: NO_SUSPECTS };
    const expected = this.settings.expect?.fields ?? {};
    const suspects = findSuspects(believed!.belief, winner.digest, {
      given: winner.given,
      spiderWasEdited: hasOtherSpider(believed!.page.belief?.reading ?? {}, page.visit!.reading!),
      mayBeEmpty: (name) =>
        Object.hasOwn(expected, name) && filledShare(this.totals.get(page.host)!, name) >= expected[name],
      isCommon: (name, digest) => this.#commonValues.has(page.host, name, digest),
    });
    return { item, page, finding, winner, losers, suspects };
  }

  #troubleOf({ item, finding, winner, suspects }: Assessment): Trouble | undefined {
    const belief = item.believed?.belief;
    if (!belief || !isLive(belief)) return undefined;
    for (const [field, damage] of suspects) return { kind: "suspect", field, damage };
    const stillSuspect = winner ? suspectNames(belief, winner.digest, suspects) : belief.suspect;
    const isRecent = isNewlySuspect(belief, this.settings.now) && finding.kind !== "out-of-scope";
    const suspicion: Trouble | undefined = isRecent && stillSuspect
      ? { kind: "suspect", field: stillSuspect[0] }
      : undefined;
    return staleTroubleOf(belief, finding) ?? suspicion;
  }

  /** A row is an item with a key. In a crawl without keys it is a page, which is troubled if any of its items is. */
  #countRows(page: KnownPage, assessments: Assessment[]): void {
    if (this.settings.items === "keyed") {
      for (const assessment of assessments) {
        const { item, finding } = assessment;
        this.#countRow({ page, before: item.believed?.belief, finding, trouble: this.#troubleOf(assessment) });
      }
      return;
    }
    const finding = this.#pages.of(page);
    const isPage = page.belief?.kind === "page" || finding.kind === "read" && page.visit?.outcome.kind === "page";
    const optsOut = page.visit?.outcome.kind === "withheld" && finding.kind === "read";
    if (!isPage || optsOut) return;
    const before = page.belief?.kind === "page" ? page.belief : undefined;
    const troubled = assessments.find((assessment) => this.#troubleOf(assessment));
    const trouble = staleTroubleOf(before, finding) ?? (troubled && this.#troubleOf(troubled));
    const troubledSince = before?.troubledSince ?? troubled?.item.believed?.belief.troubledSince;
    this.#countRow({ page, before: before && { ...before, troubledSince }, finding, trouble });
  }

  #countRow({ page, before, finding, trouble }: CountedRow): void {
    const totals = this.totals.get(page.host)!;
    const isNew = !isLive(before);
    if (finding.kind === "forgotten" || finding.kind === "out-of-scope" || isNew && finding.kind !== "read") return;
    const circumstances = this.#circumstances(page.host);
    if (!isNew && isRemoved(before!, finding, { ...circumstances, isInDoubt: true })) {
      if (!hasWaited(before!, circumstances.pass)) totals.removed++;
      totals.examples.lost ??= page.url;
      return;
    }
    totals.live++;
    if (isNew) totals.added++;
    else if (isRemoved(before!, finding, circumstances) && !hasWaited(before!, circumstances.pass)) {
      totals.removedIfSound++;
    }
    if (finding.kind === "read") totals.read++;
    if (finding.kind === "unlisted" && (before!.unlistedSince ?? Infinity) >= this.settings.runStartedAt) {
      totals.vanished++;
      totals.examples.lost ??= page.url;
    }
    // Otherwise a fault in all the pages that `revisit` has chosen would be lost among those that it hasn't.
    if (trouble || !isPassedOver(finding)) totals.rows++;
    if (trouble) this.#countTrouble(totals, trouble, page, before?.troubledSince);
  }

  #countTrouble(totals: HostTotals, trouble: Trouble, { host, url }: KnownPage, since: number | undefined): void {
    const { pass } = this.settings.hosts.get(host)!;
    totals.troubled++;
    if ((since ?? pass) === pass) totals.newlyTroubled++;
    const name = trouble.kind === "suspect" ? `${trouble.damage} ${trouble.field}` : trouble.reason;
    const counted = totals.troubles.get(name) ?? { trouble, count: 0, example: url };
    counted.count++;
    totals.troubles.set(name, counted);
  }

  #ruleOnHosts(): void {
    const { hosts, items, visits, expect, elsewhere } = this.settings;
    const crawl = sumOf([...this.totals.values(), ...elsewhere ? [elsewhere] : []]);
    // The start hosts may be mere lists of links to the hosts that have the items.
    const linkedHostsHaveItems = this.totals.entries().some(([host, { items }]) =>
      items > 0 && !hosts.get(host)!.isStart
    );
    for (const [host, totals] of this.totals) {
      const facts = hosts.get(host)!;
      const hasItems = totals.items > 0 || items === "keyed" && totals.live > 0;
      const shouldHaveItems = hasItems || facts.isStart && !linkedHostsHaveItems;
      this.rulings.set(
        host,
        rule(totals, {
          ...facts,
          host,
          crawl,
          noun: items === "keyed" ? "items" : "pages",
          expect: shouldHaveItems ? expect : undefined,
          isWhole: visits === "all" && !facts.cutBy,
        }),
      );
    }
  }

  #circumstances(host: string): Circumstances {
    const { pass, isAccepted } = this.settings.hosts.get(host)!;
    const { isInDoubt, removalsWait } = this.rulings.get(host) ?? NO_RULING;
    return { now: this.settings.now, pass, isAccepted, isInDoubt, removalsWait };
  }

  #judge(item: KnownItem): { page: KnownPage; belief: ItemBelief } | undefined {
    const assessment = this.#assess(item);
    if (!assessment) return undefined;
    const { host } = assessment.page;
    if (assessment.suspects.size > 0 && this.rulings.get(host)!.holdsSuspects) {
      assessment.finding = { ...HELD_BACK, link: assessment.finding.link };
    }
    return itemAfter(assessment, this.#circumstances(host), this.settings);
  }

  /** In a lasting doubt, a page whose items are all held back is held back with them. */
  #findingOfPage(page: KnownPage, items: ItemBelief[]): Finding {
    const finding = this.#pages.of(page);
    if (finding.kind !== "read" || !isLive(page.belief) || !this.rulings.get(page.host)!.holdsSuspects) return finding;
    const live = items.filter(isLive);
    const isHeldBack = live.length > 0 &&
      live.every(({ staleReason }) => staleReason === "suspect" || staleReason === "no-item");
    return isHeldBack ? { ...HELD_BACK, link: finding.link } : finding;
  }
}
