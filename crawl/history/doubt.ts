/**
 * When to call the user, and what to hold back. This is the only place that decides "in doubt". Its thresholds never
 * decide what is true of a row. No I/O.
 */
import type { Expectations } from "../extract/spider.ts";
import type { Doubt } from "../stats.ts";
import type { HostFacts, TroubleCount } from "./known.ts";
import type { Damage } from "./digests.ts";
import type { StaleReason } from "../skip.ts";

/** What troubles a row: a suspect field, or the reason for which it is stale. */
export type Trouble =
  | { kind: "suspect"; field: string; damage?: Damage }
  | { kind: "stale"; reason: StaleReason; message?: string };

/** What a pass has found on one host, added up. */
export interface HostTotals extends TroubleCount {
  /** The rows that are in scope and are not gone, whether or not the pass has evidence on them. */
  live: number;
  /** Of the troubled rows, those that were not troubled in the pass before. */
  newlyTroubled: number;
  /** By a name for each trouble. */
  troubles: Map<string, { trouble: Trouble; count: number; example: string }>;
  /** The rows that this pass has read, and of those the new ones. */
  read: number;
  added: number;
  /** The rows that the evidence removes, and those that it removes only if the host is not in doubt. */
  removed: number;
  removedIfSound: number;
  /** The rows that this pass is the first to find unlisted and without an answer. */
  vanished: number;
  /** The items that its pages gave, their different keys, and by field how many have a value. */
  items: number;
  keys: number;
  filled: Map<string, number>;
  /** The URLs of a page that was read, and of one that is removed or has vanished. */
  examples: { page?: string; lost?: string };
}

/** What follows from a host's totals. */
export interface Ruling {
  doubt?: Doubt;
  /** Whether the rows that have turned suspect keep their last values. */
  holdsSuspects: boolean;
  /** Whether its rows are troubled enough to call the user, for now or until it is mended. */
  isInDoubt: boolean;
  removalsWait: boolean;
}

/** What a ruling depends on besides the host's totals. */
export interface RulingContext extends HostFacts {
  host: string;
  /** What the host's rows are. */
  noun: "items" | "pages";
  /** The count over the whole crawl. */
  crawl: TroubleCount;
  /** What the spider expects, if that applies to this host. */
  expect?: Expectations;
  /** Whether the pass was meant to read all of the host. */
  isWhole: boolean;
}

type Sign = Pick<Doubt, "kind" | "message"> & { example?: string };

/** Fewer rows than this are news, however large a share they are. */
const LEAST_ROWS = 5;
const MOST_TROUBLES_NAMED = 4;
const LONGEST_MESSAGE = 600;
const WORDS_FOR_REASON: Partial<Record<StaleReason, string>> = {
  "notice": "the site shows a notice in the place of",
  "redirect": "the site redirects for now from",
  "no-item": "the pages no longer give",
  "suspect": "suspect values were held back for",
};

export function newTotals(): HostTotals {
  const counts = { rows: 0, troubled: 0, live: 0, newlyTroubled: 0, read: 0, added: 0, items: 0, keys: 0 };
  return {
    ...counts,
    removed: 0,
    removedIfSound: 0,
    vanished: 0,
    troubles: new Map(),
    filled: new Map(),
    examples: {},
  };
}

function isAFifth({ rows, troubled }: TroubleCount): boolean {
  return troubled >= LEAST_ROWS && troubled >= rows / 5;
}

/** Rounded down, so that 99.6% is not shown as reaching 100%. */
function percent(share: number): string {
  return `${Math.floor(100 * share + 1e-9)}%`;
}

export function filledShare({ items, filled }: Pick<HostTotals, "items" | "filled">, field: string): number {
  return items > 0 ? (filled.get(field) ?? 0) / items : 0;
}

