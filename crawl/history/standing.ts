/**
 * Whether a page or an item is current, stale or gone, by what a pass has found about that very row. This is the only
 * place that decides "gone". docs/guide/3-nightly-job.md has the same rules for users.
 */
import { DAY_MS } from "../../common/time.ts";
import type { Standing } from "./belief.ts";
import type { StaleReason } from "../skip.ts";

/** What a pass has found about one row. */
export interface Finding {
  /**
   * - `read`: the site gave it.
   * - `unvisited`: the pass has left it alone on purpose.
   * - `out-of-scope`: the user has taken it out of the crawl.
   * - `limit`: a limit of the crawl's own kept the pass from it.
   * - `removed`: the site says that it is there no more.
   * - `unlisted`: nothing leads to it, and it has no answer.
   * - `notice`: its page shows a notice, or redirects for now.
   * - `shrunk`: its page has lost most of its text.
   * - `no-item`: its page doesn't give it, and gives nothing in its place.
   * - `suspect`: the site gave it, but its values are held back.
   * - `unread`: its page could not be read.
   * - `forgotten`: it is no row any more, though the site hasn't removed it. It may have opted out.
   */
  kind:
    | "read"
    | "unvisited"
    | "out-of-scope"
    | "limit"
    | "removed"
    | "unlisted"
    | "notice"
    | "shrunk"
    | "no-item"
    | "suspect"
    | "unread"
    | "forgotten";
  /** Whether anything leads to it. It is `unknown` if what used to could not be read. */
  link: "linked" | "unlisted" | "unknown";
  /** Present if the finding leaves the row stale. */
  reason?: StaleReason;
  message?: string;
}

/** What a row's standing depends on besides the row. */
export interface Circumstances {
  now: number;
  /** The host's pass. */
  pass: number;
  isAccepted: boolean;
  isInDoubt: boolean;
  /** Whether so many rows are removed that they wait for one pass. */
  removalsWait: boolean;
}

/** Seven nights, even if the last of them begins some hours early. */
const WEEK_MS = 6.5 * DAY_MS;
const TROUBLES: Finding["kind"][] = ["notice", "shrunk", "no-item", "suspect", "unread"];

export function isWeekOld(since: number | undefined, now: number): boolean {
  return since !== undefined && now - since >= WEEK_MS;
}

/** Whether the pass has learnt nothing about the row, by the user's own choice. */
export function isPassedOver({ kind }: Finding): boolean {
  return kind === "unvisited" || kind === "limit" || kind === "out-of-scope";
}

export function isUnlisted(before: Standing, { link }: Finding): boolean {
  return link === "unlisted" || link === "unknown" && before.unlistedSince !== undefined;
}

/** Whether the evidence is enough to call a row gone. */
export function isRemoved(before: Standing, finding: Finding, { now, isAccepted, isInDoubt }: Circumstances): boolean {
  if (finding.kind === "removed") return true;
  if (finding.link === "unlisted" && isWeekOld(before.unlistedSince, now)) return true;
  if (finding.kind === "notice") return isAccepted || isWeekOld(before.noticeSince, now) && !isInDoubt;
  return finding.kind === "no-item" && isAccepted;
}

/** Whether a removal has waited for a pass already. */
export function hasWaited({ waitsSince }: Standing, pass: number): boolean {
  return waitsSince !== undefined && waitsSince < pass;
}

/** Whether a row is stale in a way that counts towards a doubt. */
export function isTroubled(before: Standing, finding: Finding): boolean {
  if (isUnlisted(before, finding) || finding.kind === "out-of-scope") return false;
  // A short trial must not end a doubt about the rows that it didn't get to.
  if (isPassedOver(finding)) return before.staleReason !== undefined && before.troubledSince !== undefined;
  if (finding.kind === "unread" && before.isAccepted) return false;
  return TROUBLES.includes(finding.kind);
}

function unlistedSince(before: Standing, finding: Finding, now: number): number | undefined {
  return isUnlisted(before, finding) ? before.unlistedSince ?? now : undefined;
}

function noticeSince(before: Standing, { kind }: Finding, now: number): number | undefined {
  if (kind === "notice" || kind === "shrunk") return before.noticeSince ?? now;
  // A night without an answer shows neither that the notice has gone, nor that it is still there.
  return kind === "read" || kind === "no-item" || kind === "suspect" ? undefined : before.noticeSince;
}

/** A row's standing after a pass. `before` is empty for a new row. */
export function standingAfter(before: Standing, finding: Finding, circumstances: Circumstances): Standing {
  const { now, pass, isAccepted, removalsWait } = circumstances;
  if (before.goneAt !== undefined) {
    const isBack = finding.kind === "read" && finding.link !== "unlisted";
    return isBack ? { staleReason: finding.reason } : { goneAt: before.goneAt };
  }
  if (isRemoved(before, finding, circumstances)) {
    if (!removalsWait || hasWaited(before, pass)) return { goneAt: now };
    const { unlistedSince, noticeSince } = before;
    return { staleReason: "missing", waitsSince: pass, unlistedSince, noticeSince };
  }
  const isExcused = finding.kind === "unread" && isAccepted || finding.kind !== "read" && before.isAccepted;
  return {
    staleReason: finding.kind === "unvisited" ? before.staleReason : finding.reason,
    unlistedSince: unlistedSince(before, finding, now),
    noticeSince: noticeSince(before, finding, now),
    troubledSince: isTroubled(before, finding) && !isAccepted ? before.troubledSince ?? pass : undefined,
    isAccepted: isExcused || undefined,
    waitsSince: isPassedOver(finding) ? before.waitsSince : undefined,
  };
}
