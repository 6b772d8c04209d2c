/** Which known pages a pass asks for directly, once its links have run out. No I/O. */
import { isRepeatable } from "../request.ts";
import { HOUR_MS } from "../../common/time.ts";
import { isLive } from "./belief.ts";
import { ItemsByKey } from "./by_key.ts";
import type { KnownPage, PassSettings } from "./known.ts";
import { PageFindings } from "./page_findings.ts";
import { isUnlisted } from "./standing.ts";

/** An unlisted page is asked for each night, but not each hour. */
const UNLISTED_GAP_MS = 20 * HOUR_MS;

function isUnmet({ belief, visit }: KnownPage): boolean {
  return !visit && belief?.kind === "page" && isLive(belief);
}

/** The pages that have an item which no other page has given in this pass. */
function pagesWithMissingItems(pages: KnownPage[], { keyScope }: PassSettings): Set<KnownPage> {
  const found = new Set<KnownPage>();
  for (const { believed, givers } of new ItemsByKey(pages, keyScope).all()) {
    const hasTurnedUp = givers.some(({ page }) => page.visit!.outcome.kind === "page");
    if (believed && isLive(believed.belief) && !hasTurnedUp) found.add(believed.page);
  }
  return found;
}

/** The pages of the known rows that the pass has not met, with the longest unconfirmed first. */
export function pagesToAsk(pages: KnownPage[], settings: PassSettings): { page: KnownPage; isUnlisted: boolean }[] {
  const isKeyed = settings.items === "keyed";
  const unmet = pages.filter((page) => isUnmet(page) && (!isKeyed || page.belief!.hasLiveItems));
  if (unmet.length === 0) return [];
  const findings = new PageFindings(pages, settings);
  const withMissingItems = isKeyed ? pagesWithMissingItems(pages, settings) : undefined;

  function isWorthAsking(page: KnownPage): boolean {
    const { route, askedAt = -Infinity } = page.belief!;
    const { kind, link, reason } = findings.of(page);
    if (!isRepeatable({ url: page.url, ...route.request })) return false;
    if (kind === "out-of-scope" || kind === "unvisited" || reason === "trap") return false;
    if (link === "unlisted" && withMissingItems?.has(page) === false) return false;
    const wasUnlisted = !page.isLinked && page.belief!.unlistedSince !== undefined;
    return !wasUnlisted || settings.now - askedAt >= UNLISTED_GAP_MS;
  }

  const confirmedAt = ({ belief }: KnownPage): number => belief!.reading?.fetchedAt ?? 0;
  const wanted = unmet.filter(isWorthAsking).sort((first, second) => confirmedAt(first) - confirmedAt(second));
  return wanted.map((page) => ({ page, isUnlisted: isUnlisted(page.belief!, findings.of(page)) }));
}
