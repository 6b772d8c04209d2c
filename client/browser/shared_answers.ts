/** The answers that one run's pages share, so that a script is asked for once even if the site gives it no freshness. */
import type { FetchResult } from "../../mod.ts";
import { isMissing, isRefusal } from "./rules.ts";

const MOST_BYTES = 128 * 1024 * 1024;
/** About what an answer takes besides its body. It bounds the number of small ones. */
const BYTES_OF_A_HEAD = 4096;

function sizeOf(result: FetchResult): number {
  return BYTES_OF_A_HEAD + (result.hasPage ? result.body.length : 0);
}

export class SharedAnswers {
  /** The least recently used comes first. */
  readonly #kept = new Map<string, FetchResult>();
  readonly #underWay = new Map<string, Promise<FetchResult>>();
  #bytes = 0;

  get(key: string): FetchResult | Promise<FetchResult> | undefined {
    const result = this.#kept.get(key);
    if (!result) return this.#underWay.get(key);
    this.#kept.delete(key);
    this.#kept.set(key, result);
    return result;
  }

  /** Lets other pages wait for this answer. It is kept, unless it is a failure that may be temporary. */
  async share(key: string, answer: Promise<FetchResult>): Promise<FetchResult> {
    this.#underWay.set(key, answer);
    try {
      const result = await answer;
      const isFinal = result.hasPage && !result.reason && (result.status < 400 || isMissing(result));
      if (isFinal || isRefusal(result)) this.keep(key, result);
      return result;
    } finally {
      this.#underWay.delete(key);
    }
  }

  keep(key: string, result: FetchResult): void {
    if (this.#kept.has(key)) return;
    this.#kept.set(key, result);
    this.#bytes += sizeOf(result);
    for (const [oldKey, old] of this.#kept) {
      if (this.#bytes <= MOST_BYTES) break;
      this.#kept.delete(oldKey);
      this.#bytes -= sizeOf(old);
    }
  }
}