function unmetExpectations(totals: HostTotals, { expect = {}, isWhole }: RulingContext): Sign[] {
  const { minItems = 0, fields = {} } = expect;
  const signs: Sign[] = [];
  if (isWhole && totals.keys < minItems) {
    const what = totals.keys < totals.items ? "items with a key of their own" : "items";
    signs.push({ kind: "expect", message: `${what}: ${totals.keys}, but the spider expects at least ${minItems}` });
  }
  // A short trial may have reached no item yet.
  if (totals.items === 0 && !isWhole) return signs;
  for (const [field, least] of Object.entries(fields)) {
    const share = filledShare(totals, field);
    if (share >= least) continue;
    signs.push({
      kind: "expect",
      message: `${field}: ${percent(share)} filled, but the spider expects ${percent(least)}`,
    });
  }
  return signs;
}

function describeTrouble(trouble: Trouble, share: string, hasReadNothing: boolean): Sign {
  if (trouble.kind === "suspect") {
    return { kind: "field", message: `${trouble.field} is ${trouble.damage ?? "suspect"} in ${share}` };
  }
  const words = WORDS_FOR_REASON[trouble.reason];
  if (words) return { kind: trouble.reason === "no-item" ? "items" : "pages", message: `${words} ${share}` };
  const cause = trouble.message?.replace(/\.$/, "") ?? trouble.reason;
  return { kind: hasReadNothing ? "unreachable" : "pages", message: `${share} could not be read (${cause})` };
}

/** The commonest first. */
function troubleSigns({ troubles, rows, read }: HostTotals, noun: string): Sign[] {
  const commonest = [...troubles.values()].sort((first, second) => second.count - first.count);
  return commonest.slice(0, MOST_TROUBLES_NAMED).map(({ trouble, count, example }) => {
    return { ...describeTrouble(trouble, `${count} of ${rows} ${noun}`, read === 0), example };
  });
}

function wouldShrinkByHalf({ live, added }: HostTotals, removed: number): boolean {
  const loss = removed - added;
  const rowsBefore = live - added + removed;
  return loss >= LEAST_ROWS && loss > rowsBefore / 2;
}

function doubtOf(signs: Sign[], advice: string, { examples }: HostTotals, host: string): Doubt | undefined {
  if (signs.length === 0) return undefined;
  const seen = signs.map(({ message }) => message).join("; ").slice(0, LONGEST_MESSAGE);
  const example = signs.find((sign) => sign.example)?.example ?? examples.page ?? host;
  return { host, kind: signs[0].kind, message: `${seen}.${advice}`, example };
}

export function rule(totals: HostTotals, context: RulingContext): Ruling {
  const { host, noun, crawl, isAccepted } = context;
  if (isAccepted) return { holdsSuspects: false, isInDoubt: false, removalsWait: false };
  const { live, troubled, newlyTroubled, vanished, examples } = totals;

  const unmet = unmetExpectations(totals, context);
  const hasManyTroubled = isAFifth(totals) || troubled > 0 && isAFifth(crawl);
  const isLasting = hasManyTroubled || unmet.length > 0;
  const isAllTroubled = live < LEAST_ROWS && troubled === live && newlyTroubled > 0;
  const isInDoubt = isLasting || isAllTroubled;
  const signs = [...(isInDoubt ? troubleSigns(totals, noun) : []), ...unmet];

  const removed = totals.removed + (isInDoubt ? 0 : totals.removedIfSound);
  const removalsWait = wouldShrinkByHalf({ ...totals, live: live - (removed - totals.removed) }, removed);
  if (removalsWait) {
    const message =
      `${removed} ${noun} have been removed, which is more than half, so they are gone only after the next pass`;
    signs.push({ kind: noun, message, example: examples.lost });
  } else if (vanished >= LEAST_ROWS && vanished === live) {
    signs.push({ kind: noun, message: `all ${vanished} ${noun} have become unlisted`, example: examples.lost });
  }
  const advice = isLasting && troubled > 0 ? " They keep their last values." : "";
  return { doubt: doubtOf(signs, advice, totals, host), holdsSuspects: isLasting, isInDoubt, removalsWait };
}
