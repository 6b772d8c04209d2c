/** Reading a command's words and flags, and refusing bad ones. */
import { parseArgs } from "node:util";
import { closest } from "../policy/spelling.ts";
import { DAY_MS, HOUR_MS, MINUTE_MS, SECOND_MS } from "../common/time.ts";
import { type Flag, isRepeatable, placeholderOf } from "./flags.ts";
import { say } from "./terminal.ts";

/** A mistake in the command line. It ends in exit code 2. */
export class UsageError extends Error {}

/** For an error from the library's checks of what the user typed. A bad value becomes a usage error. */
export function throwAsUsage(error: unknown): never {
  const isBadValue = error instanceof TypeError || error instanceof RangeError || error instanceof SyntaxError;
  throw isBadValue ? new UsageError(error.message) : error;
}

/** Runs such a check. */
export function asUsage<T>(check: () => T): T {
  try {
    return check();
  } catch (error) {
    throwAsUsage(error);
  }
}

const DECIMAL = /^(\d+\.?\d*|\.\d+)$/;
/** More digits than these may not fit a number exactly. */
const WHOLE_NUMBER = /^\d{1,15}$/;
const SIZE = /^(?<amount>\d{1,15}(?:\.\d+)?) ?(?<unit>[kmg]?)(?:i?b)?$/i;
const SIZE_UNITS = ["", "k", "m", "g"];
const AGE = /^(?<amount>\d{1,6}(?:\.\d+)?) ?(?<unit>[a-z])$/i;
const AGE_UNITS_MS: Record<string, number | undefined> = { s: SECOND_MS, m: MINUTE_MS, h: HOUR_MS, d: DAY_MS };
const ISO_TIME = /^(?<day>\d{4}-\d\d-\d\d)(?:[T ](?<clock>[\d:.]+))?(?<zone>Z|[+-]\d\d:\d\d)?$/i;

/** The time that an age such as `12h` or an ISO 8601 date stands for, or else NaN. */
function parseTime(text: string): number {
  const age = AGE.exec(text)?.groups;
  if (age) {
    const unitMs = AGE_UNITS_MS[age.unit.toLowerCase()];
    return unitMs ? Date.now() - Number(age.amount) * unitMs : NaN;
  }
  const iso = ISO_TIME.exec(text)?.groups;
  if (!iso) return NaN;
  // `Date.parse` would take 30 February for a day in March.
  const dayExists = new Date(iso.day).getUTCDate() === Number(iso.day.slice(-2));
  if (!dayExists) return NaN;
  return Date.parse(`${iso.day}T${iso.clock ?? "00:00"}${iso.zone ?? "Z"}`);
}

/** A flag as `parseArgs` found it. */
interface FlagToken {
  name: string;
  /** As it was typed, with its dashes. */
  rawName: string;
  value?: string;
  /** Whether the value came after `=`. */
  inlineValue?: boolean;
}

/** Gives the token's flag, if the command has that flag and the token has the value that the flag needs. */
function checkFlag({ name, rawName, value, inlineValue }: FlagToken, known: Flag[]): Flag {
  const flag = known.find((candidate) => candidate === name);
  if (!flag) {
    const likely = closest(name, known);
    const hint = likely ? `. Did you mean --${likely}?` : "";
    throw new UsageError(`${rawName} is not a flag of this command${hint}`);
  }
  const placeholder = placeholderOf(flag);
  if (!placeholder) {
    if (value !== undefined) throw new UsageError(`${rawName} takes no value`);
    return flag;
  }
  // In `--out --quiet`, parseArgs takes the second flag for the value of the first.
  const tookNextFlag = !inlineValue && value?.startsWith("--");
  if (!value || tookNextFlag) throw new UsageError(`${rawName} needs ${placeholder}`);
  return flag;
}

