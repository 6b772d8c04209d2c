/** Whether a page has changed since the last good pass. These are decisions only, with no I/O. */
import type { FetchResult, PageResult } from "../../mod.ts";
import type { PageState } from "../frontier/records/url.ts";
import type { Observation } from "./tally.ts";

/** What a page's items depend on besides its body: the spider's version, and the hash of the request's data. */
export type Reader = Pick<PageState, "spider" | "data">;

/** What the crawl last knew of a URL. */
export interface LastSight {
  baseline: PageState;
  /** The status of the last answer, if that was an error page. */
  errorStatus?: number;
}

export function hasChanged(result: FetchResult, { baseline, errorStatus }: LastSight, reader: Reader): boolean {
  // A failure says nothing about the page, and a stale copy is nothing new.
  if (!result.hasPage || result.outcome === "stale") return false;
  const { status, hash } = result;
  // Error pages often hold the time, so only their status counts.
  if (status === 404 || status === 410) return status !== baseline.status;
  if (status >= 300) return status !== (errorStatus ?? baseline.status);
  if (status !== baseline.status || hash !== baseline.hash) return true;
  return reader.spider !== baseline.spider || reader.data !== baseline.data;
}

/** What the next pass compares with. */
export function pageStateOf({ status, hash }: PageResult, reader: Reader, { text, items }: Observation): PageState {
  return { status, hash, ...reader, text, items };
}
