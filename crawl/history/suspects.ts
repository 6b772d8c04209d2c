/** Which fields of an item are suspect, by their own past. No I/O. */
import type { ItemBelief } from "./belief.ts";
import {
  type Damage,
  damageOf,
  isEmptyDigest,
  type ItemDigest,
  joinFields,
  type PageDigests,
  parseFields,
} from "./digests.ts";

/** By name: how each field has turned suspect in this pass. */
export type Suspects = Map<string, Damage>;

/** What the judgement of one item depends on besides the item. */
export interface SuspectContext {
  /** All that the item's page gave. */
  given: PageDigests;
  /** Whether the spider is another than the one that the item was last read with. */
  spiderWasEdited: boolean;
  /** Whether the spider's `expect` allows the field to be empty. */
  mayBeEmpty(name: string): boolean;
  /** Whether rows that all differed in the field now have this digest. That is known only once the pass has ended. */
  isCommon?(name: string, digest: string): boolean;
}

const LEAST_ROWS_WITH_ONE_VALUE = 5;
/** A value that many rows have taken on is met again soon, so forgetting the rare ones loses nothing. */
const MOST_VALUES_REMEMBERED = 100_000;
export const NO_SUSPECTS: Suspects = new Map();

/** Finds the values that several rows have taken on in place of different ones. */
export class CommonValues {
  /** By host, field and new digest: a few of the different digests that it has replaced. */
  readonly #replaced = new Map<string, string[]>();

  add(host: string, before: ItemBelief, now: ItemDigest): void {
    if (before.fields === undefined || before.fields === now.fields) return;
    if (this.#replaced.size > MOST_VALUES_REMEMBERED) this.#forgetRareValues();
    const old = parseFields(before.fields);
    for (const [name, digest] of parseFields(now.fields)) {
      const oldDigest = old.get(name);
      if (isEmptyDigest(oldDigest) || isEmptyDigest(digest) || oldDigest === digest) continue;
      const id = `${host} ${digest} ${name}`;
      const replaced = this.#replaced.get(id) ?? [];
      if (replaced.length < LEAST_ROWS_WITH_ONE_VALUE && !replaced.includes(oldDigest!)) replaced.push(oldDigest!);
      this.#replaced.set(id, replaced);
    }
  }

  has(host: string, name: string, digest: string): boolean {
    return this.#replaced.get(`${host} ${digest} ${name}`)?.length === LEAST_ROWS_WITH_ONE_VALUE;
  }

  #forgetRareValues(): void {
    for (const [id, replaced] of this.#replaced) {
      if (replaced.length < LEAST_ROWS_WITH_ONE_VALUE) this.#replaced.delete(id);
    }
  }
}

/** Items without a key change places, so one that differs from the last in its place shows nothing. All must. */
function isSoOnWholePage({ digests }: PageDigests, name: string, before: string): boolean {
  return digests.every(({ fields }) => damageOf(before, parseFields(fields).get(name)) !== undefined);
}

export function findSuspects(before: ItemBelief, now: ItemDigest, context: SuspectContext): Suspects {
  const isSame = before.fields === now.fields && before.formerFields === undefined;
  if (before.fields === undefined || isSame) return NO_SUSPECTS;
  const { given, spiderWasEdited, mayBeEmpty, isCommon } = context;
  const current = parseFields(before.fields);
  const digests = parseFields(now.fields);
  const suspects: Suspects = new Map();
  for (const [name, oldDigest] of new Map([...parseFields(before.formerFields), ...current])) {
    const isLeftOut = !Object.hasOwn(given.filled, name) && (spiderWasEdited || !current.has(name));
    const digest = digests.get(name);
    if (isLeftOut || digest === oldDigest) continue;
    const damage = damageOf(oldDigest, digest);
    if (damage === "empty" && mayBeEmpty(name)) continue;
    if (damage && (!now.keyedBy || isSoOnWholePage(given, name, oldDigest))) suspects.set(name, damage);
    else if (digest !== undefined && !isEmptyDigest(oldDigest) && isCommon?.(name, digest)) {
      suspects.set(name, "the same");
    }
  }
  return suspects;
}

/** The names of an item's suspect fields, if it has any. A field stays suspect until it changes again. */
export function suspectNames(before: ItemBelief, now: ItemDigest, found: Suspects): string[] | undefined {
  if (!before.suspect && found.size === 0) return undefined;
  const old = parseFields(before.fields);
  const digests = parseFields(now.fields);
  const unchanged = (before.suspect ?? []).filter((name) => old.get(name) === digests.get(name));
  const names = new Set([...unchanged, ...found.keys()]);
  return names.size > 0 ? [...names].sort() : undefined;
}

/** The digests of the fields that an item has had, and that its spider no longer names. */
export function formerFieldsOf(before: ItemBelief, now: ItemDigest, given: PageDigests): string | undefined {
  if (before.fields === now.fields && before.formerFields === undefined) return undefined;
  const all = new Map([...parseFields(before.formerFields), ...parseFields(before.fields)]);
  return joinFields(all.entries().filter(([name]) => !Object.hasOwn(given.filled, name))) || undefined;
}
