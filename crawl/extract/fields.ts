/** A spider that is made of selectors, for jobs that need no code. */
import { hash } from "node:crypto";
import { checkSelector } from "../../html/selectors/check.ts";
import type { Item, Page } from "./page.ts";
import type { Spider } from "./spider.ts";

/** The options that make items out of selectors. */
export interface FieldOptions {
  /** By field name: a selector, as for `page.get`. These act as a spider that follows all links. */
  fields?: Record<string, string>;
  /** With `fields`: gives an item for each match of this selector, and not one for each page. */
  each?: string;
  /** With `fields`: the field, or the fields, that make two items the same. */
  key?: string | string[];
}

function checkOne(what: string, selector: string, extract: boolean): void {
  try {
    checkSelector(selector, { extract });
  } catch (error) {
    throw new TypeError(`${what} has a bad selector. ${(error as Error).message}`);
  }
}

function checkFields(fields: Record<string, string>, { each, key = [] }: FieldOptions): void {
  const names = Object.keys(fields);
  if (names.length === 0) throw new TypeError("fields must name at least one field");
  for (const name of names) checkOne(`The field "${name}"`, fields[name], true);
  if (each !== undefined) checkOne('"each"', each, false);
  const unknownKey = [key].flat().find((name) => !names.includes(name));
  if (unknownKey !== undefined) {
    throw new TypeError(`The key "${unknownKey}" is not one of the fields, which are ${names.join(", ")}`);
  }
}

/** The spider that the options describe, if they have fields. It throws for a bad selector. */
export function spiderOfFields(options: FieldOptions): Spider | undefined {
  const { fields, each, key } = options;
  if (fields === undefined) {
    if (each === undefined && key === undefined) return undefined;
    throw new TypeError(`"${each === undefined ? "key" : "each"}" goes with fields. Give at least one field`);
  }
  checkFields(fields, options);
  const selectors = Object.entries(fields);
  return {
    version: `fields@${hash("sha256", JSON.stringify([selectors, each])).slice(0, 12)}`,
    followLinks: true,
    key,
    *parse(page: Page): Generator<Item> {
      const containers = each === undefined ? [page] : page.querySelectorAll(each);
      for (const container of containers) {
        const item = Object.fromEntries(selectors.map(([name, selector]) => [name, container.get(selector) ?? null]));
        if (Object.values(item).some((value) => value !== null)) yield item;
      }
    },
  };
}
