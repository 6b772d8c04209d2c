/** Reads schema.org's data as sites write it: with names in any case, and one value or a list alike. */
import { decodeEntities } from "../entities.ts";
import { oneLine } from "./wording.ts";

type Fields = Record<string, unknown>;

// With references, a few objects can describe a huge tree. So each value that is read is paid for from a budget,
// counted in characters, that grows with the data.
const BASE_BUDGET = 1_000_000;
const BUDGET_PER_CHARACTER = 30;
const COST_OF_A_VALUE = 20;
/** Whoever is given a thing goes on to read many of its properties. */
const COST_OF_A_THING = 500;

/** Of a text value, only so much is read. */
const LONGEST_TEXT = 5000;

/** An object of JSON-LD or an item of microdata. */
export class Thing {
  readonly #properties = new Map<string, unknown>();
  readonly #graph: Graph;

  constructor(fields: Fields, graph: Graph) {
    this.#graph = graph;
    for (const [name, value] of Object.entries(fields)) this.#properties.set(shortName(name).toLowerCase(), value);
  }

  /** Whether one of its types matches a pattern. Types are matched in lower case, without their vocabulary. */
  is(pattern: RegExp): boolean {
    return this.texts("@type").some((type) => pattern.test(shortName(type).toLowerCase()));
  }

  #values(name: string): unknown[] {
    const value = this.#properties.get(name.toLowerCase()) ?? [];
    return this.#graph.read(value);
  }

  /** The values of a property that are things. A reference by `@id` gives the thing that it names. */
  things(name: string): Thing[] {
    return this.#values(name).filter(isFields).map((fields) => this.#graph.thingOf(fields));
  }

  /** The values of a property as text. A thing among them gives its own `label`, which is its name by default. */
  texts(name: string, label = "name"): string[] {
    return this.#values(name).flatMap((value) => {
      if (!isFields(value)) return textOf(value) ?? [];
      const thing = this.#graph.thingOf(value);
      return textOf(thing.#values(label)[0] ?? thing.#values("@value")[0]) ?? [];
    });
  }

  /** The first text of the first of these properties that has one. */
  text(...names: string[]): string | undefined {
    return names.map((name) => this.texts(name)[0]).find((text) => text !== undefined);
  }
}

/** The objects of one page, by which a reference finds what it names. */
class Graph {
  readonly #byId = new Map<string, Fields>();
  readonly #things = new Map<Fields, Thing>();
  #budget = BASE_BUDGET;

  constructor(values: unknown[]) {
    const pending = [...values];
    while (pending.length > 0) {
      const value = pending.pop();
      this.#budget += BUDGET_PER_CHARACTER * costOf(value);
      if (typeof value !== "object" || value === null) continue;
      for (const inner of Object.values(value)) pending.push(inner);
      if (isFields(value) && typeof value["@id"] === "string" && !isReference(value)) {
        this.#byId.set(value["@id"], value);
      }
    }
  }

  /** A property's values as a list. It is empty once the budget is spent. */
  read(value: unknown): unknown[] {
    if (this.#budget < 0) return [];
    // Some templates put a list in a list.
    const values = Array.isArray(value) ? value.flat() : [value];
    this.#budget -= COST_OF_A_VALUE;
    for (const one of values) this.#budget -= isFields(one) ? COST_OF_A_THING : costOf(one);
    return values;
  }

  thingOf(written: Fields): Thing {
    const known = this.#things.get(written);
    if (known) return known;
    const target = isReference(written) ? this.#byId.get(written["@id"] as string) : undefined;
    const thing = target ? this.thingOf(target) : new Thing(written, this);
    this.#things.set(written, thing);
    return thing;
  }
}

/** The things that a page's data is about: those at its top, in its `@graph`, and each one's `mainEntity`. */
export function topLevelThings(values: unknown[]): Thing[] {
  const graph = new Graph(values);
  const objects = values.filter(isFields).flatMap((fields) => [fields, fields["@graph"]].flat());
  const outer = objects.filter(isFields).map((fields) => graph.thingOf(fields));
  return [...new Set(outer.flatMap((thing) => [thing, ...thing.things("mainEntity")]))];
}

function isFields(value: unknown): value is Fields {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

function isReference(fields: Fields): boolean {
  return "@id" in fields && Object.keys(fields).every((name) => name === "@id" || name === "@type");
}

function costOf(value: unknown): number {
  return COST_OF_A_VALUE + (typeof value === "string" ? value.length : 0);
}

/** `InStock` for `https://schema.org/InStock` and `schema:InStock`. */
export function shortName(name: string): string {
  return name.slice(Math.max(name.lastIndexOf("/"), name.lastIndexOf(":")) + 1);
}

/** Templates often escape a JSON string as if it were HTML. */
function textOf(value: unknown): string | undefined {
  if (typeof value === "number") return String(value);
  return typeof value === "string" ? oneLine(decodeEntities(value.slice(0, LONGEST_TEXT), true)) : undefined;
}
