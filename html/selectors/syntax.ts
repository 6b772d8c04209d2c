/** A selector once it has been read, in the words of Selectors Level 4. */

export type Combinator = " " | ">" | "+" | "~";

export type AttributeOperator = "=" | "~=" | "|=" | "^=" | "$=" | "*=";

export interface AttributeSelector {
  kind: "attribute";
  name: string;
  /** Written `[*|name]`. */
  anyNamespace: boolean;
  /** Without one, any value matches. */
  operator?: AttributeOperator;
  value: string;
  /** `i` ignores case, and `s` doesn't. Without either, that depends on the attribute. */
  modifier?: "i" | "s";
}

/** Matches the siblings whose position, counted from 1, is `step * n + offset` for some n from 0 up. */
export interface NthSelector {
  kind: "nth";
  step: number;
  offset: number;
  fromEnd: boolean;
  /** Which siblings are counted: all, those of the element's own type, or those that match a list. */
  among: "all" | "type" | ComplexSelector[];
}

export type SimpleSelector =
  | { kind: "type"; name: string; anyNamespace: boolean }
  | { kind: "id" | "class"; name: string }
  | { kind: "is" | "not" | "has"; list: ComplexSelector[] }
  | { kind: "lang"; ranges: string[] }
  | { kind: "contains"; text: string }
  | { kind: "scope" | "root" | "empty" | "target" | "selected" | "never" }
  | AttributeSelector
  | NthSelector;

/** The conditions on one element. `*` has none. */
export interface CompoundSelector {
  /** What joins it to the compound on its left. The first has a space, except in `:has(> a)` and the like. */
  combinator: Combinator;
  conditions: SimpleSelector[];
}

/** What `get` takes from a match instead of its visible text: `::text`, `::attr(name)`, `::url` or `::price`. */
export type Extraction = { kind: "text" | "url" | "price" } | { kind: "attr"; name: string };

/** One selector of a comma-separated list. */
export interface ComplexSelector {
  compounds: CompoundSelector[];
  extraction?: Extraction;
}
