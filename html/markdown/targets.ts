/** Finds where links and images point. */
import { nameSet } from "../ascii.ts";
import type { Element } from "../nodes.ts";
import { collapseSpace } from "../rendering.ts";
import type { Target } from "./model.ts";

/** URLs that run or hold content, rather than point to it. */
const UNSAFE_SCHEMES = nameSet("javascript vbscript data blob");

/** Where pages that load images late keep the real address, while `src` has a placeholder. */
const IMAGE_SOURCES = ["data-src", "data-lazy-src", "data-original", "src"];

/**
 * A page can have one long URL written over and over: as its base, or on a link that spans many blocks. So what is
 * longer than `ordinary` draws on one allowance of characters, and is left out once that is spent.
 */
const LENGTHS = { ordinary: 300, allowance: 4_000_000 };

/** The targets of one page. */
export class Targets {
  #allowance = LENGTHS.allowance;
  /** Resolving a URL is slow, and a manual links to the same few over and over. */
  readonly #urls = new Map<string, string | undefined>();

  /** A link's target, or undefined if it has none that is safe to follow. */
  ofLink(link: Element): Target | undefined {
    const href = link.getAttribute("href");
    return href === null ? undefined : this.#target(link, href);
  }

  /** An image's target, or undefined if it has none outside the page. */
  ofImage(image: Element): Target | undefined {
    for (const name of IMAGE_SOURCES) {
      const source = image.getAttribute(name);
      const target = source ? this.#target(image, source) : undefined;
      if (target) return target;
    }
    const [firstCandidate] = image.getAttribute("srcset")?.trimStart().match(/^\S*[^\s,]/) ?? [];
    return firstCandidate ? this.#target(image, firstCandidate) : undefined;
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
    if (!this.#urls.has(reference)) this.#urls.set(reference, safeUrl(reference, element.baseURI));
    const url = this.#urls.get(reference);
    return url === undefined ? undefined : { url, title: collapseSpace(title) };
  }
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
