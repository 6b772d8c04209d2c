/**
 * V8 lets its heap grow to four times what is in use before it collects garbage. That saves time in a small crawl, and
 * would double the memory of a large one. The setting is the whole process's, so the library leaves it alone.
 */
import { setFlagsFromString } from "node:v8";
import { SECOND_MS } from "../common/time.ts";
import type { Crawl } from "../crawl/mod.ts";

const URLS_OF_A_LARGE_CRAWL = 15_000;
const LOOK_EVERY_MS = 5 * SECOND_MS;

/** Has garbage collected sooner, from the time that the crawl turns out to be large. */
export function limitHeapGrowth(pages: Crawl): Disposable {
  const timer = setInterval(() => {
    const { queued, wholePass } = pages.stats;
    if (queued + wholePass.done < URLS_OF_A_LARGE_CRAWL) return;
    setFlagsFromString("--heap-growing-percent=40");
    clearInterval(timer);
  }, LOOK_EVERY_MS);
  return { [Symbol.dispose]: () => clearInterval(timer) };
}
