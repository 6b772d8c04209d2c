/**
 * Some kinds of URL usually only copy another page: `/login?back=…` on every page, or `?lang=en&lang=de`. But the same
 * forms can be real, so a sample of each kind is fetched and compared. The rest is cut only if the whole sample was copies.
 * What is learnt lasts for one run.
 */
import { crc32 } from "node:zlib";
import type { Queue } from "../frontier/queue.ts";
import type { QueueEntry } from "../frontier/records/queue_entry.ts";
import { causeOf, isDecided, keyOfEntry } from "../frontier/records/url.ts";
import { liveReadingOf } from "../history/belief.ts";
import type { History } from "../history/history.ts";
import type { Suspicion } from "../link_notes.ts";
import type { PageContent } from "./page_content.ts";
import type { KeyedRequest, PageKeys } from "./page_keys.ts";
import { nameOf, parametersOf, repeatedName, returnParameter, withoutQuery, withParameters } from "./query.ts";
import type { SkipCause } from "../skip.ts";
import { trapCause, type TrapLimits } from "./traps.ts";
import { hostOf, originOf } from "../url_key.ts";

/** A guess at what a URL is a copy of. */
interface Guess {
  /** All URLs for which the same guess is made share a sample. */
  id: string;
  limit: "returnLinks" | "sameVariants";
  /** The simpler URL that it would copy. Without one, it would copy the first page of the sample. */
  original?: string;
  /** How many copies prove the guess. */
  copiesNeeded: number;
}

/** What has come of a guess so far. */
interface Sample {
  copies: number;
  /** The paths at which a copy was found. */
  paths: Set<string>;
  isRefuted: boolean;
  firstDigest?: string;
}

/** What to do with an entry whose turn has come. `alone`: fetch it, but only while nothing else of its host is. */
export type CopyDecision = { action: "fetch" | "alone" } | { action: "skip"; why: SkipCause };

const MOST_REMEMBERED = 50_000;
const WAY_BACK = /back|return|redir|next|continue|goto|dest|refer|log-?[io]n|sign-?(in|up)|register|auth/i;
/** `/comments?for=…` may well be empty for many pages, so a URL with no `WAY_BACK` word needs a larger sample. */
const CAUTION_FACTOR = 3;
/** More parameters than a URL can have. It puts a URL with unsorted values behind all that have them sorted. */
const MANY_PARAMETERS = 10_000;

/** Why the link `to` on the page `from` may lead to a copy, if it may. */
export function suspicionOf(from: string, to: string): Suspicion | undefined {
  const wayBack = returnParameter(from, to);
  if (wayBack) return { kind: "return", name: nameOf(wayBack) };
  const name = repeatedName(parametersOf(to));
  return name === undefined ? undefined : { kind: "variant", name };
}

/** The URL with the values of each name sorted, in the places that the name has. */
function withSortedValues(href: string): string {
  const parameters = parametersOf(href);
  const byName = Map.groupBy(parameters.toSorted(), nameOf);
  const sorted: string[] = [];
  for (const parameter of parameters) {
    const lowestLeft = byName.get(nameOf(parameter))!.shift()!;
    sorted.push(lowestLeft);
  }
  return withParameters(href, sorted);
}

/**
 * Possible copies go after all other URLs, and after those that they may be copies of. Their order depends on the URL alone,
 * so that each pass takes the same sample, in whichever order it has found them.
 */
export function priorityOfPossibleCopy(standardUrl: string): number {
  const afterSorted = withSortedValues(standardUrl) === standardUrl ? 0 : MANY_PARAMETERS;
  const fraction = crc32(standardUrl.slice(originOf(standardUrl).length)) / 2 ** 32;
  return -(1 + afterSorted + parametersOf(standardUrl).length + fraction);
}

function variantId(kindOfGuess: string, url: string, name: string): string {
  return `${kindOfGuess} ${hostOf(url)} ${name}`;
}

export class Copies {
  /** By the id of a guess. */
  readonly #samples = new Map<string, Sample>();
  /** By key: the digests of pages that others may be copies of. */
  readonly #digests = new Map<string, string>();

  constructor(
    readonly queue: Queue,
    readonly keys: PageKeys,
    readonly history: History,
    readonly limits: Required<TrapLimits>,
  ) {}

