/** Keeps from a job the pages that refuse its purpose. It plugs into the fetcher, so that they are not stored either. */
import type {
  FetcherOptions,
  HostSettings,
  OptOut,
  PageResult,
  Problem,
  Purpose,
  Screen,
  ScreenedHop,
} from "../../mod.ts";
import { webUrl } from "../url_key.ts";
import { CrawledPage } from "./crawled_page.ts";
import { productToken } from "./nofollow.ts";
import { checkPurpose, PURPOSES, TDM_PURPOSES } from "./opt_outs.ts";
import { parseRsl, type RslTerms } from "./rsl.ts";
import { licencesOfPage } from "./rsl_links.ts";
import { parseTdmRep, type Reservations, TDMREP_PATH } from "./tdmrep.ts";
import { TermsFiles, type TermsFormat } from "./terms_files.ts";

/** The option that says what pages are fetched for. */
export interface PurposeOptions {
  /** Leaves out the pages that opt out of this use. A `purpose` from `hostSettings` or a policy counts as well. */
  purpose?: Purpose;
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

export class OptOutScreen implements Screen {
  readonly #purpose?: Purpose;
  readonly #agent: string;
  readonly #maxBytes?: number;
  readonly #tdmRep: TermsFiles<Reservations>;
  readonly #licences: TermsFiles<RslTerms>;

  /** It throws if the purpose is not one. */
  constructor(options: PurposeOptions & Partial<Pick<FetcherOptions, "userAgent" | "onNotice" | "maxBytes">>) {
    checkPurpose(options.purpose);
    this.#purpose = options.purpose;
    this.#agent = productToken(String(options.userAgent));
    this.#maxBytes = options.maxBytes;
    const { onNotice = console.error } = options;
    this.#tdmRep = new TermsFiles(TDMREP, onNotice);
    this.#licences = new TermsFiles(RSL, onNotice);
  }

  appliesTo({ purpose }: HostSettings): boolean {
    checkPurpose(purpose);
    return this.#purpose !== undefined || purpose !== undefined;
  }

  async checkUrl(hop: ScreenedHop): Promise<Problem | undefined> {
    const { url, settings, robots } = hop;
    const inRobots = this.#refusalAmong(robots?.optOuts(url) ?? [], settings);
    if (inRobots) return inRobots;
    const reserved = await this.#checkTdmRep(hop);
    if (reserved) return reserved;
    return await this.#checkLinkedLicences(robots?.licenses ?? [], url.origin, hop);
  }

  checkPage(result: PageResult, settings: HostSettings): Problem | undefined {
    const page = new CrawledPage(result, { url: result.url, depth: 0, agent: this.#agent, maxLinks: 0 });
    return this.#refusalAmong(page.optOuts, settings);
  }

  async checkLicences(page: PageResult, hop: ScreenedHop): Promise<Problem | undefined> {
    const { urls, inline } = licencesOfPage(page, this.#maxBytes);
    const inPage = inline.flatMap((xml) => parseRsl(xml, "RSL licence in the page")(hop.url));
    return this.#refusalAmong(inPage, hop.settings) ?? await this.#checkLinkedLicences(urls, page.url, hop);
  }

  async #checkTdmRep(hop: ScreenedHop): Promise<Problem | undefined> {
    const purpose = TDM_PURPOSES.find((purpose) => this.#isOurs(purpose, hop.settings));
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
      const refused = this.#refusalAmong(lookup.terms(hop.url), hop.settings);
      if (refused) return refused;
    }
    return undefined;
  }

  #refusalAmong(optOuts: OptOut[], settings: HostSettings): Problem | undefined {
    const optOut = optOuts.find(({ purpose }) => this.#isOurs(purpose, settings));
    return optOut && refusal(optOut);
  }

  #isOurs(purpose: Purpose, settings: HostSettings): boolean {
    return purpose === this.#purpose || purpose === settings.purpose;
  }
}
