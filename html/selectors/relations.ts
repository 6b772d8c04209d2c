/**
 * Tests of an element's relatives: its ancestors, siblings and descendants.
 *
 * Each test remembers what it has learnt of every element that it passed. So each part of a selector is tried on an
 * element at most once, however wide or deep the page is. Trees don't change once they are built, so the memory
 * serves later queries too, and lasts as long as both the page and the compiled selector do.
 */
import { type ChildNode, type Element, ELEMENT_NODE, nextNode, nextNodeOutside } from "../nodes.ts";

/** The table of each {@linkcode Memory}. */
export type Store = WeakMap<object, unknown>;

/** One call of `querySelector` or the like. */
export interface Query {
  /** What `:scope` matches. */
  readonly scope: Element | null;
  /** For answers that hold in every query on the page. */
  readonly pageStore: Store;
  /** For the others. It is the page's store too, unless the selector uses `:scope`. */
  readonly store: Store;
}

/** A compiled selector, or a part of one. */
export type Test = (element: Element, query: Query) => boolean;

type Step = (element: Element) => Element | null;

/** What one test knows of elements. */
export class Memory<Value> {
  /** This test's table in a store. */
  tableIn(store: Store): Map<Element, Value> {
    let table = store.get(this) as Map<Element, Value> | undefined;
    if (!table) {
      table = new Map();
      store.set(this, table);
    }
    return table;
  }
}

export function parentOf(element: Element): Element | null {
  return element.parentElement;
}

export function previousOf(element: Element): Element | null {
  let node = element.previousSibling;
  while (node && node.nodeType !== ELEMENT_NODE) node = node.previousSibling;
  return node;
}

export function nextOf(element: Element): Element | null {
  let node = element.nextSibling;
  while (node && node.nodeType !== ELEMENT_NODE) node = node.nextSibling;
  return node;
}

/** The same test, run once for each element. A parent is asked about by each of its children. */
export function remembered(test: Test): Test {
  const memory = new Memory<boolean>();
  return (element, query) => {
    const known = memory.tableIn(query.store);
    let answer = known.get(element);
    if (answer === undefined) {
      answer = test(element, query);
      known.set(element, answer);
    }
    return answer;
  };
}

/** Whether the element one step away passes. */
export function oneStepAway(step: Step, test: Test): Test {
  return (element, query) => {
    const relative = step(element);
    return relative !== null && test(relative, query);
  };
}

/** Steps on from the element itself until `decide` has an answer. If it never has, the test fails. */
export function firstAnswer(step: Step, decide: (element: Element, query: Query) => boolean | undefined): Test {
  const memory = new Memory<boolean>();
  return (element, query) => {
    const known = memory.tableIn(query.store);
    const passed: Element[] = [];
    let answer: boolean | undefined;
    for (let relative: Element | null = element; relative && answer === undefined; relative = step(relative)) {
      answer = known.get(relative);
      if (answer !== undefined) break;
      passed.push(relative);
      answer = decide(relative, query);
    }
    answer ??= false;
    for (const relative of passed) known.set(relative, answer);
    return answer;
  };
}

/** Whether the element passes, or one that is any number of steps away. */
export function selfOrAnyAlong(step: Step, test: Test): Test {
  return firstAnswer(step, (element, query) => test(element, query) ? true : undefined);
}

/** Whether an element passes that is one or more steps away. */
export function anyAlong(step: Step, test: Test): Test {
  return oneStepAway(step, selfOrAnyAlong(step, test));
}

export function anyChild(test: Test): Test {
  return (element, query) => {
    for (let child = element.firstChild; child; child = child.nextSibling) {
      if (child.nodeType === ELEMENT_NODE && test(child, query)) return true;
    }
    return false;
  };
}

export function anyDescendant(test: Test): Test {
  // For each element: whether it passes, or anything inside it does.
  const memory = new Memory<boolean>();
  return (root, query) => {
    const known = memory.tableIn(query.store);
    let node: ChildNode | null = root.firstChild;
    while (node) {
      if (node.nodeType !== ELEMENT_NODE || known.get(node) === false) {
        node = nextNodeOutside(node, root);
        continue;
      }
      if (known.has(node) || test(node, query)) {
        for (let outer = node; outer !== root; outer = outer.parentElement!) known.set(outer, true);
        return true;
      }
      // Put right above, if something inside it passes.
      known.set(node, false);
      node = nextNode(node, root);
    }
    return false;
  };
}
