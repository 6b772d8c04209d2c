/** Removes from the content what only leads elsewhere. It goes by shape, for pages whose classes say nothing. */
import { nameSet } from "../ascii.ts";
import { holdsLandmark, type Landmarks } from "./landmarks.ts";
import { type Box, HEADINGS, type Outline, total } from "./outline.ts";
import { isShop } from "./page_kind.ts";
import { RECOMMENDATIONS, REVIEWS, SIGNPOST } from "./signposts.ts";

const LISTING = {
  /** Content with a smaller share of prose is a listing, and its links are what it is for. */
  maxProseShare: 0.35,
  /** So is content with a larger share of teasers and lists of links. */
  minLinkListShare: 0.4,
  /** With less prose than this, the links may be the point of the page too, as on a page of downloads. */
  minArticleProse: 300,
};

/** A teaser is a link to another page, with a picture or a few lines about it. */
const TEASERS = { minCount: 3, maxLength: 500, minLinkShare: 0.1, minListShare: 0.7 };

/** A block that is nearly all links, with no sentence of its own. */
const LINK_LISTS = { minLinkShare: 0.7, minLinks: 2, maxProse: 50 };

/** A signpost is a line such as "Related articles" or "Read also: …". */
const SIGNPOSTS = {
  maxLength: 60,
  maxLengthWithLink: 200,
  /** The section that it heads goes with it, unless that has more than this share of the content's weight. */
  maxShare: 0.3,
  /** Reviews often outweigh all that a shop itself says of a product. */
  maxShareBesideProduct: 0.9,
};

/** Removing one of these would leave a hole in its table or list. */
const PARTS = nameSet("table thead tbody tr td th dt dd li");

export function removeClutter(outline: Outline, root: Box, landmarks: Landmarks): void {
  const mayGo = (box: Box): boolean => box.isBlock && !hasCode(box) && !holdsLandmark(box, landmarks);
  const isProduct = landmarks.kind === "product";
  const shortLines = outline.outermost(root, (box) => mayGo(box) && isShortLine(box));
  const signposts = shortLines.filter((box) => isSignpost(box) || (isProduct && isShopSignpost(box)));
  const maxWeight = (isProduct ? SIGNPOSTS.maxShareBesideProduct : SIGNPOSTS.maxShare) * root.weight;
  const mayBeSection = (box: Box): boolean => box !== root && mayGo(box) && box.weight <= maxWeight;
  const sections = signposts.map((signpost) => sectionOf(signpost, mayBeSection));
  // Outside a shop, such a line may be an example in a manual.
  const templates = isShop(landmarks.kind) ? shortLines.filter(isUnfilledTemplate) : [];
  outline.removeAll([...sections, ...templates]);

  if (isProduct) {
    // Whatever else the page of a product links to, it is no listing.
    const isPointer = (box: Box): boolean => isTeaserList(box) || (!PARTS.has(box.name) && isMostlyLinks(box));
    return outline.removeAll(outline.outermost(root, (box) => mayGo(box) && isPointer(box)));
  }

  if (root.prose < LISTING.maxProseShare * root.length || root.prose < LISTING.minArticleProse) return;
  // In an article a link on a line of its own is a teaser. In a manual or a thread it is a reference.
  const isArticle = landmarks.kind !== "discussion" && root.codeBlocks === 0;
  const leadsElsewhere = (box: Box): boolean => isTeaserList(box) || isLinkList(box) || (isArticle && isLoneLink(box));
  const linkLists = outline.outermost(root, (box) => mayGo(box) && leadsElsewhere(box));
  if (total(linkLists, "length") > LISTING.minLinkListShare * root.length) return;
  outline.removeAll(linkLists.filter((box) => !isIntroduced(outline, box)));
}

/** Whether the paragraph just before a list ends with a colon, and so makes the list part of the text. */
function isIntroduced(outline: Outline, list: Box): boolean {
  let previous = outline.boxes[list.index - 1];
  while (previous.parent && previous.parent !== list.parent && !previous.contains(list)) previous = previous.parent;
  if (previous.name !== "p" || previous.prose === 0 || previous.contains(list)) return false;
  return /[:：]$/.test(previous.element.textContent.trimEnd());
}

