/** Patterns in which `*` matches anything, for URLs and for host names. */

/**
 * Whether the whole text matches a pattern that has been split at its stars. It takes the first place where each
 * piece fits and never goes back, so no URL of a site's can make it slow, as one could a regular expression.
 */
function matchesPieces(text: string, pieces: string[]): boolean {
  const first = pieces[0];
  if (pieces.length === 1) return text === first;
  if (!text.startsWith(first)) return false;
  let position = first.length;
  for (const piece of pieces.slice(1, -1)) {
    const found = text.indexOf(piece, position);
    if (found < 0) return false;
    position = found + piece.length;
  }
  return text.slice(position).endsWith(pieces.at(-1)!);
}

const MOST_ALTERNATIVES = 1000;
/** The innermost braces that hold a comma. Braces without one are plain text. */
const ALTERNATIVES = /\{([^{}]*,[^{}]*)\}/;

/** `*.{pdf,zip}` becomes `*.pdf` and `*.zip`. */
function expandBraces(glob: string): string[] {
  const expanded = new Set<string>();
  const pending = [glob];
  for (const text of pending) {
    const match = ALTERNATIVES.exec(text);
    if (!match) expanded.add(text);
    const choices = match?.[1].split(",") ?? [];
    // The loop also visits what is added here, and expands its remaining braces.
    for (const choice of choices) pending.push(text.replace(ALTERNATIVES, () => choice.trim()));
    if (pending.length > 2 * MOST_ALTERNATIVES) {
      throw new RangeError(`The glob "${glob}" has more than ${MOST_ALTERNATIVES} alternatives`);
    }
  }
  return [...expanded];
}

/** A comma is plain text, since URLs have commas. But `*.pdf,*.zip` is surely meant as two globs, and would match nothing. */
function refuseCommaList(glob: string): void {
  const parts = glob.split(",").map((part) => part.trim());
  const looksLikeGlob = (part: string): boolean => /^(\*.|\/.|https?:)/.test(part);
  if (parts.length < 2 || glob.includes("{") || !parts.every(looksLikeGlob)) return;
  const areExtensions = parts.every((part) => part.startsWith("*."));
  const spelling = areExtensions ? `*.{${parts.map((part) => part.slice(2)).join()}}` : `{${parts.join()}}`;
  throw new TypeError(
    `A comma doesn't separate globs. For "${glob}", write '${spelling}', or give each glob by itself`,
  );
}

/** Tests a URL against a glob: the whole URL if the glob has a scheme, else its path with or without the query. */
export function globTest(glob: string): (url: URL) => boolean {
  refuseCommaList(glob);
  const tests = expandBraces(glob).map(plainGlobTest);
  return (url) => tests.some((matches) => matches(url));
}

function plainGlobTest(glob: string): (url: URL) => boolean {
  const hasScheme = /^https?:/.test(glob);
  const isAnchored = hasScheme || glob.startsWith("/") || glob.startsWith("*");
  // A glob such as `cart/*` may begin at any segment of the path.
  const anchored = isAnchored ? glob : `*/${glob}`;
  // A URL has its spaces and non-ASCII characters percent-encoded, so the glob must have too.
  const encoded = anchored.replace(/[^!-~]+/g, encodeURI);
  const pieces = encoded.split(/\*+/);
  return (url) => {
    const withoutQuery = hasScheme ? url.origin + url.pathname : url.pathname;
    return matchesPieces(withoutQuery, pieces) || matchesPieces(withoutQuery + url.search, pieces);
  };
}

/** Tests a URL against a host such as `example.com`, `*.example.com` or `localhost:8000`. With no port, any port matches. */
export function hostTest(pattern: string): (url: URL) => boolean {
  const parsed = URL.parse(pattern.includes("://") ? pattern : `http://${pattern}`);
  if (!parsed) throw new TypeError(`"${pattern}" is not a host name`);
  // A URL parser may have percent-encoded the star.
  const pieces = parsed.host.split(/\*|%2A/i);
  return (url) => matchesPieces(url.host, pieces) || matchesPieces(url.hostname, pieces);
}
