/** Reads the JSON-LD in a page's script elements, as sites really write it. */

/** Deeper JSON would overflow the stack of whatever walks it. */
const DEEPEST_JSON = 100;
const CDATA_START = "<![CDATA[";
/** The end of a CDATA section, perhaps inside a script comment, or the end of an HTML comment. */
const WRAPPER_END = /\]\]>[\s*/]{0,40}$|-->\s{0,40}$/;

function isTooDeep(value: unknown, depth = 0): boolean {
  if (!value || typeof value !== "object") return false;
  return depth > DEEPEST_JSON || Object.values(value).some((inner) => isTooDeep(inner, depth + 1));
}

/** Takes off the comment or CDATA section that many sites wrap around the JSON. */
function unwrap(source: string): string {
  // The marker has brackets of its own. Blanking it keeps the positions of everything after it.
  const start = source.replace(CDATA_START, " ".repeat(CDATA_START.length)).search(/[[{]/);
  const rest = source.replace(WRAPPER_END, "").slice(start);
  const end = Math.max(rest.lastIndexOf("}"), rest.lastIndexOf("]"));
  return rest.slice(0, end + 1);
}

/** The values in one script: one object, or each member of an array. A broken script gives none. */
export function parseJsonLd(source: string): unknown[] {
  // Sites break lines inside strings, which JSON forbids.
  const json = unwrap(source).replace(/[\t\r\n]/g, " ");
  try {
    const value = JSON.parse(json);
    if (isTooDeep(value)) return [];
    return Array.isArray(value) ? value : [value];
  } catch {
    return [];
  }
}
