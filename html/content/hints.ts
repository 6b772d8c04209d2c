/** What an element's name, role, class and id say that it is for. */
import { nameSet, namesIn, splitOnSpace } from "../ascii.ts";
import type { Element } from "../nodes.ts";
import { oncePerTag } from "../once_per_tag.ts";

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
  return entries.flatMap(([hint, list]) => namesIn(list).map((word) => ({ word, hint })));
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
    spinner scrolltop backtotop`,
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
  comments: "comment comments commentlist nocomments pingback trackback respond disqus kommentare",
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

/** How many classes, and how many whole attributes, have their clues kept. */
const MAX_REMEMBERED = 10_000;

/** What an element's markup says that it is for. */
export interface Hints {
  /** What its name or role says. These are more reliable than the words of a class. */
  declared: Hint | undefined;
  /** The clues in its class, id and `itemprop`. */
  clues: readonly Clue[];
}

export const hintsOf: (element: Element) => Hints = oncePerTag((element) => {
  return { declared: declaredHint(element), clues: cluesOf(element) };
});

function declaredHint(element: Element): Hint | undefined {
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

function cluesOf(element: Element): readonly Clue[] {
  let clues = NO_CLUES;
  for (const { name, value } of element.attributes) {
    const isRead = name === "class" || name === "itemprop" || (name === "id" && !isNamedAfterText(element));
    if (!isRead) continue;
    const found = cluesInAttribute(value.slice(0, MAX_ATTRIBUTE_LENGTH));
    if (found.length > 0) clues = clues.length === 0 ? found : [...clues, ...found];
  }
  return clues;
}

// Classes repeat a great deal, both within a page and across the pages of a site.
const rememberedMeaningOf = remembering(meaningOf);
const cluesInAttribute = remembering((value) => {
  return combine(splitOnSpace(value).map(rememberedMeaningOf).filter((meaning) => meaning !== MEANINGLESS));
});

/** The same function, but it keeps its results until it has too many. */
function remembering<Result>(compute: (text: string) => Result): (text: string) => Result {
  const results = new Map<string, Result>();
  return (text) => {
    let result = results.get(text);
    if (result === undefined) {
      if (results.size >= MAX_REMEMBERED) results.clear();
      result = compute(text);
      // The text may be a slice of its page's source, and would keep all of that alive. What is joined is a new string.
      results.set([text.slice(0, 1), text.slice(1)].join(""), result);
    }
    return result;
  };
}

function isNamedAfterText(element: Element): boolean {
  if (NAMED_AFTER_TEXT.has(element.localName)) return true;
  const isSection = element.localName === "section" && !element.hasAttribute("class");
  return isSection || SECTION_CLASS.test(element.getAttribute("class") ?? "");
}

/** What one class says. */
interface ClassMeaning {
  clues: readonly Clue[];
  /** What it does to its element on a wide screen. */
  effect: "shows" | "narrow" | "dormant" | undefined;
}

const MEANINGLESS: ClassMeaning = { clues: NO_CLUES, effect: undefined };

function meaningOf(name: string): ClassMeaning {
  const clues = DESCRIPTIVE_CLASS.test(name) ? NO_CLUES : cluesIn(name);
  const effect = effectOf(name);
  return clues.length > 0 || effect ? { clues, effect } : MEANINGLESS;
}

function cluesIn(name: string): readonly Clue[] {
  let clues = NO_CLUES;
  let previous = "";
  for (const word of wordsIn(name)) {
    const alone = BY_WORD.get(word);
    if (alone) clues = [...clues, ...alone];
    const paired = previous !== "" && word !== "" ? BY_WORD.get(previous + word) : undefined;
    if (paired) clues = [...clues, ...paired];
    previous = word;
  }
  return clues;
}

/** In lower case. What is no word is an empty string, so that those on either side of it don't make a pair. */
function wordsIn(name: string): string[] {
  const spaced = /[A-Z]/.test(name) ? name.replace(/([a-z]{2})([A-Z][a-z])/g, "$1 $2").toLowerCase() : name;
  const parts = spaced.match(/[a-z\d]+/g) ?? [];
  if (!/\d/.test(name)) return parts;
  // `sidebar2` is a sidebar, but `ad37` is part of a hash.
  return parts.map((part) => /^[a-z]+$|^[a-z]{4,}(?=\d{1,2}$)/.exec(part)?.[0] ?? "");
}

function effectOf(name: string): ClassMeaning["effect"] {
  if (HIDDEN.has(name)) return "dormant";
  if (HIDDEN_WHEN_WIDE.test(name)) return "narrow";
  return SHOWN_WHEN_WIDE.test(name) ? "shows" : undefined;
}

/** The clues that the classes of one attribute give together. */
function combine(meanings: ClassMeaning[]): readonly Clue[] {
  if (meanings.length === 0) return NO_CLUES;
  const clues = [...new Set(meanings.flatMap((meaning) => meaning.clues))];
  const effects = meanings.map(({ effect }) => effect);
  if (effects.includes("shows")) return clues;
  if (effects.includes("narrow")) return [...clues, { word: ".narrow", hint: "narrow" }];
  return effects.includes("dormant") ? [...clues, { word: ".dormant", hint: "dormant" }] : clues;
}
