/** Builds and changes trees. Users see nodes as read-only, so only this file writes to their fields. */
import {
  type Attribute,
  type ChildNode,
  Comment,
  COMMENT_NODE,
  ContainerNode,
  Document,
  DocumentType,
  Element,
  ELEMENT_NODE,
  HTML_NAMESPACE,
  type ParentNode,
  Tag,
  Text,
  TEXT_NODE,
  type Writable,
} from "./nodes.ts";

function writable<T>(node: T): Writable<T> {
  return node;
}

/** A new HTML element that has no parent. It takes its base URL from `document`. */
export function createElement(document: Document, localName: string, attributes: readonly Attribute[] = []): Element {
  return new Element(document, new Tag(localName, attributes, HTML_NAMESPACE));
}

/** Takes a node out of its parent, if it has one. */
export function removeNode(node: ChildNode): void {
  const { parentNode: parent, previousSibling: previous, nextSibling: next } = node;
  if (!parent) return;
  if (previous) writable(previous).nextSibling = next;
  else writable(parent).firstChild = next;
  if (next) writable(next).previousSibling = previous;
  else writable(parent).lastChild = previous;
  writable(node).parentNode = null;
  writable(node).previousSibling = null;
  writable(node).nextSibling = null;
  ContainerNode.childrenChanged(parent);
}

/** Moves a node into `parent`, in front of the child `next`, or to the end if that is null. */
export function insertBefore(parent: ParentNode, node: ChildNode, next: ChildNode | null): void {
  if (node.parentNode) removeNode(node);
  const previous = next ? next.previousSibling : parent.lastChild;
  writable(node).parentNode = parent;
  writable(node).previousSibling = previous;
  writable(node).nextSibling = next;
  if (previous) writable(previous).nextSibling = node;
  else writable(parent).firstChild = node;
  if (next) writable(next).previousSibling = node;
  else writable(parent).lastChild = node;
  ContainerNode.childrenChanged(parent);
}

/** Moves a node to the end of `parent`. */
export function appendChild(parent: ParentNode, node: ChildNode): void {
  insertBefore(parent, node, null);
}

/** Puts text where {@linkcode insertBefore} would. If a text node comes just before that place, it joins that node. */
export function insertText(parent: ParentNode, data: string, next: ChildNode | null): void {
  const previous = next ? next.previousSibling : parent.lastChild;
  if (previous?.nodeType === TEXT_NODE) writable(previous).data += data;
  else insertBefore(parent, new Text(data), next);
}

/** Replaces an element's list of attributes. Copies share their original's list, so no list is changed once a page is parsed. */
export function setAttributes(element: Element, attributes: readonly Attribute[]): void {
  Element.setTag(element, new Tag(element.localName, attributes, element.namespaceURI));
}

/** Puts a document in quirks mode. */
export function setQuirksMode(document: Document): void {
  writable(document).compatMode = "BackCompat";
}

/** A document with the same address, base and mode, but with no children. */
export function cloneDocument(document: Document): Document {
  const copy = new Document(document.URL, Document.queries(document));
  if (document.baseURI !== document.URL) Document.setBase(copy, document.baseURI);
  writable(copy).compatMode = document.compatMode;
  return copy;
}

/** A copy of an element, with its attributes, but with no parent and no children. It may be for another document. */
export function cloneElement(element: Element, document: Document = element.ownerDocument): Element {
  return new Element(document, Element.tag(element));
}

/** A copy of a node, with no parent and no children. It may be for another document. */
export function cloneNode(node: ChildNode, document?: Document): ChildNode {
  if (node.nodeType === ELEMENT_NODE) return cloneElement(node, document);
  if (node.nodeType === TEXT_NODE) return new Text(node.data);
  if (node.nodeType === COMMENT_NODE) return new Comment(node.data);
  return new DocumentType(node.name, node.publicId, node.systemId);
}

/** A copy of an element and all that is in it, with no parent. A node that `keep` refuses is left out whole. */
export function cloneTree(root: Element, keep: (node: ChildNode) => boolean = () => true): Element {
  const rootCopy = cloneElement(root);
  const pending = [{ original: root, copy: rootCopy }];
  while (pending.length > 0) {
    const { original, copy } = pending.pop()!;
    for (let child = (original.content ?? original).firstChild; child; child = child.nextSibling) {
      if (!keep(child)) continue;
      const childCopy = cloneNode(child);
      appendChild(copy.content ?? copy, childCopy);
      if (child.nodeType === ELEMENT_NODE) pending.push({ original: child, copy: childCopy as Element });
    }
  }
  return rootCopy;
}
