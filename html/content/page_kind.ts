/** Tells the kinds of page apart on which the same markup means different things. */
import { type Document, type Element, ELEMENT_NODE, nextNode } from "../nodes.ts";

/**
 * What readers wrote is the content of a discussion, and only a comment on anything else. Cards of products are the
 * content of a listing, and only a distraction on the page of one product.
 */
export type PageKind = "discussion" | "product" | "listing" | "other";

/** What the page's layout shows. */
export interface Shape {
  /** Whether its heading has a price that is on no card. */
  hasOwnPrice: boolean;
  /** Whether it has a button to buy with, or a line about stock, that is on no card. That takes a search. */
  tellsAvailability: () => boolean;
  /** Whether a list of cards soon follows its heading. */
  leadsWithCards: boolean;
  /** Whether it has cards under a heading such as "Similar items". */
  recommends: boolean;
  /** Whether cards are a large part of its text. */
  isMostlyCards: boolean;
}

/** The types of schema.org for threads and for questions with answers. */
const THREAD_TYPE = /\b(?:DiscussionForumPosting|QAPage)\b/;
const PRODUCT_TYPE = /"@type"\s*:\s*(?:\[\s*)?"Product(?:Group)?"|schema\.org\/Product$/;
/** A list of products and an article about one describe products too. */
const OTHER_TYPE = /"@type"\s*:\s*(?:\[\s*)?"(?:ItemList|CollectionPage|\w*Article|BlogPosting)"/;

/** The usual parts of the addresses of a thread and of a product. A marketplace names a product by its number. */
const THREAD_URL = /[/.](?:forums?|threads?|discussions?|questions|comments|viewtopic|showthread|community)[/.]/;
const PRODUCT_URL = /\/(?:products?|items?|p|pdp)\/.|\/\d{8,}(?:[/?]|$)/;

/** A page may describe its product both in JSON-LD and in microdata. More descriptions are of other products. */
const MAX_DESCRIPTIONS = 2;

/** What a page's structured data says that it is. */
interface Declarations {
  isThread: boolean;
  isProduct: boolean;
}

export function isShop(kind: PageKind): boolean {
  return kind === "product" || kind === "listing";
}

export function kindOf(
  document: Document,
  { hasOwnPrice, leadsWithCards, tellsAvailability, isMostlyCards, recommends }: Shape,
): PageKind {
  if (THREAD_URL.test(document.URL)) return "discussion";
  const declared = readDeclarations(document);
  if (declared.isThread) return "discussion";
  // A listing's filters may have prices and lines about stock. To take it for a product would cost all its cards.
  if (leadsWithCards && isMostlyCards && !(declared.isProduct && hasOwnPrice)) return "listing";
  // Any one sign misleads: a service has a price, and a shop's theme may call all its pages products.
  const signs = [declared.isProduct, hasOwnPrice, recommends, PRODUCT_URL.test(document.URL)].filter(Boolean).length;
  if (signs >= 2 || (signs === 1 && tellsAvailability())) return "product";
  return leadsWithCards ? "listing" : "other";
}

function readDeclarations(document: Document): Declarations {
  const types: string[] = [];
  let isSharedAsProduct = false;
  for (let node = document.firstChild; node; node = nextNode(node, document)) {
    if (node.nodeType !== ELEMENT_NODE) continue;
    if (node.localName === "meta") isSharedAsProduct ||= isOpenGraphProduct(node);
    const declared = typesOf(node);
    if (declared) types.push(declared);
  }
  const descriptions = types.filter((text) => PRODUCT_TYPE.test(text)).length;
  const describesOne = descriptions > 0 && descriptions <= MAX_DESCRIPTIONS;
  return {
    isThread: types.some((text) => THREAD_TYPE.test(text)),
    isProduct: isSharedAsProduct || (describesOne && !types.some((text) => OTHER_TYPE.test(text))),
  };
}

/** The text in which an element names types of schema.org, if it does. */
function typesOf(element: Element): string | null {
  const isJsonLd = element.localName === "script" && element.getAttribute("type") === "application/ld+json";
  return isJsonLd ? element.textContent : element.getAttribute("itemtype");
}

function isOpenGraphProduct(meta: Element): boolean {
  return meta.getAttribute("property") === "og:type" && /product(?:\.item)?$/.test(meta.getAttribute("content") ?? "");
}
