/** Every flag of every command: its kind of value, its help, and how it is read. */
import { parseArgs } from "node:util";
import { closest } from "../policy/policy.ts";

/** A mistake in the command line. It ends in exit code 2. */
export class UsageError extends Error {}

/** The name of the value (none for a switch; with `...` it may be repeated), and the help. */
const FLAGS = {
  "user-agent": ["TEXT", 'Who you are, with a contact: "PriceBot/1.0 (+https://example.org/bot)"'],
  "interval": ["SECONDS", "The least gap between requests to a host (1). 0 is for your own servers"],
  "jitter": ["SHARE", "Adds up to this share of the gap at random (0)"],
  "per-host": ["N", "Requests at once to a host, with --interval 0 (1)"],
  "concurrency": ["N", "Requests at once over all hosts (128)"],
  "max-wait": ["SECONDS", "The longest hold to sit out; beyond it, exit 3 (300)"],
  "max-attempts": ["N", "Tries for one request (4)"],
  "timeout": ["SECONDS", "Time for one request, its body included (20)"],
  "max-bytes": ["N", "The largest body, after decompression (33554432)"],
  "max-redirects": ["N", "Redirects followed for one URL (10)"],
  "header": ["'NAME: VALUE'...", "Sent to the origins of the URLs that you give, and to no other"],
  "cache": ["MODE", "default, no-cache, reload, no-store, force-cache (replay) or only-if-cached (offline)"],
  "ignore-robots": ["", "Neither read nor obey robots.txt"],
  "lease": ["SECONDS", "How long a killed process keeps its hosts (6)"],
  "state": ["PATH-OR-URL", "The state, shared by all jobs that name it (.doorstep/state.db)"],
  "policy": ["FILE", "A policy file"],
  "use": ["NAME", "What the pages are for: one of the policy's allowed_use"],
  "urls": ["FILE", "Start URLs, one a line. - is standard input"],
  "name": ["NAME", "The crawl's name. Without one, a crawl is known by a hash of its start URLs and scope"],
  "restart": ["", "Give up an unfinished pass and begin a new one"],
  "dry-run": ["", "Show which URL would be fetched when, and send nothing"],
  "sitemaps": ["", "Also read the sitemaps in robots.txt, or else /sitemap.xml"],
  "allow-host": ["HOST...", "Also crawl this host; *.example.com covers subdomains"],
  "include": ["GLOB...", "Follow only links that match, such as '/products/*'"],
  "exclude": ["GLOB...", "Follow no link that matches, such as '*.pdf'"],
  "prefer": ["GLOB...", "Fetch URLs that match first"],
  "depth": ["N", "Links followed in a row. 0 fetches only the start URLs"],
  "max-pages": ["N", "Pages in one pass"],
  "max-pages-per-host": ["N", "Pages from one host"],
  "trap": ["LIMIT=N...", "url-length, repeats, query-steps, calendar-steps, series-steps or links-per-page"],
  "give-up": ["SECONDS", "A host that is down for this long has its URLs failed (90)"],
  "out": ["FILE", "A .jsonl, .json, .csv or .sqlite file (JSON Lines to standard output)"],
  "save": ["DIR", "Also write each body to a file in this folder"],
  "json-ld": ["", "Add each page's JSON-LD to its row"],
  "changed-only": ["", "Give only what is new, has changed or has gone since the last pass"],
  "spider": ["FILE", "A module whose parse(page) yields items and URLs"],
  "dedupe": ["FIELD...", "Drop items that repeat these fields"],
  "redact": ["", "Replace e-mail addresses and phone numbers"],
  "stats": ["FILE", "Write the closing statistics as JSON"],
  "quiet": ["", "No progress or summary: only warnings and errors"],
  "host": ["HOST", "Only this host"],
  "url": ["URL", "Only this URL"],

  "since": ["TIME", "From this time: 2026-01-14, 2026-01-14T09:30Z, or an age such as 30m, 12h, 7d"],
  "until": ["TIME", "Before this time"],
  "outcome": ["NAME...", "fetched, revalidated, failed, refused, skipped or unconfirmed"],
  "policy-version": ["VERSION...", "Only what was done under this version, or one whose hash begins so"],
  "except-policy": ["FILE", "Only what was done under versions other than this file's"],
  "json": ["", "JSON instead of a table"],
  "html": ["FILE", "Write the report as one HTML page"],
  "check": ["", "Exit 1 if a host's success rate is under 80% in the last hour"],
  "log-days": ["DAYS", "How long the log is kept, from now on (90)"],
  "unused-days": ["DAYS", "How long unused pages and finished crawls are kept, from now on (90)"],
} as const;

