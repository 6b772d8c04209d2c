/** Finds an image's real address. A page that loads images late has a placeholder in `src`, and the address elsewhere. */
import type { Element } from "./nodes.ts";

/** A script copies these to `src`, whatever that holds. */
const LAZY_SOURCE = /^data-(?:src|original|lazy|lazyload)$|-lazy-?src$/;

/** These may name another picture, such as the one for zooming in. That is still better than a placeholder. */
const OTHER_SOURCE = /-src(?:-[a-z]+)?$|^data-image$/;

const PLACEHOLDER_FILE = /(?:blank|spacer|placeholder|pixel|transparent|1x1|lazy|loading)[\w-]{0,20}\.\w+(?:$|\?)/i;

/** Nothing, a switch, embedded data, or a pattern that a script fills in, such as `kettle_{width}x.jpg`. */
const NO_ADDRESS = /^\s*(?:$|(?:true|false)$|data:|about:)|\{\w+\}/i;

/** An address, and the width or density that follows it (HTML standard, §4.8.4.3.10). */
const SRCSET_CANDIDATE = /([^\s,]\S*)(?:(?<!,)\s+([^,]*))?/g;

/** How many elements before an image in a `<picture>` are asked for an address. */
const MAX_SOURCES = 8;

/** The address of an image's file, as it is written, or undefined if the page gives none. */
export function imageAddress(image: Element): string | undefined {
  const lazySource = valuesOf(image, LAZY_SOURCE).find(isAddress);
  if (lazySource) return lazySource;
  const source = image.getAttribute("src") ?? "";
  if (isAddress(source) && !PLACEHOLDER_FILE.test(source)) return source;
  return [...fromSourceSets(image), ...valuesOf(image, OTHER_SOURCE), ...fromPicture(image), source].find(isAddress);
}

function isAddress(value: string): boolean {
  return !NO_ADDRESS.test(value);
}

function valuesOf({ attributes }: Element, names: RegExp): string[] {
  return attributes.filter(({ name }) => names.test(name)).map(({ value }) => value);
}

function fromSourceSets(element: Element): string[] {
  return [...valuesOf(element, /-srcset$/), ...valuesOf(element, /^srcset$/)].map(widestCandidate);
}

/** Of candidates that state no width, it is the first. */
function widestCandidate(srcset: string): string {
  let widest = { address: "", width: -1 };
  for (const [, address, descriptor = ""] of srcset.matchAll(SRCSET_CANDIDATE)) {
    const width = Number(/^(\d+)w/.exec(descriptor)?.[1] ?? 0);
    if (width > widest.width) widest = { address: address.replace(/,$/, ""), width };
  }
  return widest.address;
}

function fromPicture(image: Element): string[] {
  const picture = image.parentElement;
  if (picture?.localName !== "picture") return [];
  // The image after the sources is the only one that a picture has.
  if (picture.children.slice(0, MAX_SOURCES + 1).find((child) => child.localName === "img") !== image) return [];
  return picture.children.slice(0, MAX_SOURCES).filter((child) => child.localName === "source").flatMap(fromSourceSets);
}
