/**
 * Puts a page together as a browser does before any script of the site's own matters: a streamed part takes the place
 * of its fallback, and a declarative shadow root that of its host's children.
 *
 * The parser's tree is left as it is. Most pages need no assembly, and the others are copied once.
 */
import { appendChild, cloneDocument, cloneNode } from "../edit.ts";
import {
  type ChildNode,
  ContainerNode,
  Document,
  documentOf,
  ELEMENT_NODE,
  MAX_DEPTH,
  nextNode,
  type Node,
  type ParentNode,
} from "../nodes.ts";
import { oncePerPage } from "../once_per_page.ts";
import { isShadowRoot, shadowRootOf, Slots } from "./shadow_roots.ts";
import { endOfFallback, isPlaceholder, StreamedParts } from "./streamed_parts.ts";

/** For the parser's document and its elements, their copies in the assembled one. */
const copiesOf = oncePerPage((document): ReadonlyMap<Node, Node> => {
  return needsAssembly(document) ? new Assembler(document).run() : new Map();
});

/** The node that stands for this one in the assembled page. A node that has no place there stands for itself. */
export function assembled<Kind extends Node>(node: Kind): Kind {
  if (!(node instanceof ContainerNode)) return node;
  const copy = copiesOf(documentOf(node as ParentNode)).get(node);
  return (copy ?? node) as Kind;
}

function needsAssembly(document: Document): boolean {
  if (!Document.hasTemplates(document)) return false;
  for (let node = document.firstChild; node; node = nextNode(node, document)) {
    if (isShadowRoot(node) || isPlaceholder(node)) return true;
  }
  return false;
}

/** Where copies go. */
interface Place {
  parent: ParentNode;
  depth: number;
  /** Set inside a shadow root. */
  slots: Slots | undefined;
}

/** Copies a page from the top down. Each node is copied at most once, however the page's parts refer to each other. */
class Assembler {
  readonly #document: Document;
  readonly #streamedParts: StreamedParts;
  readonly #copies = new Map<Node, Node>();
  /** The node that comes next in the assembled page is last. */
  readonly #pending: { node: ChildNode; place: Place }[] = [];

  constructor(document: Document) {
    this.#document = document;
    this.#streamedParts = new StreamedParts(document);
  }

  run(): Map<Node, Node> {
    const copy = cloneDocument(this.#document);
    this.#copies.set(this.#document, copy);
    this.#schedule(this.#document.childNodes, { parent: copy, depth: 0, slots: undefined });
    while (this.#pending.length > 0) {
      const { node, place } = this.#pending.pop()!;
      this.#visit(node, place);
    }
    return this.#copies;
  }

  #schedule(nodes: readonly ChildNode[], place: Place): void {
    for (const node of nodes.toReversed()) this.#pending.push({ node, place });
  }

  #visit(node: ChildNode, place: Place): void {
    const part = this.#streamedParts.takeFor(node);
    if (part) {
      this.#skipThrough(endOfFallback(node, this.#upcoming()));
      this.#schedule(part.childNodes, place);
    } else if (this.#streamedParts.staysInPlace(node)) {
      this.#copy(node, place);
    }
  }

  *#upcoming(): Generator<ChildNode> {
    for (let i = this.#pending.length - 1; i >= 0; i--) yield this.#pending[i].node;
  }

  #skipThrough(last: ChildNode | undefined): void {
    if (!last) return;
    let skipped: ChildNode;
    do {
      skipped = this.#pending.pop()!.node;
    } while (skipped !== last);
  }

  #copy(node: ChildNode, place: Place): void {
    const copy = cloneNode(node, documentOf(place.parent));
    appendChild(place.parent, copy);
    if (node.nodeType !== ELEMENT_NODE || copy.nodeType !== ELEMENT_NODE) return;
    this.#copies.set(node, copy);

    // Parts may hold each other to any depth. Past the limit, an element's children become its siblings.
    const inside = place.depth < MAX_DEPTH ? { ...place, parent: copy.content ?? copy, depth: place.depth + 1 } : place;
    const shadowRoot = shadowRootOf(node);
    const assigned = place.slots?.takeFor(node);
    if (shadowRoot) {
      this.#schedule(shadowRoot.content!.childNodes, { ...inside, slots: new Slots(shadowRoot, place.slots) });
    } else if (assigned) {
      this.#schedule(assigned, { ...inside, slots: place.slots!.outer });
    } else {
      this.#schedule((node.content ?? node).childNodes, inside);
    }
  }
}
