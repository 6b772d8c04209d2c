/** Keeps compiled selectors, since a spider uses the same few on every page. */

const MOST_SELECTORS = 256;

/** The same function, but it keeps its latest results. */
export function cached<Compiled>(compile: (selector: string) => Compiled): (selector: string) => Compiled {
  const cache = new Map<string, Compiled>();
  return (selector) => {
    let compiled = cache.get(selector);
    if (compiled === undefined) {
      compiled = compile(selector);
      // A map lists its oldest key first.
      if (cache.size >= MOST_SELECTORS) cache.delete(cache.keys().next().value!);
      cache.set(selector, compiled);
    }
    return compiled;
  };
}
