/** Keeps what takes a look at a whole page, since each field of each item may ask for it again. */
import { Document } from "./nodes.ts";

/** The same function, but it runs at most once for each page. */
export function oncePerPage<Value>(compute: (document: Document) => Value): (document: Document) => Value {
  return (document) => {
    const store = Document.store(document);
    if (!store.has(compute)) store.set(compute, compute(document));
    return store.get(compute) as Value;
  };
}
