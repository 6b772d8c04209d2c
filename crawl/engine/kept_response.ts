/** Under `changedOnly`, the crawl's loop gets a page only after the comparison. Its response waits in the state. */
import { Buffer } from "node:buffer";
import type { PageResult } from "../../mod.ts";
import type { CrawledPage, PageFacts } from "../extract/crawled_page.ts";

type KeptFacts = Pick<PageFacts, "linkedFrom" | "requestedUrl">;

interface KeptResponse extends Pick<PageResult, "url" | "outcome" | "status" | "encoding" | "hash" | "robotsOptOuts"> {
  headers: [string, string][];
  /** Each character stands for a byte. */
  body: string;
  fetchedAt: number;
  facts: KeptFacts;
}

export function packResponse(result: PageResult, { facts: { linkedFrom, requestedUrl } }: CrawledPage): string {
  const { url, outcome, status, encoding, hash, robotsOptOuts } = result;
  const kept: KeptResponse = {
    ...{ url, outcome, status, encoding, hash, robotsOptOuts },
    // As in the cache, cookies are never stored.
    headers: [...result.headers].filter(([name]) => name !== "set-cookie"),
    body: Buffer.from(result.body).toString("latin1"),
    fetchedAt: result.fetchedAt.getTime(),
    facts: { linkedFrom, requestedUrl },
  };
  return JSON.stringify(kept);
}

export function unpackResponse(text: string): { result: PageResult; facts: KeptFacts } {
  const { facts, ...kept }: KeptResponse = JSON.parse(text);
  const body = Uint8Array.from(Buffer.from(kept.body, "latin1"));
  const result: PageResult = {
    ...kept,
    hasPage: true,
    redirects: [],
    attempts: 0,
    headers: new Headers(kept.headers),
    body,
    encodingIsDeclared: true,
    text: () => new TextDecoder(kept.encoding).decode(body),
    fetchedAt: new Date(kept.fetchedAt),
    retainedUntil: 0,
  };
  return { result, facts };
}
