/** Finds a code block's language, by the conventions of the common highlighters. */
import { nameSet } from "../ascii.ts";
import type { Element } from "../nodes.ts";

/** Highlighters wrap a `<pre>` in up to this many elements. */
const MAX_WRAPPERS = 3;

/** A class on these tells the human language, as in `language-en`. */
const PAGE_PARTS = nameSet("html body main article section");

/** From the HTML standard, GitHub, Sphinx, MediaWiki and SyntaxHighlighter. */
const ANY_CLASS = /(?:^|\s)(?:language-|highlight-(?:source-|text-(?=\w))?|mw-highlight-lang-|brush: ?)([^\s]+)/;

/** From Prettify, Pandoc, highlight.js and Org. On a wrapper these often mean something else. */
const OWN_CLASS = /(?:^|\s)(?:lang-|sourceCode |hljs |src-)([^\s]+)/;

/** What those patterns find that names no language. */
const NOT_LANGUAGES = nameSet("default none undefined null auto nohighlight wrap wrapper container block code");

/** Anything else could end the fence, or be read as an escape. */
const LANGUAGE_NAME = /^[\p{L}\p{N}][\p{L}\p{N}_+#.-]{0,31}$/u;

/** How much of a class is read. A wrapper may hold many blocks. */
const MAX_CLASS_LENGTH = 500;

/** The language of the code in a `<pre>`, or an empty string. */
export function languageOf(pre: Element): string {
  const code = pre.children.find((child) => child.localName === "code");
  const names = code ? [...ownNames(code), ...ownNames(pre)] : ownNames(pre);
  let wrapper = pre.parentElement;
  for (let i = 0; i < MAX_WRAPPERS && wrapper && !PAGE_PARTS.has(wrapper.localName); i++) {
    names.push(...declaredNames(wrapper));
    wrapper = wrapper.parentElement;
  }
  const cleaned = names.map((name) => name?.replace(/;$/, "") ?? "");
  return cleaned.find((name) => LANGUAGE_NAME.test(name) && !NOT_LANGUAGES.has(name)) ?? "";
}

type Name = string | null | undefined;

function ownNames(element: Element): Name[] {
  return [...declaredNames(element), OWN_CLASS.exec(classOf(element))?.[1]];
}

function declaredNames(element: Element): Name[] {
  const attribute = element.getAttribute("data-language") ?? element.getAttribute("data-lang");
  return [ANY_CLASS.exec(classOf(element))?.[1], attribute?.slice(0, MAX_CLASS_LENGTH)];
}

function classOf(element: Element): string {
  return element.getAttribute("class")?.slice(0, MAX_CLASS_LENGTH) ?? "";
}
