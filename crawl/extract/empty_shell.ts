/** Tells a page that shows nothing until its scripts have run from one that is merely short. */
import { type Document, type Element, parseHtml, toText } from "../../html/mod.ts";
import { isTreeTooLarge } from "../../html/tree_size.ts";

const SCRIPT_TYPE = /^(module|.*(java|ecma)script)?$/i;
/** What an app shows until it has started. */
const PLACEHOLDER = /^\W*(loading|please wait)\b.{0,30}$|\b(enable|requires?|needs?|turn on|without) javascript/is;
const LONGEST_PLACEHOLDER = 200;
/** The elements that frameworks fill. */
const MOUNT_POINTS = "#root, #app, #__next, #__nuxt, #___gatsby, app-root, [ng-view], [ui-view]";
const CONTENT_WITHOUT_TEXT = "img, video, audio, canvas, iframe, frame, embed, object, form, a[href]";

function isCode(script: Element): boolean {
  return SCRIPT_TYPE.test(script.getAttribute("type")?.trim() ?? "");
}

function hasEmptyMountPoint(document: Document): boolean {
  return document.querySelectorAll(MOUNT_POINTS).some((element) => isPlaceholder(toText(element).trim()));
}

function isPlaceholder(text: string): boolean {
  return text === "" || text.length <= LONGEST_PLACEHOLDER && PLACEHOLDER.test(text);
}

export function isEmptyShell(html: string): boolean {
  if (!/<script/i.test(html) || isTreeTooLarge(html)) return false;
  const document = parseHtml(html);
  const body = document.querySelector("body");
  if (!body || !document.querySelectorAll("script").some(isCode)) return false;
  const text = toText(body).trim();
  // A little text around the app, such as a footer, doesn't make it a page.
  if (text.length <= LONGEST_PLACEHOLDER && hasEmptyMountPoint(document)) return true;
  const others = body.querySelectorAll(CONTENT_WITHOUT_TEXT).filter((element) => !element.closest("noscript"));
  const noscriptText = body.querySelectorAll("noscript").map((element) => toText(element).trim());
  const ownText = noscriptText.reduce((rest, part) => rest.replace(part, ""), text).trim();
  return others.length === 0 && isPlaceholder(ownText);
}
