/** Finds where links and images point. */
import { nameSet } from "../ascii.ts";
import { imageAddress } from "../images.ts";
import type { Element } from "../nodes.ts";
import { collapseSpace } from "../rendering.ts";
import type { Target } from "./model.ts";

/** URLs that run or hold content, rather than point to it. */
const UNSAFE_SCHEMES = nameSet("javascript vbscript data blob");

/**
 * A page can have one long URL written over and over: as its base, or on a link that spans many blocks. So what is
 * longer than `ordinary` draws on one allowance of characters, and is left out once that is spent.
 */
const LENGTHS = { ordinary: 300, allowance: 4_000_000 };

/** A fragment that resolving leaves as it is, and that changes nothing before it. */
const PLAIN_FRAGMENT = /(?<![^!-~])#[\w.-]+$/y;

/** The targets of one page. */
export class Targets {
  readonly #wantsLinks: boolean;
  #allowance = LENGTHS.allowance;
  /** Resolving a URL is slow, and a manual links to the same few pages over and over. */
  readonly #urls = new Map<string, string | undefined>();

  constructor({ links }: { links: boolean }) {
    this.#wantsLinks = links;
  }

  /** A link's target, or undefined if none is wanted, or it has none that is safe to follow. */
  ofLink(link: Element): Target | undefined {
    if (!this.#wantsLinks) return undefined;
    const href = link.getAttribute("href");
    return href === null ? undefined : this.#target(link, href);
  }

  /** An image's target, or undefined if it has none outside the page. */
  ofImage(image: Element): Target | undefined {
    const address = imageAddress(image);
    return address === undefined ? undefined : this.#target(image, address);
  }

  /** Whether a target may be written once more. If so, that is taken from the allowance. */
  mayWrite({ url, title }: Target): boolean {
    return this.#spend(url.length + title.length);
  }

  #spend(length: number): boolean {
    const cost = Math.max(0, length - LENGTHS.ordinary);
    if (cost > this.#allowance) return false;
    this.#allowance -= cost;
    return true;
  }

  #target(element: Element, reference: string): Target | undefined {
    // Embedded images are long and common, and must not use up the allowance.
    if (reference.startsWith("data:")) return undefined;
    const title = element.getAttribute("title") ?? "";
    if (!this.#spend(element.baseURI.length + reference.length + title.length)) return undefined;
    const fragment = plainFragmentOf(reference);
    const page = reference.slice(0, reference.length - fragment.length);
    if (!this.#urls.has(page)) this.#urls.set(page, safeUrl(page, element.baseURI));
    const url = this.#urls.get(page);
    return url === undefined ? undefined : { url: url + fragment, title: collapseSpace(title) };
  }
}

function plainFragmentOf(reference: string): string {
  const start = reference.indexOf("#");
  PLAIN_FRAGMENT.lastIndex = start;
  return start >= 0 && PLAIN_FRAGMENT.test(reference) ? reference.slice(start) : "";
}

function safeUrl(reference: string, base: string): string | undefined {
  const url = absolute(reference, base);
  const scheme = /^([a-z]+):/i.exec(url)?.[1].toLowerCase() ?? "";
  return UNSAFE_SCHEMES.has(scheme) ? undefined : url;
}

/** A URL that is absolute already, or that has nothing to be resolved against, stays as the page has it. */
function absolute(reference: string, base: string): string {
  // A browser ignores control characters here, so `java\tscript:` runs too.
  const written = reference.replace(/\p{Cc}/gu, "").trim();
  if (base === "about:blank" || /^[a-z]+:\/\/[^\\]*$/i.test(written)) return written;
  return URL.parse(written, base)?.href ?? written;
}
