/** What a pass has seen of one host, added up page by page. It is stored with the host, so it must stay small. */

/** What one visit adds to its host's tally. */
export interface Observation {
  url: string;
  /** Whether it was read as a page: the status was 2xx, and the spider didn't throw. */
  isPage: boolean;
  /** Whether a plain GET of `url` gives this page. */
  isPlainGet: boolean;
  /** The fingerprint of its text. */
  text?: string;
  /** The purposes that it refuses, and whether the crawl has left it out for that. */
  optOuts?: string[];
  isWithheld?: boolean;
  /** How many items the spider gave. */
  items: number;
  /** By field: on how many of those items it has a value. Absent if the page is unchanged and its items were not made. */
  filled?: Record<string, number>;
  /** What the last good pass had at this URL, if that was a page. */
  before?: { items: number; hasSameBody: boolean };
}

/** The sum of a host's observations in one pass. */
export interface Tally {
  /** Observations of any kind. An output that has had fewer has missed a part of the pass. */
  visits: number;
  pages: number;
  /** Of those, the pages whose text an earlier page had too. */
  repeats: number;
  /** Of those, the pages whose body is what it was in the last good pass. */
  oldRepeats: number;
  /** The commonest fingerprints so far, each with its count. */
  texts: Record<string, number>;
  items: number;
  /** The most items that one page gave. */
  mostItems: number;
  /** By field: on how many items it has a value. */
  filled: Record<string, number>;
  /** Items of unchanged pages that were not made again, and so are missing from `filled`. */
  itemsNotMade: number;
  /** What the last good pass had at the URLs that this one has visited. A partial pass is compared with these. */
  pagesBefore: number;
  itemsBefore: number;
  /** Of `pages`, those that the crawl has left out because they opt out. */
  withheld?: number;
  /** By purpose: how many pages refuse it. */
  optOuts?: Record<string, number>;
  /** The items that the last good pass had from pages that now opt out. They are not missed. */
  itemsOptedOut?: number;
  /** URLs to show to the user. */
  examples: {
    /** The first page. */
    page?: string;
    /** A URL that used to be a page and is none now, or that repeats another page's text. */
    lostPage?: string;
    /** A page that gave fewer items than before. */
    lostItems?: string;
    /** A page on which a field was empty that is usually filled. */
    emptyField?: string;
  };
}

export const EMPTY_TALLY: Tally = {
  visits: 0,
  pages: 0,
  repeats: 0,
  oldRepeats: 0,
  texts: {},
  items: 0,
  mostItems: 0,
  filled: {},
  itemsNotMade: 0,
  pagesBefore: 0,
  itemsBefore: 0,
  examples: {},
};

/** A text that has replaced most pages soon earns one of so few places, and keeps it. */
const MOST_TEXTS = 8;
const MOST_FIELDS = 40;
const LONGEST_FIELD_NAME = 40;
const LONGEST_EXAMPLE = 300;

/** Fields with longer names are counted by the beginning of their name. */
export function tallyName(field: string): string {
  return field.slice(0, LONGEST_FIELD_NAME);
}

/** A count by a name that the user chose, which may be one that every object inherits. */
export function countOf(counts: Record<string, number>, name: string): number | undefined {
  return Object.hasOwn(counts, name) ? counts[name] : undefined;
}

function withText(texts: Tally["texts"], text: string): Tally["texts"] {
  const next = { ...texts, [text]: (texts[text] ?? 0) + 1 };
  if (Object.keys(next).length <= MOST_TEXTS) return next;
  // Of equally rare texts, the oldest makes room.
  const rarest = Object.keys(texts).reduce((rarest, other) => texts[other] < texts[rarest] ? other : rarest);
  delete next[rarest];
  return next;
}

function withFields(filled: Tally["filled"], more: Record<string, number>): Tally["filled"] {
  const sums = new Map(Object.entries(filled));
  for (const [field, count] of Object.entries(more)) {
    const name = tallyName(field);
    if (sums.has(name) || sums.size < MOST_FIELDS) sums.set(name, (sums.get(name) ?? 0) + count);
  }
  return Object.fromEntries(sums);
}

function hasEmptyField({ items, filled }: Observation, usualFields: string[]): boolean {
  if (!filled || items === 0) return false;
  return usualFields.some((field) => (countOf(filled, field) ?? 0) < items / 2);
}

/** The tally with one more observation. `usualFields` are those that an item is expected to have. */
export function addObservation(tally: Tally, observation: Observation, usualFields: string[]): Tally {
  const { isPage, text, items, filled, before } = observation;
  const url = observation.url.slice(0, LONGEST_EXAMPLE);
  const next = { ...tally, visits: tally.visits + 1, examples: { ...tally.examples } };
  for (const purpose of observation.optOuts ?? []) {
    next.optOuts = { ...next.optOuts, [purpose]: (next.optOuts?.[purpose] ?? 0) + 1 };
  }
  if (before && observation.isWithheld) {
    next.pagesBefore++;
    next.itemsOptedOut = (tally.itemsOptedOut ?? 0) + before.items;
  } else if (before) {
    next.pagesBefore++;
    next.itemsBefore += before.items;
    if (items < before.items) next.examples.lostItems ??= url;
    if (!isPage) next.examples.lostPage ??= url;
  }
  if (!isPage) return next;

  next.pages++;
  if (observation.isWithheld) next.withheld = (tally.withheld ?? 0) + 1;
  // This one is also asked for again, to see whether the host still lets us in. So it must be whole.
  if (observation.isPlainGet && url === observation.url) next.examples.page ??= url;
  if (text) {
    if (text in tally.texts) {
      next.repeats++;
      if (before?.hasSameBody) next.oldRepeats++;
      else next.examples.lostPage = url;
    }
    next.texts = withText(tally.texts, text);
  }
  next.items += items;
  next.mostItems = Math.max(tally.mostItems, items);
  if (filled) next.filled = withFields(tally.filled, filled);
  else next.itemsNotMade += items;
  if (hasEmptyField(observation, usualFields)) next.examples.emptyField ??= url;
  return next;
}