export type Flag = keyof typeof FLAGS;

const UNIT_MS: Record<string, number> = { s: 1e3, m: 60e3, h: 3600e3, d: 86_400e3 };

export function flagHelp(flags: Flag[]): string {
  return flags.map((flag) => `  ${`--${flag} ${FLAGS[flag][0]}`.padEnd(29)}${FLAGS[flag][1]}`).join("\n");
}

/** A command's arguments. Each reader refuses a bad value by the flag's name. */
export class Args {
  readonly words: string[] = [];
  readonly #values = new Map<string, string[]>();

  constructor(args: string[], known: Flag[]) {
    const options = Object.fromEntries(
      known.map((flag) => [flag, { type: FLAGS[flag][0] ? "string" : "boolean" } as const]),
    );
    for (const token of parseArgs({ args, options, strict: false, tokens: true }).tokens) {
      if (token.kind === "positional") this.words.push(token.value);
      if (token.kind !== "option") continue;
      const [flag, { value, rawName }] = [token.name as Flag, token];
      if (!known.includes(flag)) {
        const likely = closest(flag, known);
        throw new UsageError(`${rawName} is not a flag of this command${likely ? `. Did you mean --${likely}?` : ""}`);
      }
      const [kind] = FLAGS[flag];
      if (!kind && value !== undefined) throw new UsageError(`${rawName} takes no value`);
      if (kind && (!value || !token.inlineValue && value.startsWith("--"))) {
        throw new UsageError(`${rawName} needs ${kind}`);
      }
      this.#values.set(flag, [...this.list(flag) ?? [], value ?? ""]);
    }
  }

  has(flag: Flag): boolean {
    return this.#values.has(flag);
  }

  list(flag: Flag): string[] | undefined {
    return this.#values.get(flag);
  }

  /** Of a repeated flag the last counts. */
  text(flag: Flag): string | undefined {
    return this.list(flag)?.at(-1);
  }

  number(flag: Flag, unit = 1, least = 0): number | undefined {
    return this.#read(
      flag,
      `a number from ${least} up`,
      (text) => /^(\d+\.?\d*|\.\d+)$/.test(text) && +text >= least && +text * unit,
    );
  }

  count(flag: Flag, least = 1): number | undefined {
    return this.#read(
      flag,
      `a whole number from ${least} up`,
      (text) => /^\d{1,15}$/.test(text) && +text >= least && +text,
    );
  }

  choice<T extends string>(flag: Flag, choices: readonly T[]): T[] | undefined {
    return this.list(flag)?.flatMap((text) => text.toLowerCase().split(",")).map((text) => {
      if (choices.includes(text as T)) return text as T;
      throw new UsageError(`--${flag} is one of ${choices.join(", ")}, not "${text}"`);
    });
  }

  /** A time without a zone is UTC, as in the log. */
  time(flag: Flag): Date | undefined {
    return this.#read(flag, "a time such as 2026-01-14, 2026-01-14T09:30Z or 12h", (text) => {
      const age = /^(\d{1,6}(?:\.\d+)?) ?([smhd])$/i.exec(text);
      const iso = /^(\d{4}-\d\d-\d\d)(?:[T ]([\d:.]+))?(Z|[+-]\d\d:\d\d)?$/i.exec(text);
      const time = age
        ? Date.now() - +age[1] * UNIT_MS[age[2].toLowerCase()]
        : iso && Date.parse(`${iso[1]}T${iso[2] ?? "00:00"}${iso[3] ?? "Z"}`);
      return !!time && new Date(time);
    });
  }

  /** For a command that takes a fixed number of words. */
  exactly(count: number, what = ""): string[] {
    if (this.words.length > count) throw new UsageError(`"${this.words[count]}" is one argument too many`);
    if (this.words.length < count) throw new UsageError(`Give ${what}`);
    return this.words;
  }

  #read<T>(flag: Flag, wanted: string, parse: (text: string) => T | false): T | undefined {
    const text = this.text(flag);
    const value = text === undefined ? text : parse(text.trim());
    if (value === false) throw new UsageError(`--${flag} takes ${wanted}, not "${text}"`);
    return value;
  }
}

/** Runs checks that the library makes of what the user typed, so that a failure is a usage error. */
export function asUsage<T>(check: () => T): T {
  try {
    return check();
  } catch (error) {
    throw error instanceof TypeError || error instanceof RangeError ? new UsageError(error.message) : error;
  }
}

/** A command of the command line. */
export interface Command {
  usage: string;
  about: string;
  flags: Flag[];
  /** Resolves to the exit code. */
  run(args: Args, signal: AbortSignal): Promise<number>;
}
