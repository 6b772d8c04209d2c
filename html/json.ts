/** Reads a site's JSON without losing digits. */

/** No integer with fewer digits is beyond what a `number` holds exactly. */
const LONG_DIGITS = /\d{16}/;
const INTEGER = /^-?\d+$/;

function keepDigits(_name: string, value: unknown, { source = "" }: { source?: string } = {}): unknown {
  const hasLostDigits = typeof value === "number" && !Number.isSafeInteger(value) && INTEGER.test(source);
  return hasLostDigits ? source : value;
}

/**
 * Like `JSON.parse`, but an integer that a `number` can't hold, such as the id 1790000000000000001, becomes a string of
 * its digits. A `bigint` would be no use, since JSON can't be made of it again.
 */
export function parseJson(text: string): unknown {
  return LONG_DIGITS.test(text) ? JSON.parse(text, keepDigits) : JSON.parse(text);
}
