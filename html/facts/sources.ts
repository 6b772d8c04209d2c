/** Where the values of a product were read. */

/** A kind of structured data. */
export type Syntax = "json-ld" | "microdata" | "open-graph";

/** `page` is the visible text, and `url` the page's address. */
export type Source = Syntax | "page" | "url";

/** A value and its source. */
export interface Found<Value> {
  value: Value;
  source: Source;
}

/** It is undefined for a missing value, so that `??` leads on to the next source. */
export function found<Value>(value: Value | undefined, source: Source | undefined): Found<Value> | undefined {
  return value === undefined || source === undefined ? undefined : { value, source };
}
