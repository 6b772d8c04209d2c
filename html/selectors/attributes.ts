/** Tests of an element's own name and attributes (Selectors Level 4, §5 and 6; HTML standard, §4.16.2). */
import { asciiLowerCase, isSpace, nameSet } from "../ascii.ts";
import { type Element, HTML_NAMESPACE, isXmlElement } from "../nodes.ts";
import type { Test } from "./relations.ts";
import type { AttributeOperator, AttributeSelector } from "./syntax.ts";

/** On HTML elements, the values of these match in any case. */
const CASELESS_ATTRIBUTES = nameSet(`
  accept accept-charset align alink axis bgcolor charset checked clear codetype color compact declare defer dir
  direction disabled enctype face frame hreflang http-equiv lang language link media method multiple nohref noresize
  noshade nowrap readonly rel rev rules scope scrolling selected shape target text type valign valuetype vlink
`);

type Comparison = (value: string, wanted: string) => boolean;

const COMPARISONS: Record<AttributeOperator, Comparison> = {
  "=": (value, wanted) => value === wanted,
  "~=": hasWord,
  "|=": (value, wanted) => value === wanted || value.startsWith(`${wanted}-`),
  "^=": (value, wanted) => wanted !== "" && value.startsWith(wanted),
  "$=": (value, wanted) => wanted !== "" && value.endsWith(wanted),
  "*=": (value, wanted) => wanted !== "" && value.includes(wanted),
};

function hasWord(value: string, word: string): boolean {
  if (word === "") return false;
  for (let at = value.indexOf(word); at >= 0; at = value.indexOf(word, at + word.length)) {
    const end = at + word.length;
    const beginsWord = at === 0 || isSpace(value.charCodeAt(at - 1));
    const endsWord = end === value.length || isSpace(value.charCodeAt(end));
    if (beginsWord && endsWord) return !/[\t\n\f\r ]/.test(word);
  }
  return false;
}

function isHtml(element: Element): boolean {
  return element.namespaceURI === HTML_NAMESPACE;
}

export function typeTest(name: string): Test {
  const lowerCase = asciiLowerCase(name);
  if (name === lowerCase) return (element) => element.localName === name;
  return (element) => element.localName === (isHtml(element) ? lowerCase : name);
}

/** `*|creator`, which in XML also matches `<dc:creator>`. */
export function anyPrefixTypeTest(name: string): Test {
  const unprefixed = typeTest(name);
  const ending = `:${name}`;
  return (element, query) =>
    unprefixed(element, query) || (isXmlElement(element) && element.localName.endsWith(ending));
}

/** `#id` and `.class`, which match in any case on a page in quirks mode. */
export function idOrClassTest(attribute: "id" | "class", name: string): Test {
  const compare = COMPARISONS[attribute === "id" ? "=" : "~="];
  const lowerCase = asciiLowerCase(name);
  return (element) => {
    const value = element.getAttribute(attribute);
    if (value === null) return false;
    if (element.ownerDocument.compatMode === "BackCompat") return compare(asciiLowerCase(value), lowerCase);
    return compare(value, name);
  };
}

export function attributeTest(selector: AttributeSelector): Test {
  const test = namedAttributeTest(selector);
  if (!selector.anyNamespace) return test;
  // The parser gives attributes these namespaces only, and only in SVG and MathML.
  const prefixed = ["xlink", "xml", "xmlns"].map((prefix) =>
    namedAttributeTest({ ...selector, name: `${prefix}:${selector.name}` })
  );
  return (element, query) => test(element, query) || (!isHtml(element) && prefixed.some((one) => one(element, query)));
}

function namedAttributeTest({ name, operator, value: wanted, modifier }: AttributeSelector): Test {
  if (!operator) return (element) => element.hasAttribute(name);
  const compare = COMPARISONS[operator];
  const lowerCase = asciiLowerCase(wanted);
  const caselessInHtml = modifier === undefined && CASELESS_ATTRIBUTES.has(asciiLowerCase(name));
  return (element) => {
    const value = element.getAttribute(name);
    if (value === null) return false;
    const ignoresCase = modifier === "i" || (caselessInHtml && isHtml(element));
    return ignoresCase ? compare(asciiLowerCase(value), lowerCase) : compare(value, wanted);
  };
}
