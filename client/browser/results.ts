/** The results that rendering gives. They have the shape of the fetcher's, so whatever reads a page needs no change. */
import { hash } from "node:crypto";
import type { FetchResult, NoPageResult, PageResult, Problem } from "../../mod.ts";

const STARTS_LIKE_HTML = /^\s*<(!doctype html|[a-z]+[\s>]|!--)/i;

/** Whether it is a web page with content, as opposed to an error, an empty answer or some other file. */
export function isWebPage(result: FetchResult): result is PageResult {
  if (!result.hasPage || result.status < 200 || result.status >= 300 || result.body.length === 0) return false;
  const type = result.headers.get("content-type");
  return type ? /html/i.test(type) : STARTS_LIKE_HTML.test(result.text().slice(0, 500));
}

export function noPage({ url, redirects, attempts }: FetchResult, problem: Problem): NoPageResult {
  const outcome = problem.reason === "redirect-declined" ? "refused" : "failed";
  return { hasPage: false, outcome, url, redirects, attempts, ...problem };
}

/** A 304 for the document doesn't mean that its data is unchanged, so the newest part counts. */
function outcomeOf(parts: PageResult[]): PageResult["outcome"] {
  if (parts.some(({ outcome }) => outcome === "fetched")) return "fetched";
  return parts.some(({ outcome }) => outcome === "revalidated") ? "revalidated" : "cached";
}

/** `loaded` are the answers to the page's own requests. */
export function renderedPage(document: PageResult, html: string, loaded: PageResult[]): PageResult {
  const parts = [document, ...loaded];
  const text = html.toWellFormed();
  const body = new TextEncoder().encode(text);
  const headers = new Headers(document.headers);
  headers.set("content-type", "text/html; charset=utf-8");
  // These describe the document as it was sent.
  for (const name of ["etag", "last-modified", "content-length"]) headers.delete(name);
  const { url, redirects, attempts, status, userAgent, robotsOptOuts } = document;
  return {
    hasPage: true,
    outcome: outcomeOf(parts),
    url,
    redirects,
    attempts,
    status,
    headers,
    body,
    encoding: "utf-8",
    encodingIsDeclared: true,
    text: () => text,
    hash: `sha256:${hash("sha256", body)}`,
    fetchedAt: new Date(Math.max(...parts.map(({ fetchedAt }) => fetchedAt.getTime()))),
    retainedUntil: Math.min(...parts.map(({ retainedUntil }) => retainedUntil)),
    userAgent,
    robotsOptOuts,
  };
}
