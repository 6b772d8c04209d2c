/** Decides whether a URL or a page refuses a job's purpose. It is loaded only for a job that has one. */
import {
  type FetcherOptions,
  type OptOut,
  type PageResult,
  type Problem,
  productToken,
  type Purpose,
  type Robots,
} from "../../mod.ts";
import { webUrl } from "../url_key.ts";
import { CrawledPage } from "./crawled_page.ts";
import { PURPOSES, TDM_PURPOSES } from "./opt_outs.ts";
import { parseRsl, type RslTerms } from "./rsl.ts";
import { licencesOfPage } from "./rsl_links.ts";
import { parseTdmRep, type Reservations, TDMREP_PATH } from "./tdmrep.ts";
import { type Asker, TermsFiles, type TermsFormat } from "./terms_files.ts";

/** The option that says what pages are fetched for. */
export interface PurposeOptions {
  /**
   * Leaves out the pages that opt out of this use. A `purpose` from `hostSettings` or a policy counts as well.
   *
   * Only a page with a status from 200 to 299 can opt out. Such a page still counts towards `maxPages` if it had to be
   * requested. With `respectRobots: false`, the signals in robots.txt are not read.
   */
  purpose?: Purpose;
}

/** A URL that is about to be fetched, or has just been. */
export interface ScreenedHop extends Asker {
  url: URL;
  /** The job's, and that of the URL's host. */
  purposes: Purpose[];
}

const LONGEST_QUOTE = 200;
const TDMREP: TermsFormat<Reservations> = { name: "tdmrep.json", isAnnounced: false, parse: parseTdmRep };
const RSL: TermsFormat<RslTerms> = {
  name: "RSL licence",
  isAnnounced: true,
  parse: (text, url) => parseRsl(text, `RSL licence ${url.slice(0, LONGEST_QUOTE)}`),
};
/** For one robots.txt or page. Each costs a request. */
const MOST_LINKED_LICENCES = 10;

function refusal({ purpose, rule }: OptOut): Problem {
  return { reason: "opt-out", message: `It opts out of ${purpose}`, rule };
}

/** The opt-outs that one of the screen's refusals stands for. */
export function optOutsBehind({ reason, message, rule }: Partial<Problem>): OptOut[] {
  if (reason !== "opt-out" || rule === undefined) return [];
  const all = PURPOSES.map((purpose) => ({ purpose, rule }));
  if (rule.startsWith(TDMREP.name)) return all.filter(({ purpose }) => TDM_PURPOSES.includes(purpose));
  return all.filter((optOut) => refusal(optOut).message === message);
}

function refusalAmong(optOuts: OptOut[], { purposes }: ScreenedHop): Problem | undefined {
  const optOut = optOuts.find(({ purpose }) => purposes.includes(purpose));
  return optOut && refusal(optOut);
}

export class OptOutScreen {
  readonly #agent: string;
  readonly #maxBytes?: number;
  readonly #tdmRep: TermsFiles<Reservations>;
  readonly #licences: TermsFiles<RslTerms>;
  /** A page is asked about before it is stored and again afterwards, and is read only once. */
  readonly #signals = new WeakMap<PageResult, OptOut[]>();

  constructor({ userAgent, maxBytes, onNotice = console.error }: FetcherOptions) {
    this.#maxBytes = maxBytes;
    this.#agent = productToken(userAgent);
    this.#tdmRep = new TermsFiles(TDMREP, onNotice);
    this.#licences = new TermsFiles(RSL, onNotice);
  }

  /** By the site's files. `robots` is absent where robots.txt is switched off. */
  async checkUrl(hop: ScreenedHop, robots: Robots | undefined): Promise<Problem | undefined> {
    const inRobots = refusalAmong(robots?.optOuts(hop.url) ?? [], hop);
    if (inRobots) return inRobots;
    const reserved = await this.#checkTdmRep(hop);
    if (reserved) return reserved;
    return await this.#checkLinkedLicences(robots?.licenses ?? [], hop.url.origin, hop);
  }

  /** By the page's headers and meta tags. It needs no request. */
  checkSignals(page: PageResult, hop: ScreenedHop): Problem | undefined {
    if (!this.#signals.has(page)) {
      const { optOuts } = new CrawledPage(page, { url: page.url, depth: 0, agent: this.#agent, maxLinks: 0 });
      this.#signals.set(page, optOuts);
    }
    return refusalAmong(this.#signals.get(page)!, hop);
  }

  /** By those, and by the licences that the page holds or names. */
  async checkPage(page: PageResult, hop: ScreenedHop): Promise<Problem | undefined> {
    const signalled = this.checkSignals(page, hop);
    if (signalled) return signalled;
    const { urls, inline } = licencesOfPage(page, this.#maxBytes);
    const inPage = inline.flatMap((xml) => parseRsl(xml, "RSL licence in the page")(hop.url));
    return refusalAmong(inPage, hop) ?? await this.#checkLinkedLicences(urls, page.url, hop);
  }

  async #checkTdmRep(hop: ScreenedHop): Promise<Problem | undefined> {
    const purpose = TDM_PURPOSES.find((purpose) => hop.purposes.includes(purpose));
    if (!purpose) return undefined;
    const lookup = await this.#tdmRep.get(hop.url.origin + TDMREP_PATH, hop);
    if (lookup.kind === "unavailable") return lookup.problem;
    const rule = lookup.terms(hop.url);
    return rule ? refusal({ purpose, rule }) : undefined;
  }

  async #checkLinkedLicences(links: readonly string[], base: string, hop: ScreenedHop): Promise<Problem | undefined> {
    for (const link of links.slice(0, MOST_LINKED_LICENCES)) {
      const url = webUrl(link, base);
      // The site chooses this URL, so it has no more reach than the site's redirects.
      if (!url || await hop.fetcher.leadsToPrivateAddress(hop.url, url)) continue;
      const lookup = await this.#licences.get(url.href, hop);
      if (lookup.kind === "unavailable") return lookup.problem;
      const refused = refusalAmong(lookup.terms(hop.url), hop);
      if (refused) return refused;
    }
    return undefined;
  }
}
