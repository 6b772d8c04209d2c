/** Reads a selector by the grammar of Selectors Level 4, §18. */
import { asciiLowerCase, nameSet } from "../ascii.ts";
import { Scanner } from "./scanner.ts";
import type {
  AttributeOperator,
  AttributeSelector,
  Combinator,
  ComplexSelector,
  Extraction,
  NthSelector,
  SimpleSelector,
} from "./syntax.ts";

const LONGEST_SELECTOR = 100_000;
/** Of compounds in one selector of a list. Reading and matching each take a few stack frames for every one. */
const MOST_COMPOUNDS = 500;

const COMBINATORS: Combinator[] = [">", "+", "~"];
const OPERATORS: AttributeOperator[] = ["=", "~=", "|=", "^=", "$=", "*="];
const AN_PLUS_B = /([+-]?)(\d*)n(?:\s*([+-])\s*(\d+))?|([+-]?\d+)/iy;
const NAMESPACE_BAR = /\|(?!=)/y;
const NO_PREFIXES = "namespace prefixes are not supported (for dc:creator, write dc\\:creator or *|creator)";

/** They may be written with one colon. None is an element of the tree, so they match nothing. */
const CSS_PSEUDO_ELEMENTS = nameSet("before after first-line first-letter");
/** States that nothing is in on a page that nobody has touched. */
const USER_STATES = nameSet("active focus focus-visible focus-within hover visited");

const CONTROL = ":is(button, input, select, textarea, fieldset)";

/** Pseudo-classes that can be said in other selectors. Those of links and forms are the HTML standard's, §4.16.3. */
const SHORTHANDS = new Map([
  ["first-child", ":nth-child(1)"],
  ["last-child", ":nth-last-child(1)"],
  ["only-child", ":first-child:last-child"],
  ["first-of-type", ":nth-of-type(1)"],
  ["last-of-type", ":nth-last-of-type(1)"],
  ["only-of-type", ":first-of-type:last-of-type"],
  ["link", "a[href], area[href]"],
  ["any-link", ":link"],
  ["enabled", `:is(${CONTROL}, optgroup, option):not(:disabled)`],
  [
    "disabled",
    `:is(${CONTROL}, optgroup, option)[disabled], optgroup[disabled] > option,
    ${CONTROL}:is(fieldset[disabled] > *, fieldset[disabled] > :not(legend:first-of-type) *)`,
  ],
]);
const CHECKED_INPUT = "input[checked]:is([type=checkbox], [type=radio])";

/** Where a selector is used. */
export interface SelectorUse {
  /** Whether it may end in `::text`, `::attr(name)` or `::url`, as in `get` and `getAll`. */
  extract: boolean;
}

/** Reads a comma-separated list of selectors, or throws a `SyntaxError` that shows where it is wrong. */
export function parseSelector(source: string, use: SelectorUse): ComplexSelector[] {
  if (typeof source !== "string") throw new TypeError(`A selector must be a string, not ${typeof source}`);
  return new SelectorParser(source, use).parse();
}

/** At the top of a selector, in the brackets of `:has`, or in other brackets. */
type Place = "top" | "relative" | "nested";

class SelectorParser {
  readonly #scanner: Scanner;
  readonly #use: SelectorUse;
  #compoundCount = 0;

  constructor(source: string, use: SelectorUse) {
    this.#scanner = new Scanner(source);
    this.#use = use;
    if (source.length > LONGEST_SELECTOR) {
      throw this.#scanner.error(`it is longer than ${LONGEST_SELECTOR} characters`, LONGEST_SELECTOR);
    }
  }

