/** What the browser is told for the fetcher's results. */
import type { PageResult } from "../../mod.ts";
import type { BrowserRequest, BrowserResponse } from "./tab.ts";

/** These would have the browser download the page, or report to the site by itself. */
const WITHHELD_HEADERS = ["content-disposition", "report-to", "reporting-endpoints", "nel", "speculation-rules"];

export function responseOf({ status, headers: given, body }: PageResult): BrowserResponse {
  const headers = new Headers(given);
  for (const name of WITHHELD_HEADERS) headers.delete(name);
  return { status, headers, body };
}

/** The page itself, in the encoding that the fetcher has found for it. */
export function documentResponse(document: PageResult): BrowserResponse {
  const response = responseOf(document);
  const isXhtml = /xhtml/i.test(document.headers.get("content-type") ?? "");
  const type = isXhtml ? "application/xhtml+xml" : "text/html";
  response.headers.set("content-type", `${type}; charset=${document.encoding}`);
  return response;
}

function corsHeaders({ headers }: BrowserRequest): Headers {
  return new Headers({
    "access-control-allow-origin": headers.origin ?? "*",
    "access-control-allow-credentials": "true",
  });
}

/** It spares the site a request. The browser still checks the real answer before it lets the page read it. */
export function preflightResponse(request: BrowserRequest): BrowserResponse {
  const headers = corsHeaders(request);
  headers.set("access-control-allow-methods", request.headers["access-control-request-method"]);
  headers.set("access-control-allow-headers", request.headers["access-control-request-headers"] ?? "");
  return { status: 204, headers };
}

/** Tells the browser where the fetcher's redirects have led, since origins and relative imports depend on that. */
export function redirectResponse(request: BrowserRequest, url: string, method: string): BrowserResponse {
  const headers = corsHeaders(request);
  headers.set("location", url);
  return { status: method === request.method ? 307 : 303, headers };
}
