/** Finds where a page goes on from its subject to other products that have no picture or class to tell them by. */
import { nameSet } from "../ascii.ts";
import type { Element } from "../nodes.ts";
import type { Amount } from "./amounts.ts";
import type { Passage, Span } from "./passage.ts";
import type { Places } from "./places.ts";
import { anyPhrase, namesOf, similarity } from "./wording.ts";

/** What a page shows after its headline. */
export interface Surroundings {
  passage: Passage;
  places: Places;
  headline: Element;
  /** The amounts that may be the subject's own. */
  amounts: Amount[];
  /** Where the page first says that its subject can't be bought. It is infinite if the page doesn't say so. */
  soldOutAt: number;
}

/** An element, and its part of the passage. */
interface Part extends Span {
  element: Element;
  text: string;
}

/** In characters of visible text. */
const LONGEST = { card: 300, name: 150 };

/** A name that is this like the headline is the subject's own. */
const SAME_NAME = 0.8;

const OFFERS_OTHERS = anyPhrase(
  `^(?:you (?:may|might) (?:also )?like|(?:related|similar|recommended) (?:products|items)|recommended for you
    |customers (?:also|who)|recently viewed|ähnliche (?:produkte|artikel)|kunden kauften|produits similaires
    |vous aimerez|productos relacionados|produtos relacionados|prodotti correlati)`,
);

const ENTRY_NAMES = nameSet("li article tr");
const ENTRY_CLASS = /(?:^|\s)(?:product|item|(?:\S{0,40}[-_])?(?:card|tile)|product[-_]{0,2}item)(?:\s|$)/i;

/** The class or address of a link that tells more about a product, and names no other. */
const DETAIL_LINK = /brand|vendor|manufacturer|seller|author|review|rating/i;

/** The parts of the passage in which another name stands between the headline and an amount. */
export function otherProducts(surroundings: Surroundings): Span[] {
  const finder = new Finder(surroundings);
  return surroundings.amounts.flatMap((amount) => finder.sectionAround(amount) ?? finder.cardAround(amount) ?? []);
}

class Finder {
  readonly #page: Surroundings;
  readonly #headline: Part;
  readonly #headings: Part[];
  readonly #links: Part[];

  constructor(page: Surroundings) {
    this.#page = page;
    this.#headline = this.#partOf(page.headline);
    // A name that follows all the amounts is the name of none, and links take long to resolve.
    const lastAmount = page.amounts.at(-1)?.start ?? -1;
    const elements = [...page.passage.elements()].filter((element) => page.passage.spanOf(element)!.end <= lastAmount);
    this.#headings = this.#otherNames(elements.filter((element) => isHeading(element, page.passage)));
    this.#links = this.#otherNames(elements.filter((element) => leadsToProduct(element, page.places)));
  }

  #partOf(element: Element): Part {
    const { passage } = this.#page;
    const text = passage.textOf(element) || (element.children[0]?.getAttribute("alt") ?? "");
    return { element, text, ...passage.spanOf(element)! };
  }

  /** Those of some elements that follow the headline and have another name. */
  #otherNames(elements: Element[]): Part[] {
    const { amounts, places } = this.#page;
    return elements.map((element) => this.#partOf(element)).filter(({ element, text, start, end }) => {
      if (start < this.#headline.end || text.length > LONGEST.name || !/\p{L}{2}/u.test(text)) return false;
      if (amounts.some((amount) => amount.start >= start && amount.start < end)) return false;
      return places.of(element) === "own" && similarity(text, this.#headline.text) < SAME_NAME;
    });
  }

  /**
   * A section is about other products if its heading says so. So it is, whatever the heading says, if the subject has
   * been called sold out and given no price. Any other heading may be a subtitle.
   */
  sectionAround(amount: Amount): Span | undefined {
    const { amounts, soldOutAt } = this.#page;
    const above = this.#headings.filter(({ end }) => end <= amount.start);
    const nearest = above.at(-1);
    if (nearest && soldOutAt < nearest.start && amount === amounts[0]) return { start: nearest.start, end: Infinity };
    const sections = above.filter(({ text }) => OFFERS_OTHERS.test(text)).map((heading) => this.#onwardFrom(heading));
    return sections.find(({ end }) => amount.start < end);
  }

  /**
   * A card has a name and then an amount. A maker's name may stand so above the subject's own price, so a card must
   * also be an entry of a list, have a linked title, or come after a heading or the words that the subject is sold out.
   */
  cardAround(amount: Amount): Span | undefined {
    const wrappers = this.#page.passage.wrappersAt(amount.start, LONGEST.card).map((element) => this.#partOf(element));
    const holdersOf = (name: Part | undefined): Part[] =>
      wrappers.filter((wrapper) => name && this.#opensWith(wrapper, name));
    const link = this.#links.findLast(({ end }) => end <= amount.start);
    const title = this.#headings.findLast(({ end }) => end <= amount.start);
    if (!link) return holdersOf(title).find(({ start }) => this.#followsHeading(start));

    const holders = holdersOf(link);
    const isLinkedTitle = title?.text === link.text;
    const isSetOff = ({ start }: Span): boolean => this.#page.soldOutAt < start || this.#followsHeading(start);
    const card = holders.find(({ element }) => isEntry(element)) ??
      holders.find((one) => isLinkedTitle || isSetOff(one));
    if (card) return card;
    // A card may have no element of its own.
    return amount.start <= link.end + 1 && this.#followsHeading(link.start) ? this.#onwardFrom(link) : undefined;
  }

  /** Whether a part holds a name, and before it neither the headline nor an amount. */
  #opensWith({ start }: Span, name: Span): boolean {
    if (start < this.#headline.end || start > name.start) return false;
    return !this.#page.amounts.some((amount) => amount.end > start && amount.end <= name.start);
  }

  #followsHeading(position: number): boolean {
    return this.#headings.some(({ end }) => end <= position);
  }

  /** From a part to the end of its parent. */
  #onwardFrom({ element, start }: Part): Span {
    return { start, end: this.#page.passage.spanOf(element.parentElement!)!.end };
  }
}

/** Words that offer other products act as a heading in a plain block too. */
function isHeading(element: Element, passage: Passage): boolean {
  if (/^h[1-6]$/.test(element.localName)) return true;
  const isPlainBlock = (element.localName === "div" || element.localName === "p") && element.children.length === 0;
  return isPlainBlock && OFFERS_OTHERS.test(passage.textOf(element));
}

function leadsToProduct(element: Element, places: Places): boolean {
  if (element.localName !== "a" || !places.isInLink(element)) return false;
  return !DETAIL_LINK.test(`${namesOf(element)} ${element.getAttribute("href")}`);
}

function isEntry(element: Element): boolean {
  return ENTRY_NAMES.has(element.localName) || ENTRY_CLASS.test(element.getAttribute("class") ?? "");
}