  /** Notes a page that later ones may be compared with. */
  remember(entry: QueueEntry, content: PageContent): void {
    if (this.#digests.size > MOST_REMEMBERED) this.#digests.clear();
    this.#digests.set(keyOfEntry(entry), content.digest());
  }

  /** Adds the page of a possible copy to the samples. */
  async compare(entry: QueueEntry, content: PageContent): Promise<void> {
    const guesses = this.#openGuesses(entry);
    const { kind, name } = entry.run!.suspicion!;
    const mayBeOriginal = kind === "variant" && !this.#samples.get(variantId("sorted", entry.url, name))?.isRefuted;
    if (mayBeOriginal) this.remember(entry, content);
    if (guesses.length === 0) return;
    const digest = content.digest();
    for (const { id, original } of guesses) {
      const sample = this.#sampleOf(id);
      const expected = original ? this.#digests.get(await this.#keyOf(original)) : sample.firstDigest;
      sample.firstDigest ??= digest;
      if (expected === undefined) continue;
      if (digest === expected) {
        sample.copies++;
        sample.paths.add(withoutQuery(entry.url));
      } else {
        sample.isRefuted = true;
      }
    }
  }

  async decideOn(entry: QueueEntry): Promise<CopyDecision> {
    const guesses = this.#openGuesses(entry);
    if (guesses.length === 0) return { action: "fetch" };
    for (const guess of guesses) {
      if (!await this.#isProvenFor(entry, guess)) continue;
      if (await this.wasPage(entry)) return { action: "fetch" };
      return { action: "skip", why: trapCause(guess.limit, this.limits) };
    }
    return { action: "alone" };
  }

  /** Whether a pass under these rules had the URL as a page. It then stays one, so that it doesn't come and go. */
  async wasPage(request: KeyedRequest): Promise<boolean> {
    const belief = await this.history.pageOf(hostOf(request.url), keyOfEntry(request));
    // A page without a history is from a release that had none of these rules.
    return liveReadingOf(belief) !== undefined && belief!.history !== undefined;
  }

  #openGuesses({ url, run }: QueueEntry): Guess[] {
    if (!run?.suspicion) return [];
    const { kind, name } = run.suspicion;
    const guesses = kind === "return" ? [this.#returnGuess(url, name)] : this.#variantGuesses(url, name);
    return guesses.filter(({ id, copiesNeeded }) => copiesNeeded < Infinity && !this.#samples.get(id)?.isRefuted);
  }

  #returnGuess(url: string, name: string): Guess {
    const standard = this.keys.standardUrl(url);
    const target = withParameters(standard, parametersOf(standard).filter((parameter) => nameOf(parameter) !== name));
    const factor = WAY_BACK.test(`${target.slice(originOf(url).length)} ${name}`) ? 1 : CAUTION_FACTOR;
    return { id: `return ${target} ${name}`, limit: "returnLinks", copiesNeeded: factor * this.limits.returnLinks };
  }

  /** The site may heed only the last value, or only the first, or all of them in any order. */
  #variantGuesses(url: string, name: string): Guess[] {
    const parameters = parametersOf(url);
    const names = parameters.map(nameOf);
    const keepingOnly = (index: number) => parameters.filter((_, i) => names[i] !== name || i === index);
    const originals = {
      last: withParameters(url, keepingOnly(names.lastIndexOf(name))),
      first: withParameters(url, keepingOnly(names.indexOf(name))),
      sorted: withSortedValues(url),
    };
    return Object.entries(originals).filter(([_kind, original]) => original !== url).map(([kind, original]) => {
      const id = variantId(kind, url, name);
      return { id, limit: "sameVariants", original, copiesNeeded: this.limits.sameVariants };
    });
  }

  #sampleOf(id: string): Sample {
    if (this.#samples.size > MOST_REMEMBERED) this.#samples.clear();
    if (!this.#samples.has(id)) this.#samples.set(id, { copies: 0, paths: new Set(), isRefuted: false });
    return this.#samples.get(id)!;
  }

  async #isProvenFor({ url }: QueueEntry, { id, original, copiesNeeded }: Guess): Promise<boolean> {
    const sample = this.#samples.get(id);
    if (!sample || sample.copies < copiesNeeded) return false;
    if (!original) return true;
    if (!sample.paths.has(withoutQuery(url))) return false;
    // A copy is needed after all if nothing links to its original.
    const { host, record: { pass } } = this.queue.store.host(hostOf(url));
    const record = await this.queue.lookUp(host, await this.#keyOf(original));
    const wasCutAsTrap = record?.pass === pass && causeOf(record)?.reason === "trap";
    return isDecided(record, pass) || wasCutAsTrap;
  }

  async #keyOf(url: string): Promise<string> {
    const request: KeyedRequest = { url };
    await this.keys.assign([request]);
    return keyOfEntry(request);
  }
}
