/** What an element's name, role, class and id say that it is for. */
import { nameSet, splitOnSpace } from "../ascii.ts";
import type { Element } from "../nodes.ts";

/** What a part of a page is for. */
export type Hint =
  /** Something to press or to choose from. */
  | "control"
  /** A form, or what is dressed as a button. */
  | "form"
  /** What helps to use the page, and says nothing of its subject: an icon, a tooltip, a label for screen readers. */
  | "aid"
  /** What a style sheet hides on a wide screen. It is a copy for phones. */
  | "narrow"
  /** What a style sheet hides until something happens, which may be a click that unfolds it. */
  | "dormant"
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
  /** What customers wrote. Except beside a product, a review is the content. */
  | "reviews"
  /** The profile or the signature of a post's writer. Outside a forum, a signature may be a function's. */
  | "poster"
  | "main"
  /** A text, or its body. */
  | "article"
  /** What a shop says of its product. */
  | "description"
  | "price"
  /** A warning, a tip or a footnote. */
  | "note";

function clueList(lists: Partial<Record<Hint, string>>): Clue[] {
  const entries = Object.entries(lists) as [Hint, string][];
  return entries.flatMap(([hint, list]) => splitOnSpace(list).map((word) => ({ word, hint })));
}

function hints(lists: Partial<Record<Hint, string>>): Map<string, Hint> {
  return new Map(clueList(lists).map(({ word, hint }) => [word, hint]));
}

const BY_NAME = hints({
  control: "button select input label",
  form: "form",
  aid: "textarea svg object",
  furniture: "nav footer dialog search",
  header: "header",
  aside: "aside",
  extra: "figcaption",
  main: "main",
  article: "article",
});

const BY_ROLE = hints({
  control: "button listbox",
  aid: "tooltip",
  furniture: "navigation menu menubar contentinfo dialog alertdialog search toolbar alert",
  header: "banner",
  aside: "complementary",
  main: "main",
  article: "article",
});

/** Words of a class or an id, and pairs of them run together. Sites in all languages name their parts in English. */
const WORDS = clueList({
  form: "form actions btn button buttons",
  aid: `sronly visuallyhidden screenreader skiplink skipto jumplink headerlink editsection tooltiptext captcha honeypot
    spinner`,
  furniture: `footer foot colophon copyright navbar navigation navheader navfooter megamenu topbar toolbar masthead
    siteheader breadcrumb breadcrumbs pagination pager flyout offcanvas popover toast modal popup dialog cookie cookies consent gdpr
    newsletter subscribe signup optin share sharing social sharedaddy shariff sociable minicart
    ad ads advert advertisement advertising adsense sponsor sponsored`,
  menu: "nav subnav sidenav topnav mainnav menu submenu drawer login dropdown prev next readmore",
  header: "header",
  aside: "sidebar aside rail",
  extra: `widget related relatedposts recommended recommendations similar upsell trending popular recent promo promotion
    cta banner subscription author authorbox authorinfo aboutauthor bio byline meta metadata postinfo postmetadata
    entryfooter pubdate readingtime readtime tags categories disclaimer disclosure legal caption credit credits
    feedback filter filters facet facets refinement refinements sort sorting searchform searchbox searchbar
    reviews rating ratings vote votes likes reactions toc tableof`,
  reviews: "review reviews testimonial testimonials qa qna",
  poster: "signature postprofile userinfo userdetails userextras usercard",
  comments: "comment comments commentlist respond disqus kommentare",
  article: `articlebody articlecontent articletext entrycontent postcontent postbody storybody storycontent blogcontent
    markdownbody`,
  description: "productdescription productdetails specifications specs measurements ingredients",
  price: "price",
  note: "note footnote footnotes admonition callout warning tip caution",
});

/** A word may give several hints. */
const BY_WORD = Map.groupBy(WORDS, ({ word }) => word);

/** Classes that tell a state or a topic, as in `has-sidebar` and `tag-cookies`, or that are a style: `md:px-menu`. */
const DESCRIPTIVE_CLASS = /^(?:has|no|not|with|without|is|tag|category|language|highlight)[-_]|[:[(]/;

/** The classes with which Bootstrap, Tailwind and many themes hide an element, or show it again on a wide screen. */
const HIDDEN = nameSet("hidden hide d-none is-hidden");
const HIDDEN_WHEN_WIDE =
  /^(?:d-(?:sm|md|lg|xl)-none|(?:sm|md|lg|xl):hidden|hid(?:e|den)[-_](?:on-)?desktop|mobile-only)$/;
const SHOWN_WHEN_WIDE = /^(?:d-(?:sm|md|lg|xl)-(?!none)|(?:sm|md|lg|xl):(?:block|flex|grid|inline|table|contents))/;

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
  const clues = [...words].flatMap((word) => BY_WORD.get(word) ?? []);
  const hiding = hidingHint(splitOnSpace(names));
  return hiding ? [...clues, { word: `.${hiding}`, hint: hiding }] : clues;
}

function hidingHint(classes: string[]): Hint | undefined {
  if (classes.some((name) => SHOWN_WHEN_WIDE.test(name))) return undefined;
  if (classes.some((name) => HIDDEN_WHEN_WIDE.test(name))) return "narrow";
  return classes.some((name) => HIDDEN.has(name)) ? "dormant" : undefined;
}
