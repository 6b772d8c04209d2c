/** What an element's name, role, class and id say that it is for. */
import { nameSet, splitOnSpace } from "../ascii.ts";
import type { Element } from "../nodes.ts";

/** What a part of a page is for. */
export type Hint =
  /** Something to press or fill in, or a label for screen readers. */
  | "control"
  /** What surrounds the content on every page, such as a footer, an advert or a cookie notice. */
  | "furniture"
  /** Furniture if it has links. A restaurant's menu has none. */
  | "menu"
  /** The site's header, or else the content's own. */
  | "header"
  /** What stands beside the content. */
  | "aside"
  /** What often comes with content, such as related pages or a note on the author, but may be the content itself. */
  | "extra"
  /** What readers wrote. In a forum that is the content. */
  | "comments"
  /** The profile or the signature of a post's writer. Outside a forum, a signature may be a function's. */
  | "poster"
  | "main"
  /** A text, or its body. */
  | "article"
  | "price"
  /** A warning, a tip or a footnote. */
  | "note";

function hints(lists: Partial<Record<Hint, string>>): Map<string, Hint> {
  const entries = Object.entries(lists) as [Hint, string][];
  return new Map(entries.flatMap(([hint, list]) => [...nameSet(list)].map((word) => [word, hint] as const)));
}

const BY_NAME = hints({
  control: "button select textarea input label svg object",
  furniture: "nav footer dialog search",
  header: "header",
  aside: "aside",
  extra: "form figcaption",
  main: "main",
  article: "article",
});

const BY_ROLE = hints({
  control: "button tooltip listbox",
  furniture: "navigation menu menubar contentinfo dialog alertdialog search toolbar alert",
  header: "banner",
  aside: "complementary",
  main: "main",
  article: "article",
});

/** Words of a class or an id, and pairs of them run together. Sites in all languages name their parts in English. */
const BY_WORD = hints({
  control: "sronly visuallyhidden screenreader skiplink skipto headerlink editsection tooltiptext",
  furniture: `footer foot colophon copyright navbar navigation navheader navfooter megamenu topbar toolbar masthead
    siteheader breadcrumb breadcrumbs pagination pager flyout offcanvas modal popup dialog cookie cookies consent gdpr
    newsletter subscribe signup optin share sharing social sharedaddy shariff sociable minicart
    ad ads advert advertisement advertising adsense sponsor sponsored`,
  menu: "nav subnav sidenav topnav mainnav menu submenu drawer login dropdown prev next readmore",
  header: "header",
  aside: "sidebar aside rail",
  extra: `widget related relatedposts recommended recommendations similar upsell trending popular recent promo promotion
    cta banner subscription author authorbox authorinfo aboutauthor bio byline meta metadata postinfo postmetadata
    entryfooter pubdate readingtime readtime tags categories disclaimer disclosure legal caption credit credits
    form feedback filter filters facet facets sort searchform searchbox searchbar actions btn button buttons
    reviews rating ratings vote votes likes reactions toc tableof`,
  poster: "signature postprofile userinfo userdetails userextras usercard",
  comments: "comment comments commentlist respond disqus kommentare",
  article: `articlebody articlecontent articletext entrycontent postcontent postbody storybody storycontent blogcontent
    markdownbody`,
  price: "price",
  note: "note footnote footnotes admonition callout warning tip caution",
});

/** Classes that tell a state or a topic, as in `has-sidebar` and `tag-cookies`, or that are a style: `md:px-menu`. */
const DESCRIPTIVE_CLASS = /^(?:has|no|not|with|without|is|tag|category|language|highlight)[-_]|[:[(]/;

/** The ids of these are made from their heading's words, which may well be "Comments" or "Cookies". */
const NAMED_AFTER_TEXT = nameSet("h1 h2 h3 h4 h5 h6 dt a span");

/** So are those of the sections that documentation tools write. */
const SECTION_CLASS = /^(?:section|sect\d|refsect\d|chapter)(?: level\d)?$/;

/** How much of a class or an id is read. */
const MAX_ATTRIBUTE_LENGTH = 400;

/** What an element's name or role says. These are more reliable than the words of a class. */
export function declaredHint(element: Element): Hint | undefined {
  const role = element.getAttribute("role");
  const byRole = role === null ? undefined : BY_ROLE.get(role);
  return byRole ?? BY_NAME.get(element.localName);
}

/** A word of a class or an id, and what it hints at. */
export interface Clue {
  word: string;
  hint: Hint;
}

export const NO_CLUES: readonly Clue[] = [];

/** Finds clues. It remembers the classes of one page, which repeat a great deal. */
export class Clues {
  readonly #byAttribute = new Map<string, readonly Clue[]>();

  of(element: Element): readonly Clue[] {
    let clues = NO_CLUES;
    for (const { name, value } of element.attributes) {
      const isRead = name === "class" || name === "itemprop" || (name === "id" && !isNamedAfterText(element));
      const found = isRead ? this.#ofAttribute(value.slice(0, MAX_ATTRIBUTE_LENGTH)) : NO_CLUES;
      if (found.length > 0) clues = [...clues, ...found];
    }
    return clues;
  }

  #ofAttribute(value: string): readonly Clue[] {
    let clues = this.#byAttribute.get(value);
    if (!clues) {
      clues = cluesIn(value);
      this.#byAttribute.set(value, clues);
    }
    return clues;
  }
}

function isNamedAfterText(element: Element): boolean {
  if (NAMED_AFTER_TEXT.has(element.localName)) return true;
  const isSection = element.localName === "section" && !element.hasAttribute("class");
  return isSection || SECTION_CLASS.test(element.getAttribute("class") ?? "");
}

function cluesIn(names: string): Clue[] {
  const words = new Set<string>();
  for (const name of splitOnSpace(names)) {
    if (DESCRIPTIVE_CLASS.test(name)) continue;
    let previous = "";
    for (const part of name.replace(/([a-z]{2})([A-Z][a-z])/g, "$1 $2").toLowerCase().split(/[^a-z\d]+/)) {
      // `sidebar2` is a sidebar, but `ad37` is part of a hash.
      const word = /^[a-z]+$|^[a-z]{4,}(?=\d{1,2}$)/.exec(part)?.[0] ?? "";
      words.add(word);
      words.add(previous + word);
      previous = word;
    }
  }
  return [...words].filter((word) => BY_WORD.has(word)).map((word) => ({ word, hint: BY_WORD.get(word)! }));
}