/** In `--include A B`, B would be taken for a start URL, and requested with its star. */
function refuseSecondGlob(flagBefore: Flag | undefined, word: string): void {
  if (!flagBefore || placeholderOf(flagBefore) !== "GLOB") return;
  const isPlainUrl = /^https?:/i.test(word) && !/[*{]/.test(word);
  if (isPlainUrl) return;
  const advice = `Put each glob in quotes, and repeat the flag: --${flagBefore} '${word}'`;
  throw new UsageError(`--${flagBefore} takes one glob, and "${word}" follows it. ${advice}`);
}

/** It is no error, since a script may add a flag to override its own default. */
function warnOfOverride(flag: Flag, earlier: string | undefined, value: string | undefined): void {
  if (isRepeatable(flag) || !earlier || earlier === value) return;
  say(`Warning: --${flag} is given more than once, and only the last counts.`);
}

/** A command's arguments. Each reader gives `undefined` for a flag that is absent, and refuses a bad value. */
export class Args {
  /** The arguments that are neither flags nor their values. */
  readonly words: string[] = [];
  readonly #values = new Map<Flag, string[]>();

  constructor(args: string[], known: Flag[]) {
    const options: Record<string, { type: "string" | "boolean" }> = {};
    for (const flag of known) options[flag] = { type: placeholderOf(flag) ? "string" : "boolean" };
    // Strict parsing would refuse a mistake in its own words, with no suggestion.
    const { tokens } = parseArgs({ args, options, strict: false, tokens: true });
    let lastFlag: Flag | undefined;
    for (const token of tokens) {
      if (token.kind === "positional") {
        refuseSecondGlob(lastFlag, token.value);
        this.words.push(token.value);
      }
      lastFlag = undefined;
      if (token.kind !== "option") continue;
      const flag = checkFlag(token, known);
      lastFlag = flag;
      const earlier = this.list(flag) ?? [];
      warnOfOverride(flag, earlier.at(-1), token.value);
      this.#values.set(flag, [...earlier, token.value ?? ""]);
    }
  }

  has(flag: Flag): boolean {
    return this.#values.has(flag);
  }

  /** Every value of a flag that may be repeated. */
  list(flag: Flag): string[] | undefined {
    return this.#values.get(flag);
  }

  /** The flag's value. If the flag was given twice, the last value counts. */
  text(flag: Flag): string | undefined {
    return this.list(flag)?.at(-1);
  }

  number(flag: Flag, { least = 0 }: { least?: number } = {}): number | undefined {
    return this.#read(flag, `a number from ${least} up`, (text) => {
      return DECIMAL.test(text) && Number(text) >= least ? Number(text) : undefined;
    });
  }

  count(flag: Flag, { least = 1 }: { least?: number } = {}): number | undefined {
    return this.#read(flag, `a whole number from ${least} up`, (text) => {
      return WHOLE_NUMBER.test(text) && Number(text) >= least ? Number(text) : undefined;
    });
  }

  /** A number of bytes, which may be written as `500k`, `2M` or `1.5GB`. */
  size(flag: Flag): number | undefined {
    return this.#read(flag, "a size such as 500000, 500k or 2M", (text) => {
      const parts = SIZE.exec(text)?.groups;
      if (!parts) return undefined;
      const bytes = Number(parts.amount) * 1024 ** SIZE_UNITS.indexOf(parts.unit.toLowerCase());
      const isWhole = parts.unit !== "" || Number.isInteger(bytes);
      return isWhole && bytes >= 1 ? Math.floor(bytes) : undefined;
    });
  }

  /** `true` if the switch is given, and else `undefined`, so that it doesn't hide an option that is set elsewhere. */
  switch(flag: Flag): true | undefined {
    return this.has(flag) || undefined;
  }

  /** Reads seconds and gives milliseconds. `least` is in seconds. */
  secondsAsMs(flag: Flag, limits: { least?: number } = {}): number | undefined {
    const seconds = this.number(flag, limits);
    return seconds === undefined ? undefined : seconds * SECOND_MS;
  }

  /** Reads days and gives milliseconds. */
  daysAsMs(flag: Flag): number | undefined {
    const days = this.number(flag);
    return days === undefined ? undefined : days * DAY_MS;
  }

  /** Values from a closed list, in any case. Several may be given with commas, or by repeating the flag. */
  choices<T extends string>(flag: Flag, allowed: readonly T[]): T[] | undefined {
    const given = this.list(flag)?.flatMap((text) => text.toLowerCase().split(","));
    return given?.map((text) => {
      const choice = allowed.find((candidate) => candidate === text);
      if (choice === undefined) throw new UsageError(`--${flag} is one of ${allowed.join(", ")}, not "${text}"`);
      return choice;
    });
  }

  /** A time without a zone is UTC, as in the log. */
  time(flag: Flag): Date | undefined {
    return this.#read(flag, "a time such as 2026-01-14, 2026-01-14T09:30Z or 12h", (text) => {
      const time = parseTime(text);
      return Number.isNaN(time) ? undefined : new Date(time);
    });
  }

  /** The words of a command that takes a fixed number of them. `what` completes "Give" when some are missing. */
  exactly(count: number, what: string = ""): string[] {
    if (this.words.length > count) throw new UsageError(`"${this.words[count]}" is one argument too many`);
    if (this.words.length < count) throw new UsageError(`Give ${what}`);
    return this.words;
  }

  /** `parse` gives `undefined` for a bad value, and the error then says what is `wanted`. */
  #read<T>(flag: Flag, wanted: string, parse: (text: string) => T | undefined): T | undefined {
    const text = this.text(flag);
    if (text === undefined) return undefined;
    const value = parse(text.trim());
    if (value === undefined) throw new UsageError(`--${flag} takes ${wanted}, not "${text}"`);
    return value;
  }
}
