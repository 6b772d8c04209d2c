/** Keeps what follows from an element's start tag alone. A page has the same few tags, such as `<p>`, over and over. */
import { Element } from "./nodes.ts";

/** How many functions keep their results. Each has its own place in a tag's notes. */
let placeCount = 0;

/**
 * The same function, but it runs once for all the elements that share a tag. So `compute` must read nothing of an
 * element but its name, its namespace and its attributes.
 */
export function oncePerTag<Value extends object>(compute: (element: Element) => Value): (element: Element) => Value {
  const place = placeCount++;
  return (element) => {
    const tag = Element.tag(element);
    tag.notes ??= new Array(placeCount);
    tag.notes[place] ??= compute(element);
    return tag.notes[place] as Value;
  };
}
