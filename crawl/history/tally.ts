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
  texts: { text: string; count: number }[];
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
  texts: [],
  items: 0,
  mostItems: 0,
  filled: {},
  itemsNotMade: 0,
  pagesBefore: 0,
  itemsBefore: 0,
  examples: {},
};

/** Only the commonest texts are counted. One that replaces most pages is soon among them. */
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

function withNewText(texts: Tally["texts"], text: string): Tally["texts"] {
  if (texts.length < MOST_TEXTS) return [...texts, { text, count: 1 }];
  // Of equally rare texts, the oldest makes room.
  const rarest = texts.reduce((rarest, other) => other.count < rarest.count ? other : rarest);
  return [...texts.filter((other) => other !== rarest), { text, count: 1 }];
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

function exampleOf({ url }: Observation): string {
  return url.slice(0, LONGEST_EXAMPLE);
}

/** Counts what the last good pass had at the URL, if that was a page. */
function addComparison(tally: Tally, observation: Observation): void {
  const { before, items, isPage, isWithheld } = observation;
  if (!before) return;
  tally.pagesBefore++;
  if (isWithheld) {
    tally.itemsOptedOut = (tally.itemsOptedOut ?? 0) + before.items;
    return;
  }
  tally.itemsBefore += before.items;
  if (items < before.items) tally.examples.lostItems ??= exampleOf(observation);
  if (!isPage) tally.examples.lostPage ??= exampleOf(observation);
}

function addText(tally: Tally, observation: Observation, text: string): void {
  const known = tally.texts.find((other) => other.text === text);
  if (!known) {
    tally.texts = withNewText(tally.texts, text);
    return;
  }
  tally.texts = tally.texts.map((other) => other === known ? { text, count: known.count + 1 } : other);
  tally.repeats++;
  if (observation.before?.hasSameBody) tally.oldRepeats++;
  else tally.examples.lostPage = exampleOf(observation);
}

function addPage(tally: Tally, observation: Observation, usualFields: string[]): void {
  const { url, text, items, filled } = observation;
  tally.pages++;
  if (observation.isWithheld) tally.withheld = (tally.withheld ?? 0) + 1;
  // This example is also asked for again, to see whether the host still lets us in. So it must be whole.
  if (observation.isPlainGet && url.length <= LONGEST_EXAMPLE) tally.examples.page ??= url;
  if (text) addText(tally, observation, text);
  tally.items += items;
  tally.mostItems = Math.max(tally.mostItems, items);
  if (filled) tally.filled = withFields(tally.filled, filled);
  else tally.itemsNotMade += items;
  if (hasEmptyField(observation, usualFields)) tally.examples.emptyField ??= exampleOf(observation);
}

/** A copy of the tally with one more observation. `usualFields` are those that an item is expected to have. */
export function addObservation(tally: Tally, observation: Observation, usualFields: string[]): Tally {
  const next = { ...tally, visits: tally.visits + 1, examples: { ...tally.examples } };
  for (const purpose of observation.optOuts ?? []) {
    next.optOuts = { ...next.optOuts, [purpose]: (next.optOuts?.[purpose] ?? 0) + 1 };
  }
  addComparison(next, observation);
  if (observation.isPage) addPage(next, observation, usualFields);
  return next;
}
