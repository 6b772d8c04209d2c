/** Writes the short selectors that match an element, and says how likely each is to outlast a change of the page. */
import { splitOnSpace } from "../ascii.ts";
import type { Element, ParentNode } from "../nodes.ts";
import { toText } from "../text.ts";

/** A selector. The lower its cost, the shorter and steadier it is. */
export interface Candidate {
  selector: string;
  cost: number;
}

/** What is added to a selector's length, for what makes it likely to break or to match something else. */
const PENALTIES = { bareTag: 30, generatedName: 40, ancestor: 8, position: 60 };

const LIMITS = { ancestors: 4, classes: 6, labelLength: 30 };

/** These say what an element is for. */
const NAMING_ATTRIBUTES = ["itemprop", "property", "name", "rel", "data-testid", "data-test"];
const TELLING_TAGS = /^(?:h[1-4]|title|time|main|article|ins|del|address)$/;

/** A name that needs no escape in a selector, nor in a shell's single quotes. */
const PLAIN_NAME = /^[a-z_][\w-]{0,59}$/i;

/** Build tools and databases make names such as `css-1x2y3z` and `post-1234`, and utility classes are only styles. */
const GENERATED_NAME = /\d|^(?:css|sc|jsx|text|font|col)-/;

/** Selectors that match `element` when they are asked of `root`. They may match other elements too. */
export function selectorsFor(element: Element, root: ParentNode): Candidate[] {
  if (element === root) return [candidate(":scope", PENALTIES.bareTag)];
  const own = simpleSelectors(element);
  const candidates = [...own, ...afterLabel(element)];
  let ancestor = element.parentElement;
  for (let level = 0; ancestor && ancestor !== root && level < LIMITS.ancestors; level++) {
    const inner = level === 0 ? [...own, byPosition(element)] : own;
    for (const outer of simpleSelectors(ancestor)) {
      candidates.push(...inner.map((one) => inside(outer, one)));
    }
    ancestor = ancestor.parentElement;
  }
  return [...candidates, byPosition(element)];
}

/** Whether a name can stand in a selector as it is. */
export function isPlainName(name: string): boolean {
  return PLAIN_NAME.test(name);
}

function candidate(selector: string, penalty: number): Candidate {
  return { selector, cost: selector.length + penalty };
}

function inside(outer: Candidate, inner: Candidate): Candidate {
  return { selector: `${outer.selector} ${inner.selector}`, cost: outer.cost + inner.cost + PENALTIES.ancestor };
}

function tagOf({ localName }: Element): string {
  return isPlainName(localName) ? localName : "*";
}

function simpleSelectors(element: Element): Candidate[] {
  const named = (prefix: string, name: string): Candidate =>
    candidate(prefix + name, GENERATED_NAME.test(name) ? PENALTIES.generatedName : 0);
  const ids = [element.getAttribute("id") ?? ""].filter(isPlainName);
  const classes = splitOnSpace(element.getAttribute("class") ?? "").filter(isPlainName).slice(0, LIMITS.classes);
  const tag = tagOf(element);
  return [
    ...ids.map((id) => named("#", id)),
    ...classes.map((name) => named(".", name)),
    ...classes.map((name) => named(`${tag}.`, name)),
    ...NAMING_ATTRIBUTES.flatMap((attribute) => byAttribute(element, attribute)),
    candidate(tag, TELLING_TAGS.test(tag) ? 0 : PENALTIES.bareTag),
  ];
}

function byAttribute(element: Element, attribute: string): Candidate[] {
  const value = element.getAttribute(attribute) ?? "";
  if (!/^[\w:. -]{1,60}$/.test(value)) return [];
  return [candidate(isPlainName(value) ? `[${attribute}=${value}]` : `[${attribute}="${value}"]`, 0)];
}

/** A cell of a table of facts is known by the cell before it: `th:contains("Weight") + td`. */
function afterLabel(element: Element): Candidate[] {
  const siblings = element.parentElement?.children ?? [];
  const label: Element | undefined = siblings[siblings.indexOf(element) - 1];
  if (!label || !/^(?:th|td|dt|label|b|strong)$/.test(label.localName)) return [];
  const words = toText(label).replace(/:$/, "").trim();
  if (words.length > LIMITS.labelLength || !/^\p{L}[\p{L} .-]*$/u.test(words)) return [];
  return [candidate(`${label.localName}:contains("${words}") + ${tagOf(element)}`, 0)];
}

function byPosition(element: Element): Candidate {
  const position = (element.parentElement?.children.indexOf(element) ?? 0) + 1;
  return candidate(`${tagOf(element)}:nth-child(${position})`, PENALTIES.position);
}