  parse(): ComplexSelector[] {
    const list = this.#list("top");
    if (!this.#scanner.atEnd) throw this.#scanner.error("unexpected character");
    return list;
  }

  /** Unlike a style sheet, `:is()` and `:where()` forgive nothing here: a slip would lose data in silence. */
  #list(place: Place): ComplexSelector[] {
    const list: ComplexSelector[] = [];
    do {
      if (place === "top") this.#compoundCount = 0;
      list.push(this.#complex(place));
    } while (this.#scanner.take(","));
    return list;
  }

  #complex(place: Place): ComplexSelector {
    const scanner = this.#scanner;
    const selector: ComplexSelector = { compounds: [] };
    scanner.skipSpace();
    let combinator: Combinator = " ";
    if (place === "relative") combinator = scanner.takeOneOf(COMBINATORS) ?? " ";
    while (true) {
      scanner.skipSpace();
      const conditions = this.#compound();
      selector.compounds.push({ combinator, conditions });
      if (this.#seesPseudoElement()) {
        if (place !== "top") throw scanner.error("a pseudo-element can't stand in brackets");
        selector.extraction = this.#pseudoElement();
        if (!selector.extraction) conditions.push({ kind: "never" });
        scanner.skipSpace();
        if (!scanner.atEnd && !scanner.sees(",")) throw scanner.error("nothing may follow a pseudo-element");
        return selector;
      }
      const hasSpace = scanner.skipSpace();
      if (scanner.atEnd || scanner.sees(",") || scanner.sees(")")) return selector;
      combinator = scanner.takeOneOf(COMBINATORS) ?? " ";
      if (combinator === " " && !hasSpace) throw scanner.error("unexpected character");
    }
  }

  #compound(): SimpleSelector[] {
    const scanner = this.#scanner;
    this.#compoundCount++;
    if (this.#compoundCount > MOST_COMPOUNDS) throw scanner.error(`it has more than ${MOST_COMPOUNDS} parts`);
    const start = scanner.position;
    const conditions = this.#typeSelector();
    for (let next = this.#subclassSelector(); next; next = this.#subclassSelector()) conditions.push(next);
    if (scanner.position === start && !this.#seesPseudoElement()) throw scanner.error("expected a selector");
    return conditions;
  }

  /** `a`, `*`, or either after a namespace. There is no way to declare a prefix, so only `*|` and `|` are valid. */
  #typeSelector(): SimpleSelector[] {
    const scanner = this.#scanner;
    const prefix = scanner.takeOneOf(["*|", "|"]);
    const start = scanner.position;
    const name = scanner.identifier();
    if (name === undefined && !scanner.take("*") && prefix) throw scanner.error("expected a tag name");
    if (scanner.sees("|")) throw scanner.error(NO_PREFIXES, start);
    // Every element is in some namespace.
    if (prefix === "|") return [{ kind: "never" }];
    return name === undefined ? [] : [{ kind: "type", name, anyNamespace: prefix === "*|" }];
  }

  #subclassSelector(): SimpleSelector | undefined {
    const scanner = this.#scanner;
    scanner.skipComments();
    if (scanner.take("#")) return { kind: "id", name: this.#name("an id") };
    if (scanner.take(".")) return { kind: "class", name: this.#name("a class name") };
    if (scanner.take("[")) return this.#attribute();
    if (scanner.sees(":") && !this.#seesPseudoElement()) return this.#pseudoClass();
    return undefined;
  }

  #name(what: string): string {
    const name = this.#scanner.identifier();
    if (name === undefined) throw this.#scanner.error(`expected ${what}`);
    return name;
  }

  /** A string, or a word without quotes. */
  #value(): string {
    this.#scanner.skipSpace();
    return this.#scanner.string() ?? this.#name("a word, or a value in quotes");
  }

  #attribute(): AttributeSelector {
    const scanner = this.#scanner;
    scanner.skipSpace();
    const anyNamespace = scanner.takeOneOf(["*|", "|"]) === "*|";
    const start = scanner.position;
    const name = this.#name("an attribute name");
    if (scanner.match(NAMESPACE_BAR)) throw scanner.error(NO_PREFIXES, start);
    const selector: AttributeSelector = { kind: "attribute", name, anyNamespace, value: "" };
    scanner.skipSpace();
    selector.operator = scanner.takeOneOf(OPERATORS);
    if (selector.operator) {
      selector.value = this.#value();
      scanner.skipSpace();
      if (scanner.takeOneOf(["i", "I"])) selector.modifier = "i";
      else if (scanner.takeOneOf(["s", "S"])) selector.modifier = "s";
    }
    scanner.close("]");
    return selector;
  }

  #pseudoClass(): SimpleSelector {
    const scanner = this.#scanner;
    const start = scanner.position;
    scanner.take(":");
    const name = asciiLowerCase(this.#name("the name of a pseudo-class"));
    if (!scanner.take("(")) {
      const selector = plainPseudoClass(name);
      if (!selector) throw scanner.error(`unknown pseudo-class :${name}`, start);
      return selector;
    }
    const selector = this.#functionalPseudoClass(name);
    if (!selector) throw scanner.error(`unknown pseudo-class :${name}()`, start);
    scanner.close(")");
    return selector;
  }

  #functionalPseudoClass(name: string): SimpleSelector | undefined {
    switch (name) {
      case "is":
      case "where":
        return { kind: "is", list: this.#list("nested") };
      case "not":
        return { kind: "not", list: this.#list("nested") };
      case "has":
        return { kind: "has", list: this.#list("relative") };
      case "nth-child":
      case "nth-last-child":
        return { kind: "nth", ...this.#anPlusB(), fromEnd: name === "nth-last-child", among: this.#ofList() };
      case "nth-of-type":
      case "nth-last-of-type":
        return { kind: "nth", ...this.#anPlusB(), fromEnd: name === "nth-last-of-type", among: "type" };
      case "lang":
        return { kind: "lang", ranges: this.#values() };
      case "contains":
        return { kind: "contains", text: this.#value() };
      default:
        return undefined;
    }
  }

  #values(): string[] {
    const values: string[] = [];
    do {
      values.push(this.#value());
      this.#scanner.skipSpace();
    } while (this.#scanner.take(","));
    return values;
  }

  /** CSS Syntax Level 3, §6. */
  #anPlusB(): Pick<NthSelector, "step" | "offset"> {
    const scanner = this.#scanner;
    scanner.skipSpace();
    if (scanner.match(/odd/iy)) return { step: 2, offset: 1 };
    if (scanner.match(/even/iy)) return { step: 2, offset: 0 };
    const match = scanner.match(AN_PLUS_B);
    if (!match) throw scanner.error("expected a position, such as 3, 2n+1 or odd");
    const [, stepSign, stepDigits, offsetSign = "+", offsetDigits = "0", onlyNumber] = match;
    if (onlyNumber) return { step: 0, offset: Number(onlyNumber) };
    return { step: Number(stepSign + (stepDigits || "1")), offset: Number(offsetSign + offsetDigits) };
  }

  /** The `of .a, .b` that may follow a position. */
  #ofList(): NthSelector["among"] {
    const hasSpace = this.#scanner.skipSpace();
    return hasSpace && this.#scanner.match(/of(?![\w-])/iy) ? this.#list("nested") : "all";
  }

  #seesPseudoElement(): boolean {
    const scanner = this.#scanner;
    if (scanner.sees("::")) return true;
    const start = scanner.position;
    const name = scanner.take(":") ? scanner.identifier() : undefined;
    scanner.position = start;
    return name !== undefined && CSS_PSEUDO_ELEMENTS.has(asciiLowerCase(name));
  }

  /** Returns nothing for one of CSS's own. */
  #pseudoElement(): Extraction | undefined {
    const scanner = this.#scanner;
    const start = scanner.position;
    scanner.takeOneOf(["::", ":"]);
    const name = asciiLowerCase(this.#name("the name of a pseudo-element"));
    if (CSS_PSEUDO_ELEMENTS.has(name)) return undefined;
    if (name !== "text" && name !== "url" && name !== "price" && name !== "attr") {
      throw scanner.error(`unknown pseudo-element ::${name}`, start);
    }
    if (!this.#use.extract) throw scanner.error(`::${name} gives text, and elements are needed here`, start);
    if (name !== "attr") return { kind: name };
    if (!scanner.take("(")) throw scanner.error("expected an attribute name in brackets, as in ::attr(href)");
    const attribute = this.#value();
    scanner.close(")");
    return { kind: "attr", name: attribute };
  }
}

function plainPseudoClass(name: string): SimpleSelector | undefined {
  if (name === "scope" || name === "root" || name === "empty" || name === "target") return { kind: name };
  if (USER_STATES.has(name)) return { kind: "never" };
  if (name === "checked") {
    const selectedOption: ComplexSelector = { compounds: [{ combinator: " ", conditions: [{ kind: "selected" }] }] };
    return { kind: "is", list: [...parseSelector(CHECKED_INPUT, { extract: false }), selectedOption] };
  }
  const longhand = SHORTHANDS.get(name);
  return longhand ? { kind: "is", list: parseSelector(longhand, { extract: false }) } : undefined;
}
