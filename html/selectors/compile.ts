/** Turns a selector into a function that tests an element. */
import { anyPrefixTypeTest, attributeTest, idOrClassTest, typeTest } from "./attributes.ts";
import { containsTest } from "./contains.ts";
import { isEmpty, isRoot, isTarget, languageTest, nthTest, selectedTest } from "./pseudo_classes.ts";
import {
  anyAlong,
  anyChild,
  anyDescendant,
  nextOf,
  oneStepAway,
  parentOf,
  previousOf,
  remembered,
  selfOrAnyAlong,
  type Test,
} from "./relations.ts";
import type { Combinator, ComplexSelector, CompoundSelector, SimpleSelector } from "./syntax.ts";

function allOf(tests: Test[]): Test {
  if (tests.length === 1) return tests[0];
  return (element, query) => {
    for (const test of tests) {
      if (!test(element, query)) return false;
    }
    return true;
  };
}

export function anyOf(tests: Test[]): Test {
  if (tests.length === 1) return tests[0];
  return (element, query) => {
    for (const test of tests) {
      if (test(element, query)) return true;
    }
    return false;
  };
}

/** Whether an element matches any selector of a list. */
export function compileList(list: ComplexSelector[]): Test {
  return anyOf(list.map(({ compounds }) => compileChain(compounds)));
}

/** Whether an element matches the last compound, and has relatives that match those on its left. */
export function compileChain([first, ...rest]: CompoundSelector[]): Test {
  let test = allOf(first.conditions.map(compileSimple));
  for (const { combinator, conditions } of rest) {
    test = allOf([...conditions.map(compileSimple), lookingBack(combinator, test)]);
  }
  return test;
}

/** Whether an element matches, or is inside one that does. */
export function compileChainOrInside(compounds: CompoundSelector[]): Test {
  return selfOrAnyAlong(parentOf, compileChain(compounds));
}

/** For `:has`: whether an element has relatives that match the compounds, from the first to the last. */
function compileRelative({ compounds }: ComplexSelector): Test {
  let onwards: Test[] = [];
  for (const { combinator, conditions } of compounds.toReversed()) {
    onwards = [lookingOn(combinator, allOf([...conditions.map(compileSimple), ...onwards]))];
  }
  return onwards[0];
}

/** Tests, from the element on the right of a combinator, for one on its left. */
function lookingBack(combinator: Combinator, left: Test): Test {
  switch (combinator) {
    case " ":
      return anyAlong(parentOf, left);
    case ">":
      return oneStepAway(parentOf, remembered(left));
    case "~":
      return anyAlong(previousOf, left);
    case "+":
      return oneStepAway(previousOf, left);
  }
}

/** Tests, from the element on the left of a combinator, for one on its right. */
function lookingOn(combinator: Combinator, right: Test): Test {
  switch (combinator) {
    case " ":
      return anyDescendant(right);
    case ">":
      return anyChild(right);
    case "~":
      return anyAlong(nextOf, right);
    case "+":
      return oneStepAway(nextOf, right);
  }
}

function compileSimple(selector: SimpleSelector): Test {
  switch (selector.kind) {
    case "type":
      return selector.anyNamespace ? anyPrefixTypeTest(selector.name) : typeTest(selector.name);
    case "id":
    case "class":
      return idOrClassTest(selector.kind, selector.name);
    case "attribute":
      return attributeTest(selector);
    case "is":
      return compileList(selector.list);
    case "not": {
      const test = compileList(selector.list);
      return (element, query) => !test(element, query);
    }
    case "has":
      return remembered(anyOf(selector.list.map(compileRelative)));
    case "nth":
      return nthTest(selector, Array.isArray(selector.among) ? compileList(selector.among) : undefined);
    case "lang":
      return languageTest(selector.ranges);
    case "contains":
      return containsTest(selector.text);
    case "scope":
      return (element, query) => element === query.scope;
    case "root":
      return isRoot;
    case "empty":
      return isEmpty;
    case "target":
      return isTarget;
    case "selected":
      return selectedTest();
    case "never":
      return () => false;
  }
}

/** Whether `:scope` occurs anywhere in a list. */
export function usesScope(list: ComplexSelector[]): boolean {
  const conditions = list.flatMap(({ compounds }) => compounds).flatMap((compound) => compound.conditions);
  return conditions.some((selector) => {
    if (selector.kind === "nth") return Array.isArray(selector.among) && usesScope(selector.among);
    return "list" in selector ? usesScope(selector.list) : selector.kind === "scope";
  });
}
