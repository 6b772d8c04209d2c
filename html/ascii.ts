/** HTML's and CSS's ideas of white space, letters and case, which cover ASCII only. */

/** Whether a character code is a space, tab, line feed, form feed or carriage return. */
export function isSpace(code: number): boolean {
  return code === 0x20 || code === 0x0a || code === 0x09 || code === 0x0d || code === 0x0c;
}

/** Whether a character code is one of A to Z or a to z. */
export function isLetter(code: number): boolean {
  return (code >= 0x61 && code <= 0x7a) || (code >= 0x41 && code <= 0x5a);
}

/** The position of the first character from `from` on that is not white space, or the text's length. */
export function skipSpace(text: string, from: number): number {
  let at = from;
  while (at < text.length && isSpace(text.charCodeAt(at))) at++;
  return at;
}

/** Changes only A to Z. `toLowerCase` would also turn the Kelvin sign into `k`, and so make `<lin\u212a>` a link. */
export function asciiLowerCase(text: string): string {
  for (let at = 0; at < text.length; at++) {
    const code = text.charCodeAt(at);
    if (code >= 0x41 && code <= 0x5a) return text.replace(/[A-Z]+/g, (letters) => letters.toLowerCase());
  }
  return text;
}

/** The words of an attribute such as `class`. */
export function splitOnSpace(text: string): string[] {
  return text.match(/[^\t\n\f\r ]+/g) ?? [];
}

/** Whether a character code is one of 0 to 9. */
export function isDigit(code: number): boolean {
  return code >= 0x30 && code <= 0x39;
}

/** Whether a text is empty or all white space. */
export function isAllSpace(text: string): boolean {
  return skipSpace(text, 0) === text.length;
}

/**
 * The engine's own single copy of a text, which it keeps for the names of properties and for literals. Two such copies
 * are compared by their addresses, and other strings by their characters. Nor does it keep alive a page that the text
 * was cut from.
 */
export function interned(text: string): string {
  return Object.keys({ [text]: true })[0];
}

/** The names in a text, such as `"td th"`, for a table that elements are looked up in. */
export function namesIn(names: string): string[] {
  return splitOnSpace(names).map(interned);
}

/** A set of the names in a text, such as `"td th"`. It keeps a long list from taking a line for each name. */
export function nameSet(names: string): ReadonlySet<string> {
  return new Set(namesIn(names));
}