function hasCode(box: Box): boolean {
  return box.inCode || box.codeBlocks > 0 || box.codeSpans > 0;
}

function isShortLine(box: Box): boolean {
  return box.lineLength > 0 && box.lineLength === box.length && box.length <= SIGNPOSTS.maxLengthWithLink;
}

function isSignpost(box: Box): boolean {
  if (PARTS.has(box.name) || (box.length > SIGNPOSTS.maxLength && box.links === 0)) return false;
  return SIGNPOST.test(box.element.textContent.trimStart());
}

/** A line such as `{{product.price}}`, which a script would have filled in. */
function isUnfilledTemplate(box: Box): boolean {
  return /^\s*\{\{[^{}]*\}\}\s*$/.test(box.element.textContent);
}

function isShopSignpost(box: Box): boolean {
  if (!HEADINGS.has(box.name) || box.length > SIGNPOSTS.maxLength) return false;
  const text = box.element.textContent;
  return RECOMMENDATIONS.test(text) || REVIEWS.test(text);
}

/** The largest box that begins with a signpost. */
function sectionOf(signpost: Box, mayBeSection: (box: Box) => boolean): Box {
  let section = signpost;
  while (section.parent!.offset === signpost.offset && mayBeSection(section.parent!)) section = section.parent!;
  return section;
}

function isTeaserList(box: Box): boolean {
  if (box.linkLength === 0) return false;
  const teasers = box.children.filter(isTeaser);
  return teasers.length >= TEASERS.minCount && total(teasers, "length") > TEASERS.minListShare * box.length;
}

function isTeaser(box: Box): boolean {
  if (box.name === "p" || box.name === "tr" || box.name === "td" || box.length > TEASERS.maxLength) return false;
  const hasParts = (box.isBlock && box.images > 0) || (box.lineLength === 0 && box.linkLines > 0);
  return hasParts && box.linkLength > TEASERS.minLinkShare * box.length;
}

function isLinkList(box: Box): boolean {
  if (PARTS.has(box.name) || HEADINGS.has(box.name)) return false;
  // A paragraph in a cell or an item is part of its table or list.
  if (box.name === "p" && PARTS.has(box.parent!.name)) return false;
  return box.links >= LINK_LISTS.minLinks && isMostlyLinks(box);
}

function isLoneLink(box: Box): boolean {
  return box.name === "p" && !PARTS.has(box.parent!.name) && isMostlyLinks(box);
}

function isMostlyLinks(box: Box): boolean {
  return box.linkLength > LINK_LISTS.minLinkShare * box.length && box.prose < LINK_LISTS.maxProse;
}

/** Removes the headings whose sections have been removed. */
export function removeEmptySections(outline: Outline, root: Box, landmarks: Landmarks): void {
  const orphans: Box[] = [];
  let heading: Box | undefined;
  let lostText = false;
  for (const box of outline.boxes.slice(root.index + 1, root.end)) {
    if (heading?.contains(box)) continue;
    if (box.removed) {
      lostText ||= box.ownLength > 0;
    } else if (HEADINGS.has(box.name)) {
      // "h2" sorts before "h3", so this compares the levels.
      const endsSection = heading !== undefined && box.name <= heading.name;
      if (heading && endsSection && lostText) orphans.push(heading);
      // A heading with a link is an item of a listing. Bare text after a heading has no box that would show it.
      const mayBeOrphan = box.links === 0 && box.parent!.ownLength === 0 && !holdsLandmark(box, landmarks);
      heading = mayBeOrphan ? box : undefined;
      lostText = false;
    } else if (box.ownLength > 0 || box.name === "img") {
      heading = undefined;
    }
  }
  if (heading && lostText) orphans.push(heading);
  outline.removeAll(orphans);
}
