/** Joins the methods of nodes, such as `querySelector` and `innerHTML`, to the code that does their work. */
import type { Queries } from "./nodes.ts";
import { extractValues } from "./selectors/extract.ts";
import { closestMatch, findElements, matchesSelector } from "./selectors/find.ts";
import { serializeChildren, serializeElement } from "./serialize.ts";

/** What a parser gives to each document that it makes. */
export const QUERIES: Queries = {
  findElements,
  matchesSelector,
  closestMatch,
  extractValues,
  serializeChildren,
  serializeElement,
};
