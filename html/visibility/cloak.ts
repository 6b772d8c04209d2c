/** Finds the element with which a page hides all its content until its script has run. */
import { nameSet } from "../ascii.ts";
import type { Element, Text } from "../nodes.ts";
import { oncePerPage } from "../once_per_page.ts";
import { styleOf } from "../style.ts";
import { type Visitor, walk } from "../walk.ts";
import { isPopUp } from "./pop_ups.ts";

/** In characters. */
const LIMITS = {
  /** A shorter run of text is a label, and no prose. */
  minRun: 40,
  /** A page that shows this much prose has content of its own, whatever it hides. */
  maxShown: 300,
  /** What is hidden must have this much text, and so many times what is shown. */
  minHidden: 200,
  minRatio: 4,
};

/** What these say is not the page's content, so a page that shows nothing else is still waiting. */
const NOT_CONTENT = nameSet("nav footer aside noscript select");

/** What is shown and hidden together: the visible page, or a hidden element. Those hidden inside it count apart. */
interface Layer {
  element: Element | undefined;
  outer: Layer | undefined;
  length: number;
  prose: number;
  /** Whether it has an `<h1>`. */
  hasHeading: boolean;
}

function newLayer(element?: Element, outer?: Layer): Layer {
  return { element, outer, length: 0, prose: 0, hasHeading: false };
}

/** Whether a hidden element holds the content of a page that shows next to nothing. */
export function isCloak(element: Element): boolean {
  return element.firstChild !== null && cloaksOf(element.ownerDocument).has(element);
}

const cloaksOf = oncePerPage((document): ReadonlySet<Element> => {
  const reader = new LayerReader();
  if (document.body) walk(document.body, reader);
  const [shown, ...hidden] = reader.layers;
  const candidates = hidden.filter((layer) => outweighs(layer, shown));
  const [largest] = candidates.sort((first, second) => contentOf(second) - contentOf(first));
  const cloaks = new Set<Element>();
  for (let layer = largest; layer?.element; layer = layer.outer!) cloaks.add(layer.element);
  return cloaks;
});

/** A listing has no prose. Its labels count if they are under the page's heading. */
function contentOf({ hasHeading, length, prose }: Layer): number {
  return hasHeading ? length : prose;
}

function outweighs(hidden: Layer, shown: Layer): boolean {
  // A product's page may show little more than its heading, and hide long terms of sale.
  if (shown.prose >= LIMITS.maxShown || (shown.hasHeading && !hidden.hasHeading)) return false;
  return contentOf(hidden) >= Math.max(LIMITS.minHidden, LIMITS.minRatio * contentOf(shown));
}

class LayerReader implements Visitor {
  /** The visible page is first. */
  readonly layers: Layer[] = [newLayer()];
  #current: Layer = this.layers[0];

  enter(element: Element): boolean {
    const name = element.localName;
    const isSettled = this.layers[0].prose >= LIMITS.maxShown;
    if (isSettled || NOT_CONTENT.has(name)) return false;
    const { display, startsHidden } = styleOf(element);
    if (display === "none") return false;
    if (startsHidden && name !== "body") {
      if (isPopUp(element)) return false;
      this.#current = newLayer(element, this.#current);
      this.layers.push(this.#current);
    }
    if (name === "h1") this.#current.hasHeading = true;
    return true;
  }

  leave(element: Element): void {
    if (element === this.#current.element) this.#current = this.#current.outer!;
  }

  text(node: Text): void {
    const { length } = node.data.trim();
    this.#current.length += length;
    if (length >= LIMITS.minRun && node.parentElement?.localName !== "a") this.#current.prose += length;
  }
}
