/** Lengths of time, in milliseconds. */
export const HOUR_MS = 3_600_000;
export const DAY_MS = 24 * HOUR_MS;

/** After a break this long, what a pass read before the break is no longer what the site says now. */
export const LONG_BREAK_MS = 12 * HOUR_MS;
