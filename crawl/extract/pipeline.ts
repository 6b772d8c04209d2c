/** Pipelines: plain functions, in order, that change an item or drop it. */
import type { Item, Page } from "./page.ts";

/** What a stage is given besides the item. */
export interface StageContext {
  /** The page that the item came from. */
  page: Page;
  /** Adds to a counter in the closing statistics. */
  count(name: string, by?: number): void;
  /** Whether this is the first item of the pass with this key, over all workers and across resumes. */
  isFirst(key: string): Promise<boolean>;
}

/** What {@linkcode drop} gives. */
export interface Dropped {
  /** The reason, under which the drop is counted. */
  readonly dropped: string;
}

/** Gives the item to go on with, or {@linkcode drop}. Returning nothing keeps the item, with any changes made to it. */
export type StageFunction<T extends object = Item> = (
  item: T,
  context: StageContext,
) => T | Item | Dropped | void | Promise<T | Item | Dropped | void>;

/** A function, or one with something to set up before the first item and to close after the last. */
export type Stage<T extends object = Item> =
  | StageFunction<T>
  | { open?(): unknown; process: StageFunction<T>; close?(): unknown };

/**
 * Marks a {@linkcode Dropped}. A class would not do: a spider may import another copy of this module than the command
 * line that runs it, and `instanceof` fails between copies.
 */
const DROPPED = Symbol.for("doorstep.dropped");
const DEDUPES_BY = Symbol.for("doorstep.dedupesBy");
/** The reason for which `dropDuplicates` drops an item. */
export const DUPLICATE = "duplicate";

/**
 * For a stage to return in place of an item.
 *
 * ```ts
 * import { drop, type Stage } from "@doorstep/fetch/crawl";
 * const needsPrice: Stage = (item) => item.price ? item : drop("no price");
 * ```
 */
export function drop(reason: string): Dropped {
  return { [DROPPED]: true, dropped: String(reason) } as Dropped;
}

export function isItem(value: unknown): value is Item {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

export function isDropped(value: unknown): value is Dropped {
  return isItem(value) && DROPPED in value;
}

/** Names an item: by fields, or by a function. An item with none of the fields has no key. */
export type ItemKey = string | string[] | ((item: Item) => unknown);

function keyParts(item: Item, key: ItemKey): unknown[] {
  if (typeof key === "function") return [key(item)].flat();
  const fields = Array.isArray(key) ? key : [key];
  return fields.map((field) => item[field]);
}

/** An item's key as text, or `undefined` if it has none. */
export function keyOf(item: Item, key: ItemKey): string | undefined {
  const parts = keyParts(item, key);
  if (parts.every((part) => part === undefined || part === null)) return undefined;
  const isOnePlainValue = parts.length === 1 && typeof parts[0] !== "object";
  return isOnePlainValue ? String(parts[0]) : JSON.stringify(parts);
}

/** The fields that make up an item's key. Where a function makes the key, it is given as `_key`. */
export function keyFieldsOf(item: Item, key: ItemKey): Item {
  if (typeof key === "function") return { _key: keyOf(item, key) };
  return Object.fromEntries([key].flat().map((field) => [field, item[field]]));
}

/** A stage that drops an item whose key has been seen in this pass, as `duplicate`. Items without a key pass, counted. */
export function dropDuplicates<T extends object = Item>(key: ItemKey): Stage<T> {
  const stage: StageFunction<T> = async (item, { isFirst, count }) => {
    const value = keyOf(item as Item, key);
    if (value === undefined) {
      count("items without a key to compare");
      return item;
    }
    // The key's definition goes in front, so that two such stages with different keys don't mix their values.
    const first = await isFirst(`${key}\n${value}`);
    return first ? item : drop(DUPLICATE);
  };
  return Object.assign(stage, { [DEDUPES_BY]: String(key) });
}

/** Whether the stage is `dropDuplicates(key)`. */
export function dedupesBy(stage: Stage, key: ItemKey): boolean {
  return DEDUPES_BY in stage && stage[DEDUPES_BY] === String(key);
}

/** The stages of one crawl. */
export class Pipeline {
  readonly #stages: Exclude<Stage, StageFunction>[];
  /** Only the stages whose `open` has succeeded are closed. */
  readonly #opened: Exclude<Stage, StageFunction>[] = [];

  constructor(stages: Stage[]) {
    this.#stages = stages.map((stage, i) => {
      if (typeof stage === "function") return { process: stage };
      if (typeof stage?.process === "function") return stage;
      throw new TypeError(`Stage ${i + 1} of the pipeline must be a function, or an object with a process function`);
    });
  }

  get isEmpty(): boolean {
    return this.#stages.length === 0;
  }

  async open(): Promise<void> {
    for (const stage of this.#stages) {
      await stage.open?.();
      this.#opened.push(stage);
    }
  }

  /** Resolves to the item as the last stage left it, or to the drop that ended it. */
  async run(item: Item, context: StageContext): Promise<Item | Dropped> {
    for (const [i, stage] of this.#stages.entries()) {
      const next: unknown = await stage.process(item, context);
      if (next === undefined) continue;
      if (isDropped(next)) return next;
      if (!isItem(next)) throw new TypeError(`Stage ${i + 1} gave ${next}: give an item, or drop("reason")`);
      item = next;
    }
    return item;
  }

  /** Closes every stage that was opened, the last first, even if one throws. */
  async close(): Promise<void> {
    await using closing = new AsyncDisposableStack();
    for (const stage of this.#opened) {
      closing.defer(async () => {
        await stage.close?.();
      });
    }
  }
}
