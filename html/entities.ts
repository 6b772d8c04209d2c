/** Character references: every numeric one, the names of Latin-1 and Greek, and the common punctuation. */

const LATIN_1 = "nbsp iexcl cent pound curren yen brvbar sect uml copy ordf laquo not shy reg macr deg plusmn sup2 " +
  "sup3 acute micro para middot cedil sup1 ordm raquo frac14 frac12 frac34 iquest Agrave Aacute Acirc Atilde Auml " +
  "Aring AElig Ccedil Egrave Eacute Ecirc Euml Igrave Iacute Icirc Iuml ETH Ntilde Ograve Oacute Ocirc Otilde Ouml " +
  "times Oslash Ugrave Uacute Ucirc Uuml Yacute THORN szlig agrave aacute acirc atilde auml aring aelig ccedil " +
  "egrave eacute ecirc euml igrave iacute icirc iuml eth ntilde ograve oacute ocirc otilde ouml divide oslash " +
  "ugrave uacute ucirc uuml yacute thorn yuml";
const GREEK = "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi omicron pi rho sigmaf sigma " +
  "tau upsilon phi chi psi omega";
const OTHERS = "apos' euro€ hellip… ndash– mdash— lsquo‘ rsquo’ sbquo‚ ldquo“ rdquo” bdquo„ lsaquo‹ rsaquo› bull• " +
  "trade™ dagger† Dagger‡ permil‰ prime′ Prime″ minus− le≤ ge≥ ne≠ asymp≈ infin∞ larr← uarr↑ rarr→ darr↓ harr↔ " +
  "hearts♥ star☆ starf★ check✓ OEligŒ oeligœ ScaronŠ scaronš YumlŸ ensp\u2002 emsp\u2003 thinsp\u2009 zwnj\u200c " +
  "zwj\u200d lrm\u200e rlm\u200f sol/ colon: period. comma, quest? equals= num# percnt% plus+ lowbar_ commat@ " +
  "dollar$ excl! lpar( rpar) semi; Tab\t NewLine\n";

const run = (names: string, first: number): [string, string][] =>
  names.split(" ").map((name, i) => [name, String.fromCharCode(first + i)]);

/** The names that browsers also know without their semicolon. */
const LEGACY = new Map([...run(LATIN_1, 160), ...Object.entries({ amp: "&", AMP: "&", lt: "<", gt: ">", quot: '"' })]);
const NAMED = new Map([
  ...LEGACY,
  ...run(GREEK, 945),
  ...run(GREEK.replace(/\b\w/g, (letter) => letter.toUpperCase()), 913),
  ...OTHERS.split(" ").map((pair): [string, string] => [pair.slice(0, -1), pair.slice(-1)]),
]);

function character(code: number): string {
  if (code >= 0x80 && code < 0xa0) return new TextDecoder("windows-1252").decode(Uint8Array.of(code));
  return code && code <= 0x10ffff && (code < 0xd800 || code > 0xdfff) ? String.fromCodePoint(code) : "\ufffd";
}

/** In an attribute, `?a=1&copy=2` keeps its parameter. An unknown name stays as it is. */
export function decodeEntities(text: string, inAttribute = false): string {
  if (!text.includes("&")) return text;
  return text.replace(/&(?:#(\d+|x[\da-f]+)|([a-z][a-z\d]*))(;?)/gi, (whole, number, name, semicolon, at) => {
    if (number) return character(Number("0" + number));
    if (semicolon) return NAMED.get(name) ?? whole;
    return inAttribute && text[at + whole.length] === "=" ? whole : LEGACY.get(name) ?? whole;
  });
}
