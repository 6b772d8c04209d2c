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
import { CrawledPage } from "./crawled_page.ts";
import { productToken } from "./nofollow.ts";
import { checkPurpose, TDM_PURPOSES } from "./opt_outs.ts";
import { TdmRepFiles } from "./tdmrep.ts";

/** The option that says what pages are fetched for. */
export interface PurposeOptions {
  /** Leaves out the pages that opt out of this use. A `purpose` from `hostSettings` or a policy counts as well. */
  purpose?: Purpose;
}

function refusal({ purpose, rule }: OptOut): Problem {
  return { reason: "opt-out", message: `It opts out of ${purpose}`, rule };
}

export class OptOutScreen implements Screen {
  readonly #purpose?: Purpose;
  readonly #agent: string;
  readonly #tdmRep: TdmRepFiles;

  /** It throws if the purpose is not one. */
  constructor(options: PurposeOptions & Partial<Pick<FetcherOptions, "userAgent" | "onNotice">>) {
    checkPurpose(options.purpose);
    this.#purpose = options.purpose;
    this.#agent = productToken(String(options.userAgent));
    this.#tdmRep = new TdmRepFiles(options.onNotice ?? console.error);
  }

  appliesTo({ purpose }: HostSettings): boolean {
    checkPurpose(purpose);
    return this.#purpose !== undefined || purpose !== undefined;
  }

  async checkUrl(hop: ScreenedHop): Promise<Problem | undefined> {
    const { url, settings, robots } = hop;
    const inRobots = robots?.optOuts(url).find(({ purpose }) => this.#isOurs(purpose, settings));
    if (inRobots) return refusal(inRobots);

    const purpose = TDM_PURPOSES.find((purpose) => this.#isOurs(purpose, settings));
    if (!purpose) return undefined;
    const reservations = await this.#tdmRep.get(hop);
    // A problem says why the file can't be had for now.
    if (typeof reservations !== "function") return reservations;
    const rule = reservations(url);
    return rule ? refusal({ purpose, rule }) : undefined;
  }

  checkPage(result: PageResult, settings: HostSettings): Problem | undefined {
    const page = new CrawledPage(result, { url: result.url, depth: 0, agent: this.#agent, maxLinks: 0 });
    const optOut = page.optOuts.find(({ purpose }) => this.#isOurs(purpose, settings));
    return optOut && refusal(optOut);
  }

  #isOurs(purpose: Purpose, settings: HostSettings): boolean {
    return purpose === this.#purpose || purpose === settings.purpose;
  }
}
